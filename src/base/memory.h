/* Heap memory. None of these returns NULL: a process that runs out says so and exits, which the
 * rest of millrace survives as it does any other crash. Bulk data lives in an mr_arena instead. */
#pragma once

#include "base/base.h"

_Noreturn void mr_out_of_memory(void);

/* Passes on a pointer that a library allocated. */
__attribute__((returns_nonnull)) static inline void *mr_allocated(void *pointer) {
    if (!pointer) mr_out_of_memory();
    return pointer;
}

/* Zeroed. */
__attribute__((returns_nonnull)) void *mr_alloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *mr_resize(void *items, size_t count, size_t size);
__attribute__((returns_nonnull)) char *mr_strdup(const char *text);
__attribute__((returns_nonnull)) char *mr_strndup(const char *text, size_t length);
__attribute__((returns_nonnull)) MR_PRINTF(1, 2) char *mr_sprintf(const char *format, ...);

/* Gives free pages back to the system, so that they do not count against the next stage. */
void mr_trim_heap(void);

#define MR_NEW(type) ((type *)mr_alloc(1, sizeof(type)))

/* Makes room for items[count]. The capacity is implied: it doubles when count is a power of two. */
__attribute__((returns_nonnull)) void *mr_grow(void *items, size_t count, size_t size);

/* Appends to a heap array that only MR_PUSH has ever allocated. */
#define MR_PUSH(items, count, ...)                                                                 \
    do {                                                                                           \
        (items) = mr_grow((items), (count), sizeof *(items));                                      \
        (items)[(count)] = (__VA_ARGS__);                                                          \
        (count)++;                                                                                 \
    } while (0)

/* Frees the strings and the array. */
void mr_strings_free(char **strings, size_t count);
/* For qsort on an array of strings: byte order. */
int mr_strings_compare(const void *a, const void *b);
/* Likewise, of uint64_t. */
int mr_numbers_compare(const void *a, const void *b);

typedef struct {
    char **items;
    size_t count;
} mr_strings;

void mr_strings_sort(mr_strings *strings);
