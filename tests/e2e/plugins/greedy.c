/* Asks for `-p fields=N` fields at once. With STAGES, it has that many stages. */
#include "common.h"

#ifndef STAGES
#define STAGES 1
#endif

static int map(mr_task *task, mr_bytes line) {
    const char *names[100];
    mr_bytes fields[100];
    for (size_t i = 0; i < 100; i++) names[i] = "1";
    return mr_fields(task, line, names, fields, (size_t)param_int(task, "fields", 1)) ||
           mr_emit(task, line, MR_NO_VALUE);
}

static int configure(mr_task *task, mr_app *app) {
    static mr_app later[STAGES];
    (void)task;
    for (int i = 1; i < STAGES; i++)
        later[i] = (mr_app)MR_STAGE(.map = map, .then = i + 1 < STAGES ? &later[i + 1] : NULL);
    app->then = STAGES > 1 ? &later[1] : NULL;
    return 0;
}

MR_APP(.name = "greedy", .map = map, .configure = configure);
