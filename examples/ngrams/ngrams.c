/* Counts each run of n words within a line: `word word<TAB>count`. -p n=N is 2 by default. */
#include <millrace.h>

#include <stdlib.h>

static long n;

static int setup(mr_task *task) {
    const char *text = mr_param(task, "n");
    char *end;
    n = strtol(text ? text : "2", &end, 10);
    return n > 0 && !*end ? 0 : mr_fail(task, "n must be a number of words, such as 3");
}

/* Copies the words with one space after each, so that an n-gram is a slice of the copy. */
static int map(mr_task *task, mr_bytes line) {
    char *copy = malloc(line.size + 1);
    if (!copy) return mr_fail(task, "out of memory");
    size_t start = 0, end = 0;
    long words = 0;
    for (mr_bytes word; mr_split_words(task, &line, &word, 1);) {
        memcpy(copy + end, word.data, word.size);
        end += word.size;
        copy[end++] = ' ';
        if (++words < n) continue;
        mr_emit_int(task, (mr_bytes){copy + start, end - start - 1}, 1);
        while (copy[start] != ' ') start++;
        start++;
    }
    free(copy);
    return 0;
}

MR_APP(.name = "ngrams", .params = "n", .fold = MR_FOLD_SUM, .setup = setup, .map = map);
