/* Which column a title names. */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

/* Counts the titles that match `name` exactly, or if there are none, those that do apart from case,
 * surrounding spaces and quotes, and a dot before the name. Sets *column to the first of them.
 * A name picks out a column only if the count is 1. */
size_t mr_match_title(const mr_bytes *titles, size_t count, mr_bytes name, size_t *column);
/* Splits a KEY at its commas, unless one of the titles, which may be NULL, matches the whole text.
 * Free the result with mr_strings_free. */
mr_strings mr_split_key(const char *text, const mr_bytes *titles, size_t count);

/* Whether a FIELD has only digits, and so is no title and no path. */
static inline bool mr_field_is_numbered(const char *name) {
    return !name[strspn(name, "0123456789")];
}
