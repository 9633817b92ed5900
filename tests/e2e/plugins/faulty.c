/* Counts equal lines, but goes wrong in map on the line "bad-map", and in reduce on the key
 * "bad-reduce". `how` says in what way, and `times` on how many tries. Each try adds a byte to
 * the file `tries`, if that is given. */
#include "common.h"
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static int64_t count_try(mr_task *task) {
    const char *path = mr_param(task, "tries");
    if (!path) return 1;
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    off_t tries = write(fd, ".", 1) == 1 ? lseek(fd, 0, SEEK_CUR) : 0;
    close(fd);
    return tries;
}

static int go_wrong(mr_task *task) {
    if (count_try(task) > param_int(task, "times", INT64_MAX)) return 0;
    if (param_is(task, "how", "kill")) raise(SIGKILL);
    if (param_is(task, "how", "exit")) _exit(0);
    if (param_is(task, "how", "abort")) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        abort();
    }
    if (param_is(task, "how", "return")) return 1;
    int result = mr_fail(task, "gave up after %d %s", 3, "sighs");
    return param_is(task, "how", "ignore") ? 0 : result;
}

static int map(mr_task *task, mr_bytes line) {
    if (mr_count(task, "lines", 1) || mr_emit(task, line, MR_NO_VALUE)) return 1;
    return equals(line, "bad-map") ? go_wrong(task) : 0;
}

static int reduce(mr_task *task, mr_bytes key, mr_values *values) {
    if (mr_count(task, "keys", 1) || emit_value_count(task, key, values)) return 1;
    return equals(key, "bad-reduce") ? go_wrong(task) : 0;
}

MR_APP(.name = "faulty", .map = map, .reduce = reduce);
