/* Finds the fields of a record: by number, by title in the file's header, or by a path into JSON.
 *
 * A name that fits no record of the file is MR_BAD_INPUT, and a record that does not fit the names
 * MR_APP_FAILED. */
#pragma once

#include "format/chunk.h"
#include "format/csv.h"
#include "format/json.h"

enum { MR_MAX_FIELDS = 64 }; /* For one call of mr_find_fields. */

/* Set the first three and zero the rest. */
typedef struct {
    const mr_format_spec *format;
    const char *path; /* "" while no file is open. */
    mr_bytes header;
    /* Set this to the `pair` of each record that mr_chunk_take gives. Two fields that are asked for
     * without names are then its key and its value, whatever bytes those hold. */
    mr_record pair;

    bool has_cut_header;
    mr_cell_list header_cells; /* Read it through mr_header_titles. */

    /* The names that were last resolved, and their columns or paths. */
    size_t count;
    mr_buffer names;
    mr_row_syntax syntax;
    size_t *columns;
    size_t header_width; /* 0 without a header. */
    size_t needed;       /* The width of a row that has them all. */
    bool in_json;
    mr_json_finder json;
    const mr_json_view *view; /* The format's, if the names are to be found through one. */
    uint32_t wanted;          /* A bit for each of its fields that they lead into. */
    mr_buffer small_names;    /* The names without capitals, as a view has them. */
    mr_buffer viewed;         /* The last record's view. */
    mr_buffer room;           /* For fields that had to be decoded. */
    mr_buffer row, blanks;    /* For the pieces of an mr_row. */
} mr_field_finder;

/* Turns to another file, or to a change in the format. Borrows the arguments. */
void mr_field_finder_show(mr_field_finder *finder, const char *path, mr_bytes header);
/* Frees what the finder has allocated. */
void mr_field_finder_free(mr_field_finder *finder);

/* The file's titles, less their quotes; none if it has no header. They live as long as it is shown.
 */
const mr_cell_list *mr_header_titles(mr_field_finder *finder);
/* Whether a name is to be looked for in JSON, and not among the columns of a row. */
bool mr_names_json(const mr_format_spec *format, const char *name);
/* Finds the column or path of each name, and copies the names. `record` is an example for the
 * message, or no value. */
mr_status mr_resolve_fields(mr_field_finder *finder, const char *const *names, size_t count,
                            mr_bytes record, mr_error *err);

/* Lends a record's view until the next call, with just the fields that the resolved names need. The
 * finder must have a `view`. */
mr_status mr_view_fields(mr_field_finder *finder, mr_bytes record, mr_bytes *out, mr_error *err);
/* Gives a cell for each name that was resolved, from a record or from its view if it has one. Texts
 * that had to be decoded are appended to finder->room, which must already have the capacity for the
 * record once for each name. */
mr_status mr_cut_fields(mr_field_finder *finder, mr_bytes record, mr_cell *out, mr_error *err);
/* Refuses a record for lacking a field that was resolved. */
mr_status mr_refuse_absent(mr_field_finder *finder, mr_bytes record, const char *name,
                           mr_error *err);
/* Lists all of a record's cells. Under a header there is one for each title. */
mr_status mr_list_cells(mr_field_finder *finder, mr_bytes record, bool is_json, mr_cell_list *out,
                        mr_error *err);
/* Whether --null names this text. */
bool mr_is_null_text(const mr_format_spec *format, mr_bytes text);
/* How many fields a row has. */
size_t mr_row_width(mr_bytes row, mr_row_syntax syntax);

/* This is mr_fields of millrace.h. */
mr_status mr_find_fields(mr_field_finder *finder, mr_bytes record, const char *const *names,
                         mr_bytes *out, size_t count, mr_error *err);
/* This is mr_field of millrace.h. */
mr_status mr_find_field(mr_field_finder *finder, mr_bytes record, const char *name, mr_bytes *out,
                        mr_error *err);
/* As mr_find_field, and gives the kind too. */
mr_status mr_find_cell(mr_field_finder *finder, mr_bytes record, const char *name, mr_cell *out,
                       mr_error *err);

/* As mr_find_fields, with the kinds too. A field that the record lacks is no error. */
mr_status mr_find_cells(mr_field_finder *finder, mr_bytes record, const char *const *names,
                        mr_cell *out, size_t count, mr_error *err);

/* This is mr_cut_row of millrace.h. */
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
