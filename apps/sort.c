/* sort: the lines in byte order, as `LC_ALL=C sort` prints them. The shuffle does all the work. */
#include <millrace.h>

static int map(mr_task *task, mr_bytes line) {
    return mr_emit(task, line, MR_NO_VALUE);
}

MR_APP(.name = "sort", .input = MR_INPUT_RAW_LINES, .flags = MR_SORTED | MR_KEEPS_FORMAT,
       .params = "", .map = map);
