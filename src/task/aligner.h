/* Shows the records of a file as those of its input's first file: in that format, and with the
 * columns in that order. A file that is so already is left alone, and keeps its bytes. It also
 * gives commands and C jobs the JSON Lines that they get in place of WARC.
 *
 * A zeroed one is ready. Call order: (begin, map any number) any number, free. */
#pragma once

#include "format/converter.h"
#include "runtime/runtime.h"

typedef struct {
    bool is_active;  /* The current file must be converted. */
    mr_reader view;  /* What the runtime then takes for the reader. It owns nothing. */
    mr_shape *found; /* The current file's own shape. */
    mr_shape *shown; /* If set, the JSON Lines that the code gets, whatever the first file is. */
    const mr_shape *wanted;
    mr_converter converter;
    mr_buffer room, table, text;
} mr_aligner;

/* Looks at the file that the reader has just opened, and refuses one that cannot be aligned. */
mr_status mr_aligner_begin(mr_aligner *aligner, mr_account *account, mr_reader *reader);
/* Converts the records of the reader's chunk, and maps them. The aligner must be active. */
mr_status mr_aligner_map(mr_aligner *aligner, mr_runtime *runtime, mr_account *account,
                         mr_reader *reader, mr_chunk chunk);
/* Frees its buffers. */
void mr_aligner_free(mr_aligner *aligner);
