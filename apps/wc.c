/* wc: how often each word occurs. A word is a longest run of Unicode letters, case kept. */
#include <millrace.h>

enum { BATCH = 256 };

static int map(mr_task *task, mr_bytes text) {
    mr_bytes words[BATCH];
    for (size_t count; (count = mr_split_words(task, &text, words, BATCH)) > 0;)
        for (size_t i = 0; i < count; i++) mr_emit_int(task, words[i], 1);
    return 0;
}

MR_APP(.name = "wc", .input = MR_INPUT_CHUNKS, .params = "", .map = map, .fold = MR_FOLD_SUM);
