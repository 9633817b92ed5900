/* Counts words, and asks the test what to do at each cue: in map a word that starts with "map",
 * and in reduce a key that starts with "reduce". With `-p cue=tasks`, the start of each task is a
 * cue too. The other half is support/cues.py. INPUT is the kind of record. */
#include "common.h"
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#ifndef INPUT
#define INPUT MR_INPUT_LINES
#endif

static int obey(mr_task *task, const char *order) {
    unsigned nap_ms;
    if (strcmp(order, "exit") == 0) exit(1);
    if (sscanf(order, "go %u", &nap_ms) == 1) return usleep(nap_ms * 1000);
    return mr_fail(task, "told to %s", order);
}

static int cue(mr_task *task, mr_bytes name) {
    struct sockaddr_un address = {AF_UNIX, "cues.sock"};
    int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        return mr_fail(task, "cue: %s", strerror(errno));
    dprintf(fd, "%.*s %d %d", (int)name.size, name.data, (int)getpid(), (int)getppid());
    char order[32] = "";
    while (read(fd, order, sizeof order - 1) < 0 && errno == EINTR) continue;
    close(fd);
    return obey(task, order);
}

static int cue_task(mr_task *task, const char *phase) {
    if (task->state) return 0;
    task->state = task;
    return param_is(task, "cue", "tasks") ? cue(task, mr_str(phase)) : 0;
}

static int cue_word(mr_task *task, mr_bytes word, const char *phase) {
    bool is_cue = word.size >= strlen(phase) && memcmp(word.data, phase, strlen(phase)) == 0;
    return is_cue ? cue(task, word) : 0;
}

static int map(mr_task *task, mr_bytes text) {
    if (cue_task(task, "map")) return 1;
    for (size_t start = 0, end = 0; start < text.size; start = ++end) {
        while (end < text.size && (unsigned char)text.data[end] > ' ') end++;
        mr_bytes word = {text.data + start, end - start};
        if (word.size == 0) continue;
        if (mr_count(task, "words", 1) || mr_emit(task, word, MR_NO_VALUE)) return 1;
        if (cue_word(task, word, "map")) return 1;
    }
    return 0;
}

static int reduce(mr_task *task, mr_bytes key, mr_values *values) {
    return cue_task(task, "reduce") || mr_count(task, "keys", 1) ||
           emit_value_count(task, key, values) || cue_word(task, key, "reduce");
}

MR_APP(.name = "cued", .input = INPUT, .map = map, .reduce = reduce);
