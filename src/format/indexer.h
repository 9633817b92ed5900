/* Makes the index by which a large compressed file is entered in the middle, and finds its cuts.
 *
 * One task decodes the content and throws it away, so nothing is guessed. An entry is the start of
 * a member, frame or block, or in gzip any place at all, with the inflater's state there. Most
 * files of many members or blocks take the faster way of range_index.h. */
#pragma once

#include "codec/members.h"
#include "format/unpack.h"

/* Whether decompressing is all that the file needs, as far as can be told without reading it. */
bool mr_input_is_only_compressed(const mr_input_file *input, const mr_format_spec *format);
/* Whether the file is to be indexed, and not decoded into a copy. It may read its first bytes. */
bool mr_input_can_be_indexed(const mr_input_file *input, const mr_unpack_rules *rules);

/* Whether the open file's ranges may start at any byte of its content. */
bool mr_reader_is_cut_anywhere(const mr_reader *reader);
/* Reads an xz file's own list of its blocks. Returns false if it has none for the whole file. */
bool mr_input_list_xz_blocks(const mr_input_file *input, mr_member_search *search);
/* The length of that list, or 0. */
size_t mr_input_count_xz_blocks(const mr_input_file *input);
/* The least content between two entries. */
uint64_t mr_entry_spacing(const mr_input_file *input, const mr_unpack_rules *rules);
/* A file whose first frame has more content than this most likely has no other. */
uint64_t mr_longest_first_frame(const mr_input_file *input);

/* Gives the input a `content_index` and `cuts`, which the caller frees even on failure. It gets
 * neither if it is one long frame. Writes any states to `path`; if that is NULL, gzip too is
 * entered only at its members. */
mr_status mr_input_make_index(mr_input_file *input, const mr_unpack_rules *rules, const char *path,
                              mr_error *err);
