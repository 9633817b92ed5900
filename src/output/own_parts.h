/* Tells which parts in DIR millrace has put there. Only those are ever replaced or deleted.
 *
 * A store that marks files knows it of each file, on any machine. Looking at a mark takes a
 * request, so files that are not named like parts are also listed in DIR/.millrace/parts. For any
 * other store, the file `parts` in the state folder lists them all. */
#pragma once

#include "output/staging.h"
#include "store/store.h"

/* Finds them, at any depth, by their paths within DIR. A listed part that
 * is gone has no stamp. Free *out even on failure. */
mr_status mr_own_parts_find(const mr_destination *to, mr_entries *out, mr_error *err);
/* Records durably that these files are ours, and the `stale` names unless they are gone. */
mr_status mr_own_parts_record(const mr_destination *to, mr_staged_files files,
                              const mr_strings *stale, bool are_stale_gone, mr_error *err);
/* Says that DIR holds something by this name that is not ours. */
mr_status mr_refuse_foreign_part(const mr_destination *to, const char *name, mr_error *err);
