/* Prints the columns b and a of each row, and its file's header. */
#include <millrace.h>

static int map(mr_task *task, mr_bytes row) {
    static const char *const NAMES[] = {"b", "a"};
    mr_bytes fields[2];
    return mr_fields(task, row, NAMES, fields, 2) || mr_emit(task, fields[0], fields[1]) ||
           mr_emit(task, mr_str("under"), mr_header(task));
}

MR_APP(.name = "columns", .flags = MR_MAP_ONLY, .map = map);
