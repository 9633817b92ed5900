/* The conformance suite of aggregates: every kind of state must pass every test here. */
#include "support.h"

#include "shuffle/aggregate/aggregation.h"

#include <inttypes.h>

/* An app's own aggregate, which depends on the order of the rows: a polynomial of their sizes. */
typedef struct {
    uint64_t value, less_one; /* The second is 31^rows - 1, so that it starts as zero. */
} polynomial;

static int merge_polynomials(mr_task *task, void *state, const void *later) {
    polynomial *a = state;
    const polynomial *b = later;
    *a = (polynomial){a->value * (b->less_one + 1) + b->value,
                      (a->less_one + 1) * (b->less_one + 1) - 1};
    return 0;
}

static int add_sizes(mr_task *task, void *const *states, mr_column cells, size_t count) {
    for (size_t i = 0; i < count; i++)
        merge_polynomials(task, states[i], &(polynomial){cells.texts[i].size, 30});
    return 0;
}

static int finish_polynomial(mr_task *task, void *state, mr_cell *result) {
    const char *text = temp_text("%" PRIu64, ((polynomial *)state)->value);
    *result = (mr_cell){mr_str(text), MR_CELL_NUMBER};
    return 0;
}

static const mr_aggregate POLYNOMIAL = {sizeof(polynomial), add_sizes, merge_polynomials,
                                        finish_polynomial};

/* Each with its results for no rows, for two missing cells, and for KNOWN_CELLS. */
static const char *const KNOWN_CELLS[] = {"", "4", "-1.50", "4", "", "1e1", ""};
static const struct {
    const char *name, *of_nothing, *of_missing, *known;
} KINDS[] = {
    {"rows", "0", "2", "7"},
    {"count", "0", "0", "4"},
    {"sum", "", "", "16.50"},
    {"mean", "", "", "4.125"},
    {"min", "", "", "-1.5"},
    {"max", "", "", "10"},
    {"stddev", "", "", "4.697073557013984"},
    {"distinct", "0", "0", "3"},
    {"median", "", "", "4"},
    {"p0", "", "", "-1.5"},
    {"p90", "", "", "8.2"},
    {"p100", "", "", "10"},
    {"first", "", "", "4"},
    {"last", "", "", "1e1"},
    {"own", "0", "0", "33276640"},
};

static mr_aggregation *new_aggregation(void) {
    mr_aggregation *all = mr_aggregation_new();
    for (size_t i = 0; i < MR_COUNT(KINDS); i++) {
        if (strcmp(KINDS[i].name, "own") == 0) {
            assert_ok(mr_aggregation_want_custom(all, &POLYNOMIAL, NULL, 0, &test_error));
            continue;
        }
        const bool has_column = strcmp(KINDS[i].name, "rows") != 0;
        mr_statistic statistic;
        assert_ok(mr_statistic_find(mr_str(has_column ? KINDS[i].name : "count"), has_column,
                                    &statistic, &test_error));
        assert_ok(mr_aggregation_want(all, statistic, 0, &test_error));
    }
    return all;
}

static mr_bytes padded(const char *text) {
    const size_t size = strlen(text);
    char *copy = memset(temp_memory(size + MR_CELL_PADDING), '7', size + MR_CELL_PADDING);
    return (mr_bytes){memcpy(copy, text, size), size};
}

typedef struct {
    size_t map_rows, memory; /* The most rows in one map, and what each task has. */
} division;

static mr_status add_batch(mr_aggregation *all, const mr_record *rows, size_t count) {
    mr_bytes keys[MR_MAX_ROWS], texts[MR_MAX_ROWS];
    uint8_t kinds[MR_MAX_ROWS];
    for (size_t i = 0; i < count; i++) {
        keys[i] = rows[i].key;
        texts[i] = rows[i].value;
        kinds[i] = texts[i].size > 0 ? MR_CELL_TEXT : MR_CELL_EMPTY;
    }
    MR_TRY(mr_aggregation_read(all, &(mr_column){texts, kinds}, count, '.', &(uint64_t){0},
                               &(size_t){0}, &test_error));
    return mr_aggregation_add(all, keys, count, &test_error);
}

static void finish_key(mr_aggregation *all, mr_bytes key, record_list *results) {
    const mr_cell *cells;
    assert_ok(mr_aggregation_finish(all, &cells, &test_error));
    for (size_t i = 0; i < MR_COUNT(KINDS); i++)
        records_add(results, key, temp_copy(cells[i].text));
}

/* Returns a record for each key and kind. */
static record_list *aggregate(const record_list *rows, division how) {
    const mr_arena memory = temp_arena(how.memory);
    record_list *shuffled = records_new(), *results = records_new();
    for (size_t at = 0; at < rows->count;) {
        mr_aggregation *map = new_aggregation();
        mr_aggregation_start_map(map, memory, &shuffled->sink);
        for (size_t end = MR_MIN(at + how.map_rows, rows->count), count; at < end; at += count) {
            count = 1 + random_below(MR_MIN(end - at, MR_MAX_ROWS));
            assert_ok(add_batch(map, rows->items + at, count));
        }
        assert_ok(mr_aggregation_flush(map, &test_error));
        mr_aggregation_free(map);
    }
    records_sort(shuffled);
    mr_aggregation *reduce = new_aggregation();
    mr_aggregation_start_reduce(reduce, memory, temp_folder());
    for (const mr_record *at = shuffled->items, *end = at + shuffled->count; at < end; at++) {
        assert_ok(mr_aggregation_merge(reduce, at->value, &test_error));
        if (at + 1 == end || !mr_bytes_equal(at->key, at[1].key))
            finish_key(reduce, at->key, results);
    }
    if (rows->count == 0) finish_key(reduce, mr_str(""), results);
    mr_aggregation_free(reduce);
    return results;
}

static void require_result(const record_list *results, size_t key, size_t kind,
                           const char *wanted) {
    const mr_bytes found = results->items[key * MR_COUNT(KINDS) + kind].value;
    require(mr_bytes_equal(found, mr_str(wanted)), "%s is %.*s, not %s", KINDS[kind].name,
            (int)found.size, found.data, wanted);
}

static void each_kind_gives_its_known_results(void **state) {
    record_list *rows = records_new();
    const record_list *none = aggregate(rows, (division){1, MR_AGGREGATION_MEMORY});
    for (size_t i = 0; i < MR_COUNT(KNOWN_CELLS); i++) {
        records_add(rows, padded("known"), padded(KNOWN_CELLS[i]));
        if (i < 2) records_add(rows, padded("missing"), padded(""));
    }
    for (size_t map_rows = 1; map_rows <= rows->count; map_rows++) {
        const record_list *results = aggregate(rows, (division){map_rows, MR_AGGREGATION_MEMORY});
        for (size_t kind = 0; kind < MR_COUNT(KINDS); kind++) {
            require_result(none, 0, kind, KINDS[kind].of_nothing);
            require_result(results, 0, kind, KINDS[kind].known);
            require_result(results, 1, kind, KINDS[kind].of_missing);
        }
    }
}

static const char *random_number(bool may_be_wide) {
    const long long units = (long long)random_below(2000000) - 1000000;
    switch (random_below(may_be_wide ? 6 : 3)) {
    case 0: return random_below(8) ? temp_text("%lld", units) : "";
    case 1: return temp_text("%lld.%02zu", units, random_below(100));
    case 2: return temp_text("%llde-%zu", units, random_below(5));
    case 3: return temp_text("%lld999999999999", units);
    case 4: return temp_text("%llde%d", units, (int)random_below(600) - 300);
    default: return random_below(50) ? temp_text("0.%025zu", random_below(SIZE_MAX)) : "-inf";
    }
}

static void require_same_however_divided(const record_list *rows, size_t small_map) {
    const record_list *expected = aggregate(rows, (division){rows->count, 128 * MR_MIB});
    const division others[] = {{rows->count, MR_AGGREGATION_MEMORY},
                               {small_map, MR_AGGREGATION_MEMORY}};
    for (size_t i = 0; i < MR_COUNT(others); i++) {
        const record_list *results = aggregate(rows, others[i]);
        assert_int_equal(results->count, expected->count);
        for (size_t at = 0; at < results->count; at++) {
            const mr_bytes wanted = expected->items[at].value;
            assert_true(mr_bytes_equal(results->items[at].key, expected->items[at].key));
            require_result(results, at / MR_COUNT(KINDS), at % MR_COUNT(KINDS),
                           temp_text("%.*s", (int)wanted.size, wanted.data));
        }
    }
}

static void results_do_not_depend_on_maps_or_memory(void **state) {
    record_list *rows = records_new();
    for (size_t i = 0; i < 30000; i++) {
        const size_t key = random_below(i % 2 ? 20 : 9000);
        records_add(rows, padded(temp_text("%0*zu", (int)(key % 40), key)),
                    padded(random_number(key % 3 == 0)));
    }
    require_same_however_divided(rows, 777);
}

static void a_group_may_outgrow_the_memory(void **state) {
    const mr_bytes key = padded("");
    record_list *rows = records_new();
    for (size_t i = 0; i < 250000; i++) records_add(rows, key, padded(random_number(false)));
    require_same_however_divided(rows, 40000);
}

static void a_bad_number_changes_no_state(void **state) {
    const mr_record rows[] = {{padded("a"), padded("1")}, {padded("b"), padded("1 kg")}};
    record_list *shuffled = records_new();
    mr_aggregation *map = new_aggregation();
    mr_aggregation_start_map(map, temp_arena(MR_AGGREGATION_MEMORY), &shuffled->sink);
    assert_int_equal(add_batch(map, rows, MR_COUNT(rows)), MR_APP_FAILED);
    assert_ok(mr_aggregation_flush(map, &test_error));
    assert_int_equal(shuffled->count, 0);
    mr_aggregation_free(map);
}

static void a_value_that_is_no_state_is_refused(void **state) {
    static const mr_bytes values[] = {
        {NULL, 0}, LITERAL("12"), LITERAL("\0\1x"), LITERAL("\0\x8x")};
    mr_aggregation *reduce = new_aggregation();
    mr_aggregation_start_reduce(reduce, temp_arena(MR_AGGREGATION_MEMORY), temp_folder());
    for (size_t i = 0; i < MR_COUNT(values); i++)
        assert_int_equal(mr_aggregation_merge(reduce, values[i], &test_error), MR_APP_FAILED);
    mr_aggregation_free(reduce);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_kind_gives_its_known_results),   TEST(results_do_not_depend_on_maps_or_memory),
        TEST(a_group_may_outgrow_the_memory),      TEST(a_bad_number_changes_no_state),
        TEST(a_value_that_is_no_state_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
