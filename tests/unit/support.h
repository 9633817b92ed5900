/* What the unit tests share. Each TEST starts with an empty folder and the random numbers of one
 * seed, which is printed and which MILLRACE_SEED changes. Whatever these functions return lives
 * until the test ends. */
#pragma once

#include "base/arena.h"
#include "job/job.h"
#include "job/record.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

int test_set_up(void **state);
int test_tear_down(void **state);
#define TEST(name) cmocka_unit_test_setup_teardown(name, test_set_up, test_tear_down)

/* Where calls under test put their errors. */
extern mr_error test_error;

_Noreturn MR_PRINTF(3, 4) void fail_at(const char *file, int line, const char *format, ...);
#define require(condition, ...) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, __VA_ARGS__))
#define assert_ok(call) require((call) == MR_OK, "%s", test_error.message)

/* A string literal, which may hold NULs, as the initialiser of an mr_bytes. */
#define LITERAL(text)                                                                              \
    { text, sizeof(text) - 1 }

/* Not zeroed, and exactly this size, so that the sanitizer sees any overrun. */
__attribute__((returns_nonnull)) void *temp_memory(size_t size);
mr_arena temp_arena(size_t size);
mr_bytes temp_copy(mr_bytes bytes);
MR_PRINTF(1, 2) char *temp_text(const char *format, ...);
const char *temp_folder(void);
char *temp_path(const char *name);
/* Also makes the folders in `name`. Returns the path. */
char *temp_file(const char *name, mr_bytes content);

size_t random_below(size_t limit);
mr_bytes random_bytes(size_t size);
/* Up to `max_size` of a few extreme bytes, so that ties, prefixes and NULs are common. */
mr_bytes random_key(size_t max_size);
/* `shared` equal bytes, then a random_key. */
mr_bytes random_key_after(size_t shared, size_t max_size);

void flip_bit(const char *path, size_t offset, size_t bit);
/* Until the test ends. */
void limit_open_files(size_t limit);

typedef struct {
    mr_sink sink; /* Adds a copy. */
    mr_record *items;
    size_t count;
} record_list;

record_list *records_new(void);
/* Borrows the bytes. */
void records_add(record_list *list, mr_bytes key, mr_bytes value);
/* Most values are distinct, which shows the order of equal keys. Some are empty or absent. */
void records_add_random(record_list *list, size_t count, size_t max_key_size);
/* Some go singly, and some in padded batches. */
void records_put(const record_list *list, mr_sink *sink);
/* A copy that is fit for mr_put_padded, with no byte to spare. */
mr_bytes padded_copy(mr_bytes bytes);
/* Reads `iter` to its end, and closes it. */
record_list *records_read(mr_iter *iter);
/* The reference sort: by key, and stable. */
void records_sort(record_list *list);
bool records_start_with(const record_list *list, const record_list *prefix);
bool records_equal(const record_list *a, const record_list *b);

/* Writes the file "input", and takes its snapshot. */
mr_input_file input_with(mr_bytes content);
/* Writes the records to the framed file "framed" with tabs before their values, and takes its
 * snapshot. */
mr_input_file framed_file(const record_list *list, mr_bytes ending);
/* Takes the snapshot of a framed file that is there already. */
mr_input_file framed_file_at(char *path, uint64_t text_size, mr_bytes ending);
/* Adds the records of a range to `out`: pairs from a framed file, and else keys alone. */
mr_status read_records(const mr_format_spec *format, const mr_input_file *file, uint64_t offset,
                       uint64_t length, record_list *out);
