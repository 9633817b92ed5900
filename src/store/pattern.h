/* The shell's patterns for names. A ? or [...] takes a character of UTF-8, whatever the locale. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

/* Appends the paths that match a pattern without braces, if any, in byte order. */
mr_status mr_pattern_expand(const char *pattern, mr_strings *matches, mr_error *err);
/* Whether a path's first name matches a pattern that has no braces or slashes. */
bool mr_pattern_matches(const char *pattern, const char *path);
/* The first of `stops` that is neither escaped nor within braces, or the end. */
const char *mr_pattern_find(const char *pattern, const char *stops);
/* Appends a pattern for each choice among its braces, in order. */
void mr_pattern_alternatives(const char *pattern, mr_strings *out);
/* The first of a pattern's names that starts with two stars, and so stands for any depth of
 * folders; or NULL. */
const char *mr_pattern_any_depth(const char *pattern);
/* Whether a pattern without braces matches a path, or a folder on that path. */
bool mr_pattern_covers(const char *pattern, const char *path);
