/* Finds the fields of a record: by number, by name in the file's header, or by a path into JSON. */
#pragma once

#include "base/error.h"
#include "format/chunk.h"
#include "format/json.h"

enum { MR_MAX_FIELDS = 64 }; /* Asked for at once. */

/* Set the first three for each file, and clear `count`. The rest starts zeroed. */
typedef struct {
    const mr_format_spec *format;
    const char *path; /* "" while no file is open. */
    mr_bytes header;
    /* Set this to the `pair` of each record that mr_chunk_take gives. Two fields that are asked for
     * without names are then its key and its value, whatever bytes those hold. */
    mr_record pair;

    /* The names that were last asked for, and their columns or paths. */
    size_t count;
    mr_buffer names;
    size_t columns[MR_MAX_FIELDS], header_width;
    size_t needed; /* The width of a row that has them all. */
    bool in_json;
    mr_json_finder json;
    mr_buffer room;        /* For fields that had to be unquoted. */
    mr_buffer row, blanks; /* For the pieces of an mr_row. */
} mr_field_finder;

/* These are mr_fields, mr_field and mr_cut_row of millrace.h. A name that fits no record of the
 * file is MR_BAD_INPUT, and a record that does not fit the names MR_APP_FAILED. */
mr_status mr_find_fields(mr_field_finder *finder, mr_bytes record, const char *const *names,
                         mr_bytes *out, size_t count, mr_error *err);
mr_status mr_find_field(mr_field_finder *finder, mr_bytes record, const char *name, mr_bytes *out,
                        mr_error *err);
mr_status mr_find_row(mr_field_finder *finder, mr_bytes record, const char *name, mr_row *out,
                      mr_error *err);
/* Likewise, of the finder's header. If the format has none, that stands in for one: see
 * mr_blank_row. */
mr_status mr_find_titles(mr_field_finder *finder, const char *name, mr_row *out, mr_error *err);
/* Refuses a file whose columns are not those of `expected`, the header of an earlier one, if any.
 */
mr_status mr_check_titles(mr_field_finder *finder, mr_bytes expected, mr_error *err);
/* As many empty fields as the record has fields. It lives until the next call. */
mr_bytes mr_blank_row(mr_field_finder *finder, mr_bytes record);

/* Judges a name before any work is done, by the format, and by the open file if there is one.
 * `sample` is some whole records from its start. A doubt is logged, and a certain mistake fails. */
mr_status mr_check_field(mr_field_finder *finder, const char *name, mr_bytes sample, mr_error *err);
void mr_field_finder_free(mr_field_finder *finder);
