/* The built-ins quote the keys of their totals with code of their own, which must agree with the
 * engine's writer, and so with its reader. */
#include "support.h"

#include "../../apps/totals.h"
#include "format/row_writers.h"

enum { MOST_CELLS = 4, LONGEST_CELL = 5 };

static mr_cell random_cell(void) {
    static const char ALPHABET[] = "\"\"\"a, \t\n\r";
    const size_t size = random_below(LONGEST_CELL + 1);
    char *text = temp_memory(size + 1);
    for (size_t i = 0; i < size; i++) text[i] = ALPHABET[random_below(sizeof ALPHABET - 1)];
    return (mr_cell){{text, size}, size > 0 ? MR_CELL_TEXT : MR_CELL_EMPTY};
}

static void a_key_is_quoted_as_the_engine_would_quote_it(void **state) {
    const mr_format_spec format = {.framing = MR__FRAMING__LINES, .quotes_breaks = true};
    mr_buffer row = {0};
    for (int trial = 0; trial < 20000; trial++) {
        mr_cell cells[MOST_CELLS];
        char line[MOST_CELLS * (2 * LONGEST_CELL + MOST_ADDED)];
        const size_t count = 1 + random_below(MOST_CELLS);
        for (size_t i = 0; i < count; i++) cells[i] = random_cell();
        const mr_bytes printed = mr_bytes_between(line, put_fields(line, cells, count));
        row.size = 0;
        assert_ok(mr_write_row(&(mr_row_style){&format}, cells, count, &row, &test_error));
        require(mr_bytes_equal(printed, mr_buffer_bytes(&row)), "%.*s is written as %.*s",
                (int)printed.size, printed.data, (int)row.size, row.data);
    }
    mr_buffer_free(&row);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_key_is_quoted_as_the_engine_would_quote_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
