/* Divides the number that ends each line by DIVISOR, and outputs it after the line's first field.
 * The counter "left" counts the quotients over 9. With -p odd=NAME the lines whose number is odd
 * also go to that named output, and with -p max=yes only each key's largest quotient is kept.
 * Each task that gets a record appends a line to $HERE/notes. */
#include <millrace.h>

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef DIVISOR
#define DIVISOR 2
#endif

static int note_once(mr_task *task, const char *phase) {
    if (task->state) return 0;
    task->state = task;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/notes", getenv("HERE"));
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT, 0600);
    if (fd < 0) return mr_fail(task, "cannot open %s", path);
    dprintf(fd, "divide:%s:%s\n", phase, mr_input_path(task));
    return close(fd);
}

static int64_t last_number(mr_bytes text) {
    int64_t number = 0;
    for (size_t i = 0; i < text.size; i++) {
        bool is_digit = text.data[i] >= '0' && text.data[i] <= '9';
        number = is_digit ? 10 * number + (text.data[i] - '0') : 0;
    }
    return number;
}

static int map(mr_task *task, mr_bytes line) {
    if (note_once(task, "map")) return 1;
    const char *tab = memchr(line.data, '\t', line.size), *odd = mr_param(task, "odd");
    if (!tab) return mr_fail(task, "there is no tab");
    int64_t number = last_number(line), quotient = number / DIVISOR;
    if (odd && number % 2 == 1 && mr_emit_to(task, odd, line, MR_NO_VALUE)) return 1;
    if (quotient > 9 && mr_count(task, "left", 1)) return 1;
    return mr_emit_int(task, (mr_bytes){line.data, (size_t)(tab - line.data)}, quotient);
}

static int keep_largest(mr_task *task, mr_bytes key, mr_values *values) {
    int64_t largest = 0;
    for (mr_bytes value; mr_values_next(values, &value);)
        if (last_number(value) > largest) largest = last_number(value);
    return note_once(task, "reduce") || mr_emit_int(task, key, largest);
}

static int configure(mr_task *task, mr_app *app) {
    static char odd[64];
    if (mr_param(task, "odd")) {
        snprintf(odd, sizeof odd, "%s", mr_param(task, "odd"));
        app->outputs = odd;
    }
    if (mr_param(task, "max")) app->reduce = keep_largest;
    return 0;
}

MR_APP(.name = "divide", .params = "odd,max", .configure = configure, .map = map);
