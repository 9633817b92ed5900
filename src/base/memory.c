#include "base/memory.h"

#include "base/machine_fault.h"

#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void mr_out_of_memory(void) {
    static const char LINE[] = "millrace: out of memory\n";
    errno = ENOMEM;
    mr_note_machine_fault();
    while (write(STDERR_FILENO, LINE, sizeof LINE - 1) < 0 && errno == EINTR) continue;
    _exit(EXIT_FAILURE);
}

void mr_trim_heap(void) {
    malloc_trim(0);
}

void *mr_alloc(size_t count, size_t size) {
    return mr_allocated(calloc(MR_MAX(count, 1), size));
}

void *mr_resize(void *items, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(MR_MAX(count, 1), size, &total)) mr_out_of_memory();
    return mr_allocated(realloc(items, total));
}

char *mr_strdup(const char *text) {
    return mr_allocated(strdup(text));
}

char *mr_strndup(const char *text, size_t length) {
    return mr_allocated(strndup(text, length));
}

char *mr_sprintf(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return mr_allocated(length < 0 ? NULL : text);
}

void *mr_grow(void *items, size_t count, size_t size) {
    bool full = (count & (count - 1)) == 0;
    return full ? mr_resize(items, 2 * count, size) : items;
}

void mr_strings_free(char **strings, size_t count) {
    for (size_t i = 0; i < count; i++) free(strings[i]);
    free(strings);
}

int mr_strings_compare(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void mr_strings_sort(mr_strings *strings) {
    if (strings->count > 0)
        qsort(strings->items, strings->count, sizeof(char *), mr_strings_compare);
}

int mr_numbers_compare(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}
