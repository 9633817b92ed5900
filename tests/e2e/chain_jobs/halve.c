/* Halves numbers, in a stage that runs until all are 0. It fails at 5 if the file -p trap exists.
 */
#include <millrace.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int copy(mr_task *task, mr_bytes line) {
    return mr_emit(task, line, MR_NO_VALUE);
}

static int halve(mr_task *task, mr_bytes line) {
    char text[32];
    snprintf(text, sizeof text, "%.*s", (int)line.size, line.data);
    if (strcmp(text, "5") == 0 && access(mr_param(task, "trap"), F_OK) == 0)
        return mr_fail(task, "trapped");
    const long half = strtol(text, NULL, 10) / 2;
    snprintf(text, sizeof text, "%ld", half);
    return mr_count(task, "left", half > 0) || copy(task, mr_str(text));
}

static const mr_app last = MR_STAGE(.map = copy);
static const mr_app halving = MR_STAGE(.map = halve, .until = "left", .then = &last);

MR_APP(.name = "halve", .map = copy, .then = &halving);
