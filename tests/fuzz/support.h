/* What the fuzz targets share. Each defines fuzz_one, and its opening comment says how it reads its
 * input and what must hold. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"

#include <stdlib.h>

void fuzz_one(mr_bytes input);

/* Where calls under test put their errors. */
extern mr_error fuzz_error;

_Noreturn void fail_at(const char *file, int line, const char *what);
#define require(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, #condition))
#define require_ok(call)                                                                           \
    ((call) == MR_OK ? (void)0 : fail_at(__FILE__, __LINE__, fuzz_error.message))

/* Whatever these return lives until fuzz_one does. Each copy has a heap block of its exact size, so
 * that the sanitizer sees any overrun. */
__attribute__((returns_nonnull)) void *temp_own(void *from_heap);
mr_bytes temp_copy(mr_bytes bytes);
char *temp_string(mr_bytes bytes);

/* These take from the front of the input. Once it has run out, they give zero or nothing. */
uint8_t take_byte(mr_bytes *input);
mr_bytes take_until(mr_bytes *input, const char *ending);
char *take_line(mr_bytes *input);

/* This process's own folder, which is removed when it exits. */
const char *temp_folder(void);
char *temp_path(const char *name);
/* Returns the path. */
char *temp_file(const char *name, mr_bytes content);

/* Tells no value from an empty one. */
static inline bool same_value(mr_bytes a, mr_bytes b) {
    return a.data && b.data ? mr_bytes_equal(a, b) : !a.data == !b.data && a.size == b.size;
}

static inline int sign_of(int64_t number) {
    return (number > 0) - (number < 0);
}
