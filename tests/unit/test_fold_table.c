#include "support.h"

#include "base/cpu.h"
#include "shuffle/fold_table.h"
#include "shuffle/total.h"
#include "shuffle/total_batch.h"

typedef struct {
    const char *name;
    size_t records, keys, key_size, budget;
    mr_bytes (*value)(void);
    bool shrinks;
} workload;

static mr_bytes integer(void) {
    return mr_str(temp_text("%d", (int)random_below(2000) - 1000));
}

static mr_bytes near_overflow(void) {
    return mr_str(random_below(4) ? "999999999999999999" : "-999999999999999998");
}

static mr_bytes any_form(void) {
    static const char *const forms[] = {"1", "-2.5", "0.125", "7.50", "1e30", " +4", "1e30"};
    return mr_str(forms[random_below(MR_COUNT(forms))]);
}

static const workload WORKLOADS[] = {
    {"no records", 0, 1, 1, MR_MIB, integer},
    {"few keys", 5000, 50, 1, MR_MIB, integer, true},
    {"keys around the inline size", 5000, 200, MR_INLINE_KEY_SIZE - 1, MR_MIB, integer, true},
    {"a growing table", 25000, 6000, 1, 8 * MR_MIB, integer, true},
    {"more keys than slots", 20000, 12000, 1, MR_MIB, integer},
    {"more long keys than memory", 3000, 500, 2000, MR_MIB, integer},
    {"long keys that outgrow the cache", 20000, 4000, 100, 8 * MR_MIB, integer, true},
    {"keys around the largest size", 200, 30, 16 * MR_KIB - 1, MR_MIB, integer},
    {"overflow", 3000, 5, 1, MR_MIB, near_overflow, true},
    {"mixed scales", 3000, 20, MR_INLINE_KEY_SIZE - 1, MR_MIB, any_form},
};

/* Keys come in threes that differ only in how many NULs they end with. */
static mr_bytes numbered_key(size_t number, size_t min_size) {
    mr_bytes digits = mr_str(temp_text("%zu", number / 3));
    size_t width = MR_MAX(min_size, digits.size), size = width + number % 3;
    char *key = memset(temp_memory(size), 0, size);
    memcpy(key + width - digits.size, digits.data, digits.size);
    return (mr_bytes){key, size};
}

static mr_fold_table *start_table(mr_fold fold, size_t budget, record_list *out) {
    mr_fold_table *table = temp_memory(sizeof *table);
    mr_arena memory = temp_arena(budget);
    mr_fold_table_start(table, fold, MR_MAP, &out->sink, &memory, budget);
    return table;
}

static record_list *through_table(mr_fold fold, size_t budget, const record_list *input) {
    record_list *out = records_new();
    mr_fold_table *table = start_table(fold, budget, out);
    records_put(input, &table->sink);
    assert_ok(mr_fold_table_flush(table, &(bool){0}, &test_error));
    return out;
}

/* One record a key. If `count_records`, each value stands for 1. Sorts `records`. */
static record_list *totals(record_list *records, mr_fold fold, bool count_records) {
    record_list *out = records_new();
    records_sort(records);
    for (size_t i = 0; i < records->count;) {
        mr_bytes key = records->items[i].key;
        mr_total total;
        mr_number_text room;
        mr_total_start(&total, fold);
        for (; i < records->count && mr_bytes_equal(records->items[i].key, key); i++)
            assert_ok(mr_total_add(&total, count_records ? mr_str("1") : records->items[i].value,
                                   &test_error));
        records_add(out, key, temp_copy(mr_total_format(&total, &room)));
        mr_total_free(&total);
    }
    return out;
}

/* Every block is in the same memory, as a reduce's are. The table starts at a size of its own. */
static record_list *through_table_in_blocks(size_t budget, const record_list *input) {
    static char block[256 * MR_KIB + MR_BLOCK_PADDING];
    record_list *out = records_new();
    mr_fold_table *table = start_table(MR_FOLD_SUM, budget, out);
    mr_fold_table_reserve(table, random_below(4 * input->count + 1));
    for (size_t i = 0, first = 0; first < input->count; first = i) {
        const char *const limit = block + 1 + random_below(200 * MR_KIB);
        char *end = block;
        for (; i < input->count && end < limit; i++)
            end = mr_record_encode(end, input->items[i].key, input->items[i].value);
        const mr_bytes bytes = mr_bytes_between(block, end);
        assert_ok(mr_fold_table_put_block(table, (mr_block){bytes, i - first}, &test_error));
        memset(block, 0xff, bytes.size);
    }
    assert_ok(mr_fold_table_flush(table, &(bool){0}, &test_error));
    return out;
}

static void folding_keeps_every_total(void **state) {
    static const mr_fold folds[] = {MR_FOLD_SUM, MR_FOLD_COUNT, MR_FOLD_MIN, MR_FOLD_MAX};
    for (const workload *row = WORKLOADS; row < WORKLOADS + MR_COUNT(WORKLOADS); row++) {
        record_list *input = records_new();
        while (input->count < row->records) {
            mr_bytes key = numbered_key(random_below(row->keys), row->key_size);
            records_add(input, key, row->value());
        }
        for (size_t f = 0; f < MR_COUNT(folds); f++) {
            record_list *out = through_table(folds[f], row->budget, input), *copy = records_new();
            records_put(input, &copy->sink);
            require(records_equal(totals(out, folds[f], false),
                                  totals(copy, folds[f], folds[f] == MR_FOLD_COUNT)),
                    "%s, fold %d", row->name, folds[f]);
            if (row->shrinks)
                require(out->count < input->count / 3, "%s did not shrink", row->name);
        }
        record_list *out = through_table_in_blocks(row->budget, input);
        require(records_equal(totals(out, MR_FOLD_SUM, false), totals(input, MR_FOLD_SUM, false)),
                "%s, in blocks", row->name);
    }
}

/* Drops each value that equals its key's last one. Sorts `records`. */
static record_list *without_repeats(record_list *records) {
    record_list *out = records_new();
    records_sort(records);
    for (size_t i = 0; i < records->count; i++) {
        const mr_record *at = &records->items[i];
        bool repeat = i > 0 && mr_bytes_equal(at->key, at[-1].key) &&
                      mr_bytes_equal(at->value, at[-1].value) &&
                      !at->value.data == !at[-1].value.data;
        if (!repeat) records_add(out, at->key, at->value);
    }
    return out;
}

static void only_repeats_of_a_value_are_dropped(void **state) {
    const mr_bytes values[] = {MR_NO_VALUE,
                               mr_str(""),
                               mr_str("a"),
                               mr_str("b"),
                               random_bytes(MR_FOLD_VALUE_SIZE),
                               random_bytes(MR_FOLD_VALUE_SIZE + 1)};
    for (const workload *row = WORKLOADS; row < WORKLOADS + MR_COUNT(WORKLOADS); row++) {
        record_list *input = records_new();
        while (input->count < row->records) {
            mr_bytes value = values[random_below(MR_COUNT(values))];
            for (size_t left = random_below(value.size > 1 ? 20 : row->records / 4); left > 0;
                 left--)
                records_add(input, numbered_key(random_below(row->keys), row->key_size), value);
        }
        record_list *out = through_table(MR_DROP_REPEATS, row->budget, input);
        if (row->shrinks) require(out->count < input->count, "%s did not shrink", row->name);
        require(records_equal(without_repeats(out), without_repeats(input)), "%s", row->name);
    }
}

static void keys_inside_padded_input_fold_with_those_outside(void **state) {
    record_list *out = records_new(), *input = records_new();
    mr_fold_table *table = start_table(MR_FOLD_COUNT, MR_MIB, out);
    mr_bytes text = random_bytes(100 + MR_ENTRY_PADDING);
    table->padded_input = (mr_bytes){text.data, 100};
    for (size_t start = 0; start < 100; start++)
        for (size_t size = 0; size <= 24; size++) {
            mr_bytes key = {text.data + start, size};
            records_add(input, key, MR_NO_VALUE);
            records_add(input, temp_copy(key), MR_NO_VALUE);
        }
    records_put(input, &table->sink);
    assert_ok(mr_fold_table_flush(table, &(bool){0}, &test_error));
    records_sort(out);
    assert_true(records_equal(out, totals(input, MR_FOLD_COUNT, true)));
}

/* Keys of every size in one padded text, some far more often than others, in batches that share a
 * value. Returns what went in, with what came out in *out. */
static record_list *put_batches(mr_fold fold, const char *const values[4], record_list **out) {
    enum { TEXT_SIZE = 20000, BATCH = 300 };
    record_list *input = records_new();
    mr_fold_table *table = start_table(fold, 8 * MR_MIB, *out = records_new());
    assert_non_null(table->hot.slots);
    table->padded_input = (mr_bytes){random_bytes(TEXT_SIZE + 64).data, TEXT_SIZE};
    for (int batch = 0; batch < 200; batch++) {
        mr_bytes keys[BATCH], value = mr_str(values[random_below(4)]);
        size_t count = random_below(BATCH);
        for (size_t i = 0; i < count; i++) {
            size_t start = random_below(random_below(2) ? 30 : TEXT_SIZE);
            keys[i] = (mr_bytes){table->padded_input.data + start, start % 26};
            if (random_below(50) == 0) keys[i] = temp_copy(keys[i]);
            records_add(input, keys[i], value);
        }
        assert_ok(mr_fold_table_put_each(table, keys, count, value, &test_error));
    }
    assert_ok(mr_fold_table_flush(table, &(bool){0}, &test_error));
    assert_true((*out)->count < input->count);
    return input;
}

static void batches_fold_as_single_records_do(void **state) {
    static const char *const VALUES[] = {"1", "-2.50", "999999999999999999", "1e30"};
    for (int portable = 1; portable >= 0; portable--) {
        mr_cpu_set_portable(portable);
        record_list *out, *input;
        for (mr_fold fold = MR_FOLD_SUM; fold <= MR_FOLD_COUNT; fold++) {
            input = put_batches(fold, VALUES, &out);
            assert_true(records_equal(totals(out, MR_FOLD_SUM, false),
                                      totals(input, MR_FOLD_SUM, fold == MR_FOLD_COUNT)));
        }
        input = put_batches(MR_DROP_REPEATS, VALUES, &out);
        assert_true(records_equal(without_repeats(out), without_repeats(input)));
    }
}

static void a_flush_is_whole_only_if_no_key_goes_on_twice(void **state) {
    static const struct {
        const char *other;
        bool is_whole;
    } rows[] = {
        {"2", true}, {"2.0", false}, {"+2", true}, {"", false}, {"999999999999999999", false}};
    record_list *out = records_new();
    mr_fold_table *table = start_table(MR_FOLD_SUM, 8 * MR_MIB, out);
    for (size_t i = MR_COUNT(rows); i-- > 0;) {
        bool is_whole;
        out->count = 0;
        for (int n = 0; n < 30; n++)
            assert_ok(table->sink.put(&table->sink, mr_str("key"),
                                      mr_str(n % 2 ? "1" : rows[i].other), &test_error));
        assert_ok(mr_fold_table_flush(table, &is_whole, &test_error));
        assert_int_equal(is_whole, rows[i].is_whole);
        assert_int_equal(out->count == 1, is_whole);
    }
}

static void count_key(mr_fold_table *table, mr_bytes key) {
    assert_ok(table->sink.put(&table->sink, key, MR_NO_VALUE, &test_error));
}

static void a_table_is_bypassed_when_keys_do_not_repeat_and_then_folds_again(void **state) {
    record_list *out = records_new();
    mr_fold_table *table = start_table(MR_FOLD_COUNT, MR_MIB, out);
    size_t added = 0;
    while (!table->bypass && added < 100000) count_key(table, numbered_key(added++, 1));
    assert_true(table->bypass > 0);
    size_t bypassed = table->bypass;
    for (size_t i = 0; i < bypassed + 1000; i++) count_key(table, mr_str("same"));
    assert_ok(mr_fold_table_flush(table, &(bool){0}, &test_error));
    assert_int_equal(out->count, added + bypassed + 1);
    assert_true(mr_bytes_equal(out->items[added + bypassed].value, mr_str("1000")));
}

static void a_table_is_bypassed_if_the_input_will_end_before_it_pays(void **state) {
    enum { KEYS = 1000000, RECORDS = 55000 };
    static const struct {
        const char *name;
        uint64_t input_keys; /* The size of the input, in keys. */
        size_t cycle;        /* If set, so many keys take turns. */
        bool is_bypassed;
    } rows[] = {{"a short input", KEYS / 2, 0, true},
                {"a long input", 10 * KEYS, 0, false},
                {"an unknown size", 0, 0, false},
                {"keys in turn", KEYS / 2, RECORDS, false}};
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_fold_table *table = start_table(MR_FOLD_COUNT, 16 * MR_MIB, records_new());
        table->input_size = rows[i].input_keys * sizeof(size_t);
        for (size_t n = 0; n < RECORDS + 2 * MR_HOT_SLOTS && !table->bypass; n++) {
            const size_t key = rows[i].cycle ? n % rows[i].cycle : random_below(KEYS);
            count_key(table, (mr_bytes){(const char *)&key, sizeof key});
        }
        require((table->bypass > 0) == rows[i].is_bypassed, "%s", rows[i].name);
    }
}

static void rows_keep_their_numbers_in_bypass(void **state) {
    static const char *const TEXTS[] = {"0", "007", "12345678", "123456789", "-5", "2,50", "1e-40"};
    record_list *out = records_new(), *expected = records_new();
    mr_fold_table *table = start_table(MR_FOLD_SUM, MR_MIB, out);
    mr_bytes keys[MR_MAX_ROWS], texts[MR_MAX_ROWS];
    const uint8_t kinds[MR_MAX_ROWS] = {MR_CELL_TEXT};
    mr_numbers numbers = {.cells = {texts, kinds}, .point = ','};
    size_t row;
    for (row = 0; row < MR_MAX_ROWS; row++) {
        keys[row] = padded_copy(numbered_key(row, row % 40));
        texts[row] = padded_copy(mr_str(TEXTS[random_below(MR_COUNT(TEXTS))]));
    }
    assert_ok(mr_numbers_read(&numbers, MR_MAX_ROWS, &(uint64_t){0}, &row, &test_error));
    for (row = 0; row < MR_MAX_ROWS; row++)
        records_add(
            expected, keys[row],
            temp_copy(mr_decimal_format(mr_numbers_decimal(&numbers, row), &(mr_number_text){0})));
    table->bypass = 1;
    row = 0;
    assert_ok(mr_fold_table_add_rows(table, keys, &numbers, &row, MR_MAX_ROWS, &test_error));
    assert_int_equal(out->count, MR_MAX_ROWS);
    assert_true(
        records_equal(totals(out, MR_FOLD_SUM, false), totals(expected, MR_FOLD_SUM, false)));
}

static void eight_digits_are_written_as_printf_writes_them(void **state) {
    for (uint32_t half = 0; half < 10000; half++) {
        const uint32_t numbers[] = {half, half * 10000, half * 10000 + 9999 - half};
        for (size_t i = 0; i < MR_COUNT(numbers); i++)
            assert_true(mr_bytes_equal(mr_format_eight_digits(numbers[i], (char[8]){0}),
                                       mr_str(temp_text("%u", numbers[i]))));
    }
}

static void a_value_that_is_no_number_is_refused_even_in_bypass(void **state) {
    mr_fold_table *table = start_table(MR_FOLD_SUM, MR_MIB, records_new());
    for (uint64_t bypass = 0; bypass < 2; bypass++) {
        table->bypass = bypass;
        assert_int_equal(table->sink.put(&table->sink, mr_str("key"), mr_str("x"), &test_error),
                         MR_APP_FAILED);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(folding_keeps_every_total),
        TEST(only_repeats_of_a_value_are_dropped),
        TEST(keys_inside_padded_input_fold_with_those_outside),
        TEST(batches_fold_as_single_records_do),
        TEST(a_flush_is_whole_only_if_no_key_goes_on_twice),
        TEST(a_table_is_bypassed_when_keys_do_not_repeat_and_then_folds_again),
        TEST(a_table_is_bypassed_if_the_input_will_end_before_it_pays),
        TEST(rows_keep_their_numbers_in_bypass),
        TEST(eight_digits_are_written_as_printf_writes_them),
        TEST(a_value_that_is_no_number_is_refused_even_in_bypass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
