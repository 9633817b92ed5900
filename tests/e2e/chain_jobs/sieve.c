/* The first stage sets aside the lines that start with '#' in "comments", and the second the lines
 * that start with '!' in "alarms". */
#include <millrace.h>

static int sift(mr_task *task, mr_bytes line, char mark, const char *output) {
    if (line.size > 0 && *line.data == mark) return mr_emit_to(task, output, line, MR_NO_VALUE);
    return mr_emit(task, line, MR_NO_VALUE);
}

static int sift_comments(mr_task *task, mr_bytes line) {
    return sift(task, line, '#', "comments");
}

static int sift_alarms(mr_task *task, mr_bytes line) {
    return sift(task, line, '!', "alarms");
}

static const mr_app second = MR_STAGE(.outputs = "alarms", .map = sift_alarms);

MR_APP(.name = "sieve", .outputs = "comments", .map = sift_comments, .then = &second);
