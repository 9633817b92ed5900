#include "cli/worker.h"

#include "base/folder.h"
#include "base/log.h"
#include "rpc/tcp.h"
#include "worker/launched.h"
#include "worker/worker.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

mr_status mr_check_address(const char *address, const char *secret_file, mr_error *err) {
    if (!mr_is_tcp(address))
        return secret_file ? mr_error_set(err, MR_USAGE, "a Unix socket needs no --secret-file")
                           : MR_OK;
    mr_endpoint endpoint;
    MR_TRY(mr_endpoint_parse(address, &endpoint, err));
    if (!*endpoint.port)
        return mr_error_set(err, MR_USAGE, "the address %s is not HOST:PORT or unix:PATH", address);
    if (secret_file) return MR_OK;
    return mr_error_set(err, MR_USAGE,
                        "TCP needs --secret-file FILE, the same on every machine; `millrace secret "
                        "FILE` makes one");
}

static mr_status make_absolute(const char *path, char **out, mr_error *err) {
    char *here = *path == '/' ? mr_strdup("") : getcwd(NULL, 0);
    if (!here) return mr_error_errno(err, "find the current folder");
    *out = mr_path_without_dots(here, path);
    free(here);
    return MR_OK;
}

/* The caller frees the secret, the scratch and the near paths, even on failure. */
static mr_status describe_worker(const mr_arguments *arguments, mr_worker_options *out,
                                 mr_error *err) {
    const mr_settings *settings = &arguments->settings;
    MR_TRY(mr_one_operand(arguments, "ADDRESS, the coordinator's", err));
    out->address = arguments->operands.items[0];
    out->attached = arguments->attached;
    out->is_batch_job = arguments->is_batch_job;
    out->advertise = arguments->advertise;
    bool is_launched = arguments->attached && settings->secret_file;
    if (!arguments->attached || is_launched) {
        uint64_t given_ms = arguments->patience_ms;
        out->join_patience_ms = given_ms ? given_ms : MR_JOIN_PATIENCE_MS;
        out->rejoin_patience_ms = given_ms ? given_ms : MR_REJOIN_PATIENCE_MS;
    }
    if (!is_launched) MR_TRY(mr_check_address(out->address, settings->secret_file, err));
    if (out->advertise) MR_TRY(mr_endpoint_parse(out->advertise, &(mr_endpoint){0}, err));
    MR_TRY(mr_budget_plan(settings->slots, settings->memory, 0, 0, &out->budget, err));
    if (settings->secret_file &&
        mr_secret_from_file(settings->secret_file, &out->secret, err) != MR_OK)
        return is_launched ? mr_error_set(err, MR_FAILED,
                                          "no secret came: the launcher must pass its standard "
                                          "input on to the worker")
                           : err->code;
    for (size_t i = 0; i < arguments->near.count; i++) {
        char *path;
        MR_TRY(make_absolute(arguments->near.items[i], &path, err));
        MR_PUSH(out->near.items, out->near.count, path);
    }
    if (!settings->scratch) return MR_OK;
    MR_TRY(mr_make_folder(settings->scratch, err));
    return make_absolute(settings->scratch, &out->scratch, err);
}

static mr_status run_launched_worker(mr_worker_options options, mr_error *err) {
    char *address;
    mr_log("%s", mr_worker_greeting());
    MR_TRY(mr_choose_coordinator_address(options.address, options.secret, &address, err));
    options.address = address;
    mr_status status = mr_worker_run(&options, err);
    free(address);
    return status == MR_STOPPED ? MR_OK : status; /* Or srun would report it as an error. */
}

mr_status mr_cli_worker(mr_arguments *arguments, mr_error *err) {
    prctl(PR_SET_NAME, "millrace"); /* Not "exe", if it was started as /proc/self/exe. */
    mr_worker_options options = {0};
    mr_status status = describe_worker(arguments, &options, err);
    if (status == MR_OK) {
        status = options.attached && options.secret ? run_launched_worker(options, err)
                                                    : mr_worker_run(&options, err);
        if (options.attached && !options.secret)
            status = MR_OK; /* Its coordinator shares the terminal. */
    }
    mr_secret_free(options.secret);
    mr_strings_free(options.near.items, options.near.count);
    free(options.scratch);
    return status;
}
