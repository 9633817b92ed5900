/* An input file's content: the bytes of its snapshot, decompressed, decoded and converted as need
 * be. */
#pragma once

#include "codec/codec.h"
#include "format/entered.h"
#include "job/job.h"

/* Whether a step or an earlier job wrote the file. */
static inline bool mr_input_is_output(const mr_input_file *input) {
    return input->from_step || input->text_shape;
}

/* Whether a file's first bytes may say how it is read. Those that a job wrote are just data. */
static inline bool mr_content_decides(const mr_input_file *input, const mr_format_spec *format) {
    return format->by_content && !mr_input_is_output(input);
}

/* Whether the content is the stored bytes themselves, and so can be read from any offset. */
static inline bool mr_input_is_plain(const mr_input_file *input, const mr_format_spec *format) {
    if (input->decoded) return true;
    if (input->content == MR__CONTENT__MARKED_TEXT && mr_content_decides(input, format))
        return false;
    return !input->codec && !*format->decode && !*format->encoding;
}

/* Whether a range of the content can be read without all that comes before it. */
static inline bool mr_input_has_ranges(const mr_input_file *input, const mr_format_spec *format) {
    return input->content_index || mr_input_is_plain(input, format);
}

/* The stored bytes from `offset` on. `likely_end` is a hint of how far they will be read. Borrows
 * `input`. */
mr_status mr_stored_open(const mr_input_file *input, uint64_t offset, uint64_t likely_end,
                         mr_stream **out, mr_error *err);
/* Fails if the file has changed since it was planned. */
mr_status mr_stored_verify(mr_stream *stored, mr_error *err);
/* How far it has been read. */
uint64_t mr_stored_position(const mr_stream *stored);

/* The content from `offset` on, which is 0 unless the file has ranges. *content owns *stored, and
 * both borrow the arguments. */
mr_status mr_content_open(const mr_input_file *input, const mr_format_spec *format, uint64_t offset,
                          uint64_t likely_end, uint64_t decoder_memory, mr_stream **stored,
                          mr_stream **content, mr_error *err);
