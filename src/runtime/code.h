/* A step's code before any of it runs: what the user named, made ready for mr_runtime_open.
 *
 * Its digests cover the app, its commands, the files that those name, its parameters and its side
 * files. What else it reads is found by observing its tasks: see observe/observer.h.
 *
 * Call order: prepare; declare_outputs once the runtime has described the code; free when the job
 * is no longer used. */
#pragma once

#include "base/memory.h"
#include "base/number_set.h"
#include "runtime/command/commands.h"

/* With no app and no command, each line is passed on as its key and value. */
typedef struct {
    const char *app;             /* A built-in's name, a .c, .so or .pystep file, or NULL. */
    const char *compiled;        /* If set, what an earlier mr_code compiled of this app. */
    mr_command_options commands; /* They count only if there is no app. */
    bool is_workers_own;         /* Each worker brings the app, so there is nothing to prepare. */

    /* Another system's commands, which are copied and stand in front of the app if there is one. */
    const mr_commands *given_commands;
    /* If set, is given an empty folder to fill, in which those commands then run. */
    mr_status (*unpack)(void *owner, const char *folder, mr_error *err);
    void *owner;

    const char *folder; /* For what is compiled or unpacked. It is made if it is needed. */
    const uint64_t *earlier_digest; /* As for mr_compile_job. */
    const mr_strings *side_files;   /* As --file names them, or NULL. */
    /* Hashes of the names of files that tasks have written, or NULL. They are no code. */
    const mr_number_set *written;
    bool runs_elsewhere; /* Tasks run on machines that may have programs that this lacks. */
} mr_code_options;

typedef struct {
    uint64_t digests[2];      /* By phase. */
    uint64_t reduce_digest;   /* Of what only the app's reduce runs, if that is known; else 0. */
    uint64_t *mapper_digests; /* If there are several: the map's digest, were each the only one. */
    mr_strings files;         /* The paths that were looked at, as the user gave them. */
    mr_strings contents;      /* What a worker needs: the app, and the regular files in those. */

    char *compiled;        /* The path of what was compiled from the app's source, or NULL. */
    char *summary;         /* As in "the built-in wc" or "the text of the commands". */
    bool runs_when_opened; /* Opening its runtime runs the user's code, which may crash. */
    mr_commands *commands; /* Owned for the job, which borrows it. */
} mr_code;

/* Refuses an app that is neither a built-in nor a readable file. Accepts NULL. */
mr_status mr_code_check_app(const char *app, mr_error *err);

/* Compiles or unpacks the code, names it in the job, and digests it. The job must have its working
 * folder, format, parameters and stage, and then borrows from *out and the app's name. Free *out
 * even on failure. */
mr_status mr_code_prepare(const mr_code_options *options, mr_job *job, mr_code *out, mr_error *err);

/* Has a stored job run its code as that is now, since it may have been mended. `source` is what the
 * job compiled, or empty; it is compiled again in `folder`. Free *out even on failure. */
mr_status mr_code_refresh(mr_job *job, const char *source, const char *folder, mr_code *out,
                          mr_error *err);

/* Gives the job its named outputs: those that --named-output `declared`, or else the app's own. It
 * refuses bad names, and code that mentions others. The job borrows the names. */
mr_status mr_code_declare_outputs(mr_job *job, const mr_app_info *app, const mr_strings *declared,
                                  mr_error *err);

/* Has a job that names no app run the plugin at `path`, which the job borrows. */
void mr_code_supply_app(mr_job *job, const char *path);
/* What messages call the job's app while it is being loaded. */
const char *mr_code_app_name(const mr_job *job);
/* Whether the user's code may print to the standard streams of the process that runs the task. */
bool mr_code_prints_in_process(const mr_job *job);

/* Accepts a zeroed one. */
void mr_code_free(mr_code *code);
