/* Prints each word in input order, taking `capacity` (up to 64) at a time. */
#include "common.h"

static int map(mr_task *task, mr_bytes text) {
    size_t capacity = (size_t)param_int(task, "capacity", 64), count;
    mr_bytes words[64];
    while ((count = mr_split_words(task, &text, words, capacity)) > 0) {
        if (count > capacity) return mr_fail(task, "more words than were asked for");
        for (size_t i = 0; i < count; i++)
            if (mr_emit(task, words[i], MR_NO_VALUE)) return 1;
    }
    return 0;
}

MR_APP(.name = "words", .input = MR_INPUT_CHUNKS, .flags = MR_MAP_ONLY, .map = map);
