/* The shell's patterns for names. A ? or [...] takes a character of UTF-8, whatever the locale. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

/* Appends the paths that match, if any: in byte order for each alternative in braces. */
mr_status mr_pattern_expand(const char *pattern, mr_strings *matches, mr_error *err);
/* Whether a path's first name matches a pattern that has no braces or slashes. */
bool mr_pattern_matches(const char *pattern, const char *path);
/* The first of `stops` that is neither escaped nor within braces, or the end. */
const char *mr_pattern_find(const char *pattern, const char *stops);
