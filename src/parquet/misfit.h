/* Says which field of which record cannot go into Parquet. The field's path is put together as the
 * failure returns through the values that enclose it. A zeroed one has no failure. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct {
    mr_buffer problem; /* Follows "the field x". Empty if the record is not JSON at all. */
    mr_buffer path;
} mr_misfit;

/* Each of these three returns false, for its caller to return. */
#define mr_misfit_say(misfit, ...) (mr_buffer_printf(&(misfit)->problem, __VA_ARGS__), false)
/* Says that the failure was in a member of this name. */
bool mr_misfit_in_member(mr_misfit *misfit, mr_bytes name);
/* Says that it was in an item of a list, or a value of a map. */
bool mr_misfit_in_item(mr_misfit *misfit);

/* The field that a record counts as if it is no object. */
#define MR_VALUE_COLUMN "value"

/* Follows a problem with a value's type. */
#define MR_ONE_TYPE_ADVICE                                                                         \
    "\n  a Parquet column has one type, so make its values alike, or give --output-format jsonl"
/* Why a string is refused that is neither text nor bytes. */
#define MR_NOT_UTF8_PROBLEM                                                                        \
    "is not UTF-8, or has half of a surrogate pair; name the input's --encoding, or mend the "     \
    "record"

/* Sets an error of MR_BAD_INPUT, and zeroes the misfit. */
mr_status mr_misfit_report(mr_misfit *misfit, mr_bytes record, mr_error *err);
