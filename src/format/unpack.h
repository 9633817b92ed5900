/* Makes a large file fit to be split, where a byte range alone will not do.
 *
 * A file that cannot be entered in the middle, even by an index, is decoded once into a copy. A CSV
 * or FASTQ file can be, but only a scan from its start can tell where a record begins. */
#pragma once

#include "format/inputs.h"
#include "format/reader.h"

typedef struct {
    const mr_format_spec *format;
    uint64_t split_size;
    uint64_t records_per_split; /* If not 0, this counts instead. */
    uint64_t decoder_memory;
    const char *folder;            /* As for a reader. */
    volatile uint64_t *bytes_done; /* If set, it counts what is decoded or scanned. */
    mr_damage_handler *on_damage;  /* As for a reader. */
} mr_unpack_rules;

/* Writes the content to `path`, which `input` then borrows and stands for. */
mr_status mr_input_decode(mr_input_file *input, const mr_unpack_rules *rules, const char *path,
                          mr_error *err);

/* Scans a plain file for where its splits may start, unless it can be cut at any byte. The input
 * must have no cuts, and the caller frees those that it gets. */
mr_status mr_input_find_cuts(mr_input_file *input, const mr_unpack_rules *rules, mr_error *err);
/* Adds the cuts that fall in the next chunk of a scan. *records starts as 0. */
void mr_cut_chunk(mr_input_file *input, const mr_unpack_rules *rules, mr_chunk chunk,
                  const mr_format_spec *format, uint64_t *records);
