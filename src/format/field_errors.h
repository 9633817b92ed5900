/* What to say when a name or a record does not fit a file. */
#pragma once

#include "format/fields.h"

/* Refuses a name that is neither a title nor a column's number. `record` may be no value. */
mr_status mr_refuse_name(mr_field_finder *finder, const char *name, mr_bytes record, mr_error *err);
/* Refuses a row for the number of its fields. */
mr_status mr_refuse_width(const mr_field_finder *finder, mr_bytes row, size_t expected,
                          mr_error *err);
/* Refuses a name that is not among the fields of the format's view. */
mr_status mr_refuse_view_field(const mr_field_finder *finder, mr_bytes name, mr_error *err);
