/* Counts equal lines, from records of the kind INPUT. It goes wrong in map on a line that starts
 * with "bad-map", and in reduce on a key that starts with "bad-reduce". `how` says in what way.
 * By then it has emitted and counted for that line or key, unless `when` is "first".
 * With `errno` it first meets that error. It adds a byte to the file `tally` for each line. */
#include "common.h"
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

static int check(mr_task *task, mr_bytes text, const char *bad) {
    if (text.size < strlen(bad) || memcmp(text.data, bad, strlen(bad)) != 0) return 0;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    errno = (int)param_int(task, "errno", 0);
    if (param_is(task, "how", "kill")) raise(SIGKILL);
    if (param_is(task, "how", "return")) return 1;
    if (param_is(task, "how", "exit")) exit(3);
    if (param_is(task, "how", "abort")) abort();
    if (param_is(task, "how", "segv")) {
        signal(SIGSEGV, SIG_DFL); /* Or a sanitizer would report it. */
        raise(SIGSEGV);
    }
    return mr_fail(task, "cannot digest this");
}

static int map_line(mr_task *task, mr_bytes line) {
    FILE *tally = mr_param(task, "tally") ? fopen(mr_param(task, "tally"), "a") : NULL;
    if (tally) {
        fputc('.', tally);
        fclose(tally);
    }
    if (param_is(task, "when", "first") && check(task, line, "bad-map")) return 1;
    return mr_count(task, "lines", 1) || mr_emit(task, line, MR_NO_VALUE) ||
           check(task, line, "bad-map");
}

static int map(mr_task *task, mr_bytes text) {
    for (size_t start = 0, end = 0; start < text.size; start = ++end) {
        while (end < text.size && text.data[end] != '\n') end++;
        if (map_line(task, (mr_bytes){text.data + start, end - start})) return 1;
    }
    return 0;
}

static int reduce(mr_task *task, mr_bytes key, mr_values *values) {
    return mr_count(task, "keys", 1) || emit_value_count(task, key, values) ||
           check(task, key, "bad-reduce");
}

MR_APP(.name = "picky", .input = INPUT, .map = map, .reduce = reduce);
