/* Prints `path<TAB>record in hex` for each record of the kind INPUT, in input order. */
#include <millrace.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef INPUT
#define INPUT MR_INPUT_LINES
#endif

static int map(mr_task *task, mr_bytes record) {
    char *hex = malloc(2 * record.size + 1);
    if (!hex) return mr_fail(task, "out of memory");
    for (size_t i = 0; i < record.size; i++)
        snprintf(hex + 2 * i, 3, "%02x", (unsigned char)record.data[i]);
    int result = mr_emit(task, mr_str(mr_input_path(task)), (mr_bytes){hex, 2 * record.size});
    free(hex);
    return result;
}

MR_APP(.name = "records", .input = INPUT, .flags = MR_MAP_ONLY, .map = map);
