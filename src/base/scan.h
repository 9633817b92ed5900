/* Finding line ends and words, 64 bytes at a time. */
#pragma once

#include "base/bytes.h"

size_t mr_count_byte(mr_bytes text, char byte);

/* Stores the offsets of the first occurrences of `byte` and returns how many: all of them, or at
 * least `capacity - 63`. The text is under 4 GiB, and the capacity at least 64. */
size_t mr_find_bytes(mr_bytes text, char byte, uint32_t *offsets, size_t capacity);

/* What a scan for words is asked, and what it finds besides them. */
typedef struct {
    bool keeps_marks; /* Combining marks belong to the word before them. */
    bool invalid;     /* Set once it has passed bytes that are not UTF-8. */
} mr_word_scan;

/* See mr_split_words in millrace.h. */
size_t mr_scan_words(mr_bytes *text, mr_bytes *words, size_t capacity, mr_word_scan *scan);
