#include "random_table.h"

#include "base/cpu.h"
#include "format/csv_scan.h"

enum { ROUNDS = 400 };

static void vector_and_portable_scans_agree_from_any_state(void **state) {
    for (int round = 0; round < 20 * ROUNDS; round++) {
        mr_bytes text = random_table(random_below(40), 2 + random_below(40));
        if (text.size > 0 && random_below(2))
            ((char *)text.data)[random_below(text.size)] = "\" \\x"[random_below(4)];
        text = mr_bytes_after(text, random_below(2) * random_below(text.size + 1));
        const mr_row_syntax syntax = {.separator = random_below(8) ? ',' : ' ',
                                      .escape = random_below(2) ? '\\' : 0,
                                      .quotes = true};
        const mr_csv_state first = (mr_csv_state)random_below(MR_CSV_MALFORMED);
        mr_csv_state vector = first, bytewise = first;
        size_t end = 0;
        for (size_t i = 0; i < text.size; i++)
            if (mr_csv_scan((mr_bytes){text.data + i, 1}, syntax, &bytewise)) end = i + 1;
        mr_cpu_set_portable(round % 4 == 0);
        assert_int_equal(mr_csv_scan(text, syntax, &vector), end);
        assert_int_equal(vector, bytewise);
    }
}

static void vector_and_portable_code_mark_the_same_rows(void **state) {
    static mr_row_marks marks[2];
    for (int round = 0; round < ROUNDS; round++) {
        const mr_bytes text = random_table(random_below(200), 2 + random_below(200));
        const mr_row_syntax syntax = {.separator = ',', .quotes = round % 2};
        for (int portable = 0; portable < 2; portable++) {
            mr_cpu_set_portable(portable);
            mr_mark_rows(text, syntax, MR_MAX_ROWS, &marks[portable]);
        }
        const size_t rows = marks[1].rows, fields = marks[1].firsts[rows];
        assert_int_equal(marks[0].rows, rows);
        assert_memory_equal(marks[0].firsts, marks[1].firsts, (rows + 1) * sizeof(uint32_t));
        assert_memory_equal(marks[0].starts, marks[1].starts, (fields + 1) * sizeof(uint32_t));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(vector_and_portable_scans_agree_from_any_state),
        TEST(vector_and_portable_code_mark_the_same_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
