#include "compat/lab.h"

#include "base/helper.h"
#include "compat/partitioners.h"
#include "output/publisher.h"
#include "runtime/code.h"
#include "runtime/inspect.h"
#include "session/session.h"
#include "worker/worker.h"

#include <stdlib.h>
#include <unistd.h>

enum { LAB_PARTITIONS = 10, LAB_REISSUE_MS = 10000 };

static char *socket_address(void) {
    const char *path = getenv("MR_SOCKET");
    return path && *path ? mr_sprintf("unix:%s", path)
                         : mr_sprintf("unix:/var/tmp/5840-mr-%u", getuid());
}

/* The lab has no _SUCCESS: its parts are final when its coordinator exits. */
static mr_status commit_result(const mr_destination *to, mr_staged_file *const *parts, size_t count,
                               mr_error *err) {
    mr_status status = MR_OK;
    for (size_t i = 0; i < count && status == MR_OK; i++) {
        mr_staged_file part = *parts[i], *list = &part;
        part.name = mr_sprintf("mr-out-%zu", i);
        status = mr_publisher_commit_bare(to, (mr_staged_files){.items = &list, .count = 1}, err);
        free(part.name);
    }
    return status;
}

static mr_step_settings lab_step(char **files, int count, uint64_t partitions) {
    return (mr_step_settings){.inputs = {files, (size_t)count},
                              .reducers = {.given = true, .value = partitions}};
}

/* Each program has a state folder of its own, so they can run side by side. */
static mr_settings lab_settings(const char *state_folder, mr_step_settings *step) {
    return (mr_settings){.steps = step,
                         .step_count = 1,
                         .output = ".",
                         .dialect = {.whole_files = true,
                                     .lone_files = true,
                                     .keeps_any_bytes = true,
                                     .partitioning = MR_BY_FNV,
                                     .separator = " ",
                                     .state_folder = state_folder,
                                     .keeps_no_state = true,
                                     .hides_progress = true,
                                     .workers_bring_app = !step->app,
                                     .plain_app_name = state_folder + strlen("."),
                                     .commit_result = commit_result,
                                     .reissue_ms = LAB_REISSUE_MS}};
}

static bool asks_for_help(int argc, char **argv) {
    return argc > 1 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0);
}

mr_status mr_lab_coordinator(int argc, char **argv, mr_error *err) {
    if (argc < 2 || asks_for_help(argc, argv))
        return mr_error_set(err, MR_USAGE, "usage: mrcoordinator FILE...");
    mr_step_settings step = lab_step(argv + 1, argc - 1, LAB_PARTITIONS);
    mr_settings settings = lab_settings(".mrcoordinator", &step);
    char *address = socket_address();
    settings.listen = address;
    mr_status status = mr_run_job(&settings, err);
    free(address);
    return status;
}

mr_status mr_lab_sequential(int argc, char **argv, mr_error *err) {
    if (argc < 3) return mr_error_set(err, MR_USAGE, "usage: mrsequential APP.so FILE...");
    mr_step_settings step = lab_step(argv + 2, argc - 2, 1);
    step.app = argv[1];
    mr_settings settings = lab_settings(".mrsequential", &step);
    settings.sequential = true;
    settings.attempts = 1;
    return mr_run_job(&settings, err);
}

static mr_status inspect_plugin(void *path, mr_buffer *out, mr_error *err) {
    mr_job job = MR__JOB__INIT;
    mr_code_supply_app(&job, path);
    return mr_inspect_app(&job, out, err);
}

/* Attempts are unlimited, so a plugin that cannot be loaded would otherwise fail for ever. */
static mr_status check_plugin(char *path, mr_error *err) {
    mr_buffer unused = {0};
    mr_status status = mr_helper_run(inspect_plugin, path, &unused, err);
    mr_buffer_free(&unused);
    return status == MR_OK ? MR_OK : mr_wrap(err, "%s", path);
}

mr_status mr_lab_worker(int argc, char **argv, mr_error *err) {
    if (argc != 2 || asks_for_help(argc, argv))
        return mr_error_set(err, MR_USAGE, "usage: mrworker APP.so");
    char *plugin = realpath(argv[1], NULL);
    if (!plugin) return mr_error_errno(err, "cannot read the app %s", argv[1]);
    char *address = socket_address();
    mr_worker_options options = {address, .plugin = plugin,
                                 .join_patience_ms = MR_JOIN_PATIENCE_MS};
    mr_status status = check_plugin(plugin, err);
    if (status == MR_OK) status = mr_budget_plan(1, 0, 0, 0, &options.budget, err);
    if (status == MR_OK) status = mr_worker_run(&options, err);
    free(address);
    free(plugin);
    return status;
}
