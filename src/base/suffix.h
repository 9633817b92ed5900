/* The last suffix of a name, in a form that a long listing can compare with many others cheaply. */
#pragma once

#include "base/bytes.h"

#include <string.h>

/* With its dot, in lower case, and padded with NULs. */
typedef struct {
    char text[16];
} mr_suffix;

/* It is empty if the name has none, or one too long to be known. */
static inline mr_suffix mr_suffix_of(mr_bytes name) {
    mr_suffix suffix = {0};
    const size_t most = MR_MIN(name.size, sizeof suffix.text - 1);
    const char *end = name.data + name.size, *dot = memrchr(end - most, '.', most);
    for (size_t i = 0; dot && dot + i < end; i++)
        suffix.text[i] = dot[i] >= 'A' && dot[i] <= 'Z' ? (char)(dot[i] - 'A' + 'a') : dot[i];
    return suffix;
}

static inline bool mr_suffix_equal(const mr_suffix *a, const mr_suffix *b) {
    return memcmp(a->text, b->text, sizeof a->text) == 0;
}
