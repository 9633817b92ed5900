#include "support.h"

#include "base/cpu.h"
#include "shuffle/aggregate/numbers.h"

#include <math.h>

/* Returns what `format` makes of the text's exact number. */
static mr_bytes reprint(const char *text, mr_bytes (*format)(const mr_exact *, mr_number_text *)) {
    mr_numeral numeral;
    mr_exact number;
    mr_number_text room;
    assert_ok(mr_exact_check(mr_str(text), '.', &numeral, &test_error));
    mr_exact_init(&number);
    mr_exact_set_numeral(&number, &numeral);
    const mr_bytes printed = temp_copy(format(&number, &room));
    mr_exact_free(&number);
    return printed;
}

static void numbers_print_in_plain_form_and_keep_their_decimals(void **state) {
    static const struct {
        const char *text, *printed;
        bool narrow;
    } rows[] = {
        {"0", "0", true},
        {"-0", "0", true},
        {"007", "7", true},
        {"-0.050", "-0.050", true},
        {".5", "0.5", true},
        {"999999999999999999", "999999999999999999", true},
        {"9999999999999999999", "9999999999999999999", false},
        {"5.", "5", false},
        {" +12\t", "12", false},
        {"1e9", "1000000000", false},
        {"-1.50E-3", "-0.00150", false},
        {"1.25e+1", "12.5", false},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_number_text room;
        mr_bytes printed = mr_str(rows[i].printed);
        require(mr_bytes_equal(reprint(rows[i].text, mr_exact_format), printed), "%s",
                rows[i].text);
        mr_decimal narrow;
        bool parsed = mr_decimal_parse(mr_str(rows[i].text), '.', &narrow);
        require(parsed == rows[i].narrow, "%s", rows[i].text);
        if (parsed)
            require(mr_bytes_equal(mr_decimal_format(narrow, &room), printed), "%s", rows[i].text);
    }
}

static void text_that_is_no_number_in_range_is_refused(void **state) {
    static const mr_bytes rows[] = {
        {NULL, 0},      LITERAL(""),       LITERAL("-"),       LITERAL("."),
        LITERAL("+-1"), LITERAL("1.2.3"),  LITERAL("1 2"),     LITERAL("1,5"),
        LITERAL("1e"),  LITERAL("e5"),     LITERAL("0x10"),    LITERAL("nan"),
        LITERAL("1\0"), LITERAL("1e1100"), LITERAL("1e-1101"), LITERAL("1e999999999999999999"),
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_decimal narrow;
        mr_numeral number;
        require(!mr_decimal_parse(rows[i], '.', &narrow), "row %zu", i);
        require(mr_exact_check(rows[i], '.', &number, &test_error) == MR_APP_FAILED, "row %zu", i);
    }
}

static void a_brief_number_has_no_needless_zeros(void **state) {
    static const char *const rows[][2] = {
        {"2.50", "2.5"},       {"100", "100"},        {"-0.00", "0"},
        {"0.00010", "0.0001"}, {"1e-300", "1e-300"},  {"-12.5e-7", "-1.25e-06"},
        {"150e50", "1.5e+52"}, {"-inf", "-Infinity"},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++)
        require(mr_bytes_equal(reprint(rows[i][0], mr_exact_format_briefly), mr_str(rows[i][1])),
                "%s", rows[i][0]);
}

static void any_double_is_read_back_from_its_shortest_digits(void **state) {
    for (int i = 0; i < 5000; i++) {
        double number;
        memcpy(&number, random_bytes(sizeof number).data, sizeof number);
        if (isnan(number)) continue;
        char room[MR_DOUBLE_TEXT_SIZE];
        mr_numeral numeral;
        mr_exact exact;
        assert_ok(mr_exact_check(mr_double_format(number, room), '.', &numeral, &test_error));
        mr_exact_init(&exact);
        mr_exact_set_numeral(&exact, &numeral);
        require(mr_numeral_to_double(&numeral) == number && mr_exact_divide(&exact, 1) == number,
                "%a", number);
        mr_exact_free(&exact);
    }
}

/* Mostly a number, of any length up to eleven, with other bytes after it. */
static mr_bytes random_numeral(char point) {
    char *text = memcpy(temp_memory(16), random_bytes(16).data, 16);
    const size_t size = random_below(12);
    for (size_t at = 0; at < size; at++)
        if (random_below(200)) text[at] = (char)('0' + random_below(10));
    while (size > 0 && random_below(3) == 0) text[random_below(size)] = point;
    if (random_below(3) == 0) *text = '-';
    return (mr_bytes){text, size};
}

static void a_column_reads_as_its_cells_do_one_by_one(void **state) {
    enum { ROWS = 9 };
    for (int round = 0; round < 20000; round++) {
        mr_cpu_set_portable(round % 2);
        mr_bytes texts[ROWS];
        mr_decimal expected[ROWS];
        static const uint8_t kinds[ROWS];
        static mr_numbers numbers;
        numbers.cells = (mr_column){texts, kinds};
        numbers.point = round % 3 ? '.' : ',';
        size_t good = 0, bad_row = ROWS;
        for (size_t row = 0; row < ROWS; row++) {
            texts[row] = random_numeral(numbers.point);
            good += good == row && mr_cell_read_number((mr_cell){texts[row]}, numbers.point,
                                                       &expected[row], &test_error) == MR_OK;
        }
        const mr_status status =
            mr_numbers_read(&numbers, ROWS, &(uint64_t){0}, &bad_row, &test_error);
        assert_int_equal(status == MR_OK ? ROWS : bad_row, good);
        for (size_t row = 0; row < good; row++) {
            assert_int_equal(numbers.units[row], expected[row].units);
            assert_int_equal(numbers.scales[row], expected[row].scale);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(numbers_print_in_plain_form_and_keep_their_decimals),
        TEST(text_that_is_no_number_in_range_is_refused),
        TEST(a_brief_number_has_no_needless_zeros),
        TEST(any_double_is_read_back_from_its_shortest_digits),
        TEST(a_column_reads_as_its_cells_do_one_by_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
