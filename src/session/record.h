/* Sums a finished round up in the record that stands for it from then on. */
#pragma once

#include "session/stage.h"

/* `stage` is the round's maps and reduces, which have all been done. The caller frees the record
 * with mr_message_free. */
mr_round_record *mr_record_round(const mr_stage *stage, uint64_t identity, uint64_t elapsed_ms);
/* Copies the files that the stage's accepted tasks have staged to `out`. */
void mr_copy_staged_files(const mr_ledger *ledger, mr_staged_files *out);
