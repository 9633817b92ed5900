/* Each of three stages puts its -p mark, and the first its input's number, before every line. */
#include <millrace.h>

static int number(mr_task *task, mr_bytes line) {
    const char digit = (char)('0' + mr_input_number(task));
    return mr_emit(task, (mr_bytes){&digit, 1}, line);
}

static int mark(mr_task *task, mr_bytes line) {
    return mr_emit(task, mr_str(mr_param(task, "mark")), line);
}

static const mr_app third = MR_STAGE(.map = mark, .flags = MR_MAP_ONLY);
static const mr_app second = MR_STAGE(.map = mark, .flags = MR_ONE_PARTITION, .then = &third);

MR_APP(.params = "mark", .inputs = 2, .flags = MR_SORTED, .map = number, .then = &second);
