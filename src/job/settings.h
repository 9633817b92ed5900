/* What the user asked for. A zero or NULL stands for the default. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "job/job.h"

/* For a count whose zero means something. */
typedef struct {
    bool given;
    uint64_t value;
} mr_optional;

enum {
    MR_DEFAULT_ATTEMPTS = 4,
    MR_MAX_ATTEMPTS = 1000000,
    MR_MAX_SKIPPED = 100000,
    MR_MIN_MEMORY = 32 * MR_MIB,
    MR_MAX_STEPS = 100,
    MR_MAX_ROUNDS = 10000
};

/* How a job differs when it stands in for another system's. A zeroed one is millrace's own. */
typedef struct {
    bool inputs_are_files; /* Each input is a path, taken literally. */
    bool lone_files;       /* A map task never spans files. */
    uint64_t lines_per_split;
    bool keeps_any_bytes; /* Do not second-guess a file's name by its content. */
    bool omits_empty_parts;
    Mr__Partitioning partitioning;
    const char *separator; /* Between key and value in a part. */
    mr_key_fields *partition_fields, *order;
    mr_commands *commands; /* Used as they are, in place of the settings' own. */
    /* If set, is given an empty folder to fill, in which the commands then run. */
    mr_status (*unpack)(void *owner, const char *folder, mr_error *err);
    void *owner;
    /* If set, an attempt that takes longer gets a rival, and nothing else ends or doubles one. */
    uint64_t reissue_ms;
} mr_dialect;

/* One --map. */
typedef struct {
    const char *command;
    /* How many of the step's INPUT arguments come before its first. An earlier step's output is not
     * counted, and goes to the first mapper. */
    size_t inputs_before;
} mr_mapper_setting;

/* For one step of a job. */
typedef struct mr_settings {
    /* A built-in's name, or the path of a .c or .so file. NULL for commands alone, and in the lab.
     */
    const char *app;
    const char *map, *combine, *reduce, *fold;
    struct {
        mr_mapper_setting *items; /* The first is `map`. */
        size_t count;
        size_t inputs; /* That they share out. */
    } mappers;
    uint64_t group_by;
    const char *sort_by;
    bool ok_statuses[256];
    mr_strings named_outputs;
    mr_format_spec format;
    mr_strings inputs;
    mr_strings params;
    mr_optional reducers;
    uint64_t split_size;
    bool sorted;
    uint64_t repeat;
    const char *until;
    mr_strings passed;              /* Counters that become parameters. */
    const struct mr_settings *next; /* The step that reads this one, or NULL. */

    /* From here on, they are the same in every step. */
    mr_strings files; /* Side files: part of the code, as far as resuming goes. */
    mr_codec compress;
    mr_dialect dialect;
    const char *output; /* NULL for standard output. */
    const char *scratch;
    const char *name;
    const char *listen;      /* Where workers come. Without `on` or `launch`, others start them. */
    const char *secret_file; /* Goes with a TCP address. */
    const char *shuffle;     /* "network" or "shared". */
    const char *on;          /* What starts the workers: "slurm", "ssh:HOST,..." and so on. */
    const char *launch, *hosts; /* Or a command that does, and where. */
    uint64_t slots, memory, attempts, task_timeout_ms, skip_bad_records;
    bool incremental, dry_run; /* The first implies `resume`. */
    bool sequential, overwrite, resume, no_sync, no_backups, skip_bad_files;

    bool quiet, verbose, ui;
    uint64_t ui_port;

    const char *resume_command; /* What to type to go on with this job. */
    /* The name of one of the MIT lab's programs, whose rules then apply: see docs/lab.md. */
    const char *lab_program;
} mr_settings;

/* The settings of a step that was given nothing of its own. */
static inline mr_settings mr_settings_of_whole_job(const mr_settings *step) {
    mr_settings whole = *step;
    memset(&whole, 0, offsetof(mr_settings, files));
    return whole;
}

static inline bool mr_settings_have_commands(const mr_settings *settings) {
    return settings->map || settings->combine || settings->reduce || settings->fold ||
           settings->group_by || settings->sort_by;
}
