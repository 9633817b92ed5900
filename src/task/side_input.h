/* A job's side input, as the table in which its maps look up keys. It lies at the end of a slot's
 * arena, and stays there from one map to the next. A zeroed one holds nothing yet. */
#pragma once

#include "runtime/runtime.h"

typedef struct {
    bool is_settled; /* It has been read, or given up if it is optional. */
    mr_lookup_table table;
} mr_side_input;

/* If the account's task needs the side input, reads that unless it is held already, and gives it to
 * the account. Takes the table's room out of `memory`, which must be the same for every task. */
mr_status mr_side_input_provide(mr_side_input *side, mr_runtime *runtime, mr_account *account,
                                uint64_t decoder_memory, mr_arena *memory);
/* Lets go of the table, as is due before its memory is put to another use. */
void mr_side_input_forget(mr_side_input *side);
