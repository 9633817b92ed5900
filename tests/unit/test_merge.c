#include "support.h"

#include "shuffle/merge.h"

enum { MAX_INPUTS = 40, MAX_BATCH = 5, MAX_KEY_SIZE = 12 };

/* Lends batches of random sizes, and overwrites each one's keys with the next's. */
typedef struct {
    mr_iter iter;
    const record_list *records;
    size_t position;
    bool fails_at_end;
    int closings;
    mr_record batch[MAX_BATCH];
    char keys[MAX_BATCH][MAX_KEY_SIZE];
} fake_input;

static mr_status next_batch(mr_iter *iter, mr_batch *out, mr_error *err) {
    fake_input *input = (fake_input *)iter;
    size_t left = input->records->count - input->position, wanted = 1 + random_below(MAX_BATCH);
    if (left == 0 && input->fails_at_end) return mr_error_set(err, MR_FAILED, "broken");
    *out = (mr_batch){input->batch, MR_MIN(left, wanted)};
    for (size_t i = 0; i < out->count; i++) {
        mr_record record = input->records->items[input->position++];
        record.key.data = memcpy(input->keys[i], record.key.data, record.key.size);
        input->batch[i] = record;
    }
    return MR_OK;
}

static void count_closing(mr_iter *iter) {
    ((fake_input *)iter)->closings++;
}

/* Adds the inputs' records to `all`. */
static mr_iter *open_merge(fake_input *inputs, size_t count, record_list *all) {
    mr_iter *iters[MAX_INPUTS];
    for (size_t i = 0; i < count; i++) {
        record_list *records = records_new();
        records_add_random(records, random_below(4) ? random_below(100) : 0, MAX_KEY_SIZE);
        /* Its prefix equals that of an input that has ended. */
        if (random_below(2))
            records_add(records, mr_str("\xff\xff\xff\xff\xff\xff\xff\xff"), random_bytes(4));
        records_sort(records);
        records_put(records, &all->sink);
        inputs[i] = (fake_input){{next_batch, count_closing}, records};
        iters[i] = &inputs[i].iter;
    }
    return mr_merge_open(iters, count);
}

static void any_number_of_inputs_merge_with_ties_to_the_first(void **state) {
    for (size_t count = 0; count <= MAX_INPUTS; count++) {
        fake_input inputs[MAX_INPUTS];
        record_list *all = records_new(), *merged = records_read(open_merge(inputs, count, all));
        records_sort(all);
        require(records_equal(merged, all), "%zu inputs", count);
    }
}

static void a_failing_input_fails_the_merge_and_all_are_closed(void **state) {
    fake_input inputs[7];
    for (size_t failing = 0; failing < MR_COUNT(inputs); failing++) {
        mr_iter *merge = open_merge(inputs, MR_COUNT(inputs), records_new());
        inputs[failing].fails_at_end = true;
        assert_int_equal(mr_iter_drain(merge, &records_new()->sink, &test_error), MR_FAILED);
        mr_iter_close(merge);
        for (size_t i = 0; i < MR_COUNT(inputs); i++) assert_int_equal(inputs[i].closings, 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(any_number_of_inputs_merge_with_ties_to_the_first),
        TEST(a_failing_input_fails_the_merge_and_all_are_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
