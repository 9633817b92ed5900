/* Hands a map's input to the interpreter: lines as they are, and other records one by one.
 * Call order: (begin, map any number) any number, free. Start it zeroed. */
#pragma once

#include "format/typed/input.h"
#include "runtime/python/conversation.h"

typedef struct {
    mr_typed_input typed;
    mr_buffer entries, cleaned;
} mr_python_input;

/* Tells the interpreter what the records of the conversation's reader are. `columns` is as for
 * mr_typed_input_start. */
mr_status mr_python_input_begin(mr_python_input *input, mr_conversation *talk,
                                const mr_strings *columns);
/* As mr_runtime_ops.map. */
mr_status mr_python_input_map(mr_python_input *input, mr_conversation *talk, mr_chunk chunk);
void mr_python_input_free(mr_python_input *input);
