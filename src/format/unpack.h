/* Makes a large file fit to be split, where a byte range alone will not do.
 *
 * A compressed file cannot be entered in the middle, so it is decoded once into a copy. A CSV or
 * FASTQ file can be, but only a scan from its start can tell where a record begins. */
#pragma once

#include "format/format.h"
#include "format/inputs.h"

typedef struct {
    const mr_format_spec *format;
    uint64_t split_size;
    uint64_t records_per_split; /* If not 0, this counts instead. */
    uint64_t decoder_memory;
    const char *folder; /* As for a reader. */
} mr_unpack_rules;

/* Writes the content to `path`, which `input` then borrows and stands for. */
mr_status mr_input_decode(mr_input_file *input, const mr_unpack_rules *rules, const char *path,
                          mr_error *err);

/* Packs the InputFile that is to take this one's place. `copy_path` is used if need be. */
mr_status mr_input_unpack(const mr_input_file *input, const mr_unpack_rules *rules,
                          const char *copy_path, mr_buffer *out, mr_error *err);
