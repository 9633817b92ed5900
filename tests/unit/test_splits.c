#include "support.h"

#include "plan/splits.h"

static mr_inputs inputs_of(size_t count, uint64_t size) {
    mr_inputs inputs = {temp_memory(count * sizeof(mr_input_file)), count};
    for (size_t i = 0; i < count; i++) {
        mr__input_file__init(&inputs.files[i]);
        inputs.files[i].name = temp_text("file-%zu", i);
        inputs.files[i].size = size;
    }
    return inputs;
}

static void check_cover(const mr_inputs *inputs, mr_split_rules rules) {
    mr_splits splits;
    assert_ok(mr_splits_plan(inputs, rules, &splits, &test_error));
    size_t file = 0;
    uint64_t offset = 0;
    for (size_t i = 0; i < splits.count; i++) {
        mr_split split = mr_split_expand(inputs, &splits.items[i]);
        uint64_t size = 0;
        for (size_t f = 0; f < split.n_files; f++) {
            assert_ptr_equal(split.files[f]->name, inputs->files[file + f].name);
            size += split.files[f]->size;
        }
        assert_int_equal(split.offset, offset);
        if (rules.whole_files || split.n_files > 1) assert_int_equal(split.length, size);
        if (!rules.whole_files || split.n_files > 1) assert_true(split.length <= rules.size);
        offset += split.length;
        if (offset == size) {
            file += split.n_files;
            offset = 0;
        }
        free(split.files);
    }
    assert_int_equal(file, inputs->count);
    free(splits.items);
}

static void splits_cover_every_byte_once_in_order(void **state) {
    for (int round = 0; round < 200; round++) {
        mr_inputs inputs = inputs_of(random_below(60), 0);
        uint64_t size = 1 + random_below((size_t)1 << random_below(34));
        for (size_t i = 0; i < inputs.count; i++)
            inputs.files[i].size = random_below(1 + (8 * size >> random_below(12)));
        check_cover(&inputs, (mr_split_rules){size, round % 2});
    }
}

static void large_files_are_cut_and_small_ones_packed(void **state) {
    static const struct {
        const char *name;
        size_t files, file_size, least, most;
    } rows[] = {
        {"no files", 0, 0, 1, 1},
        {"an empty file", 1, 0, 1, 1},
        {"an exact fit", 1, MR_MIB, 1, 1},
        {"one byte over", 1, MR_MIB + 1, 2, 2},
        {"large files", 3, 10 * MR_MIB, 30, 30},
        {"small files", 10000, 100, 2, 100},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_inputs inputs = inputs_of(rows[i].files, rows[i].file_size);
        mr_splits splits;
        assert_ok(mr_splits_plan(&inputs, (mr_split_rules){MR_MIB}, &splits, &test_error));
        free(splits.items);
        require(splits.count >= rows[i].least && splits.count <= rows[i].most, "%s: %zu splits",
                rows[i].name, splits.count);
    }
}

static void too_many_splits_are_a_usage_error(void **state) {
    mr_inputs inputs = inputs_of(1, MR_MAX_SPLITS + 1);
    mr_splits splits;
    assert_int_equal(mr_splits_plan(&inputs, (mr_split_rules){1}, &splits, &test_error), MR_USAGE);
    free(splits.items);
}

static void the_default_size_gives_each_slot_a_few_splits(void **state) {
    mr_inputs inputs = inputs_of(1, 1000 * MR_MIB);
    for (uint32_t slots = 1; slots <= 64; slots++)
        assert_in_range(inputs.files->size / mr_default_split_size(&inputs, slots, false) / slots,
                        2, 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(splits_cover_every_byte_once_in_order),
        TEST(large_files_are_cut_and_small_ones_packed),
        TEST(too_many_splits_are_a_usage_error),
        TEST(the_default_size_gives_each_slot_a_few_splits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
