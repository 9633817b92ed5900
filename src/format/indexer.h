/* Makes the index by which a large compressed file is entered in the middle, and finds its cuts.
 *
 * The members of a gzip file are guessed if they are short, and the blocks of xz are taken on
 * trust, so that only the maps decode it. Otherwise the content is decoded once and thrown away. An
 * entry is then the start of a member, frame or block, or in gzip any place at all, with the
 * inflater's state there. */
#pragma once

#include "format/unpack.h"

/* Whether decompressing is all that the file needs, as far as can be told without reading it. */
bool mr_input_is_only_compressed(const mr_input_file *input, const mr_format_spec *format);
/* Whether the file is to be indexed, and not decoded into a copy. It may read its first bytes. */
bool mr_input_can_be_indexed(const mr_input_file *input, const mr_unpack_rules *rules);

/* Whether the open file's ranges may start at any byte of its content. */
bool mr_reader_is_cut_anywhere(const mr_reader *reader);
/* Whether the open file's cuts could be guessed, if it had short members. */
bool mr_reader_allows_guess(const mr_reader *reader);
/* The least content between two entries. */
uint64_t mr_entry_spacing(const mr_input_file *input, const mr_unpack_rules *rules);
/* A file whose first frame has more content than this most likely has no other. */
uint64_t mr_longest_first_frame(const mr_input_file *input);

/* Gives the input a `content_index` and `cuts`, which the caller frees even on failure. It gets
 * neither if it is one long frame. Writes any states to `path`; if that is NULL, gzip too is
 * entered only at its members. */
mr_status mr_input_make_index(mr_input_file *input, const mr_unpack_rules *rules, const char *path,
                              mr_error *err);
