/* Finds the fields of a record, by number or by their name in the file's header. */
#pragma once

#include "base/error.h"
#include "job/job.h"

enum { MR_MAX_FIELDS = 64 }; /* Asked for at once. */

/* Set the first three for each file, and clear `count`. The rest starts zeroed. */
typedef struct {
    const mr_format_spec *format;
    const char *path;
    mr_bytes header;

    /* The names that were last asked for, and their columns. */
    size_t count;
    mr_buffer names;
    size_t columns[MR_MAX_FIELDS], header_width;
    mr_buffer room; /* For fields that had to be unquoted. */
} mr_field_finder;

/* See mr_fields in millrace.h. A column that the file lacks is MR_BAD_INPUT, and a record that does
 * not fit the columns MR_APP_FAILED. */
mr_status mr_find_fields(mr_field_finder *finder, mr_bytes record, const char *const *names,
                         mr_bytes *out, size_t count, mr_error *err);
void mr_field_finder_free(mr_field_finder *finder);
