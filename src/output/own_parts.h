/* Tells which parts in DIR millrace has put there. Only those are ever replaced or deleted.
 *
 * A store that marks files knows it of each file, on any machine. For any other, the file `parts`
 * in the state folder lists them. */
#pragma once

#include "output/staging.h"
#include "store/store.h"

/* Finds the main parts, and those of named outputs, by their paths within DIR. A listed part that
 * is gone has no stamp. Free *out even on failure. */
mr_status mr_own_parts_find(const mr_destination *to, mr_entries *out, mr_error *err);
/* Records durably that these files and the `stale` names are ours, and no others. */
mr_status mr_own_parts_record(const mr_destination *to, mr_staged_files files,
                              const mr_strings *stale, mr_error *err);
/* Says that DIR holds something by this name that is not ours. */
mr_status mr_refuse_foreign_part(const mr_destination *to, const char *name, mr_error *err);
