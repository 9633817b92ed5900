/* What the user asked for. A zero or NULL stands for the default. */
#pragma once

#include "base/error.h"
#include "base/folder.h"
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
    MR_MAX_ROUNDS = 10000,
    MR_DEFAULT_MAX_ROUNDS = 1000
};

struct mr_destination;

/* How a job differs when it stands in for another system's. A zeroed one is millrace's own. */
typedef struct {
    bool inputs_are_files; /* Each input is a path, taken literally. */
    bool whole_files;      /* A map task never reads part of a file. */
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

    const char *state_folder; /* Within DIR, in place of .millrace. */
    /* Nothing but the result is left in DIR, so the job cannot be resumed or replayed. */
    bool keeps_no_state;
    bool hides_progress;    /* No bars are drawn on a terminal. */
    bool workers_bring_app; /* The job names no code, and each worker runs its own. */
    /* If set, the job is planned as for an app of this name that has only a map and a reduce. */
    const char *plain_app_name;
    /* If set, commits the result's parts, which are staged and in order, in place of the publisher.
     */
    mr_status (*commit_result)(const struct mr_destination *to, mr_staged_file *const *parts,
                               size_t count, mr_error *err);
    /* If set, an attempt that takes longer gets a rival, and nothing else ends or doubles one. */
    uint64_t reissue_ms;
    uint64_t reduce_attempts; /* If set, the settings' `attempts` are only for maps. */
} mr_dialect;

/* One --map. */
typedef struct {
    const char *command;
    /* How many of the step's INPUT arguments come before its first. An earlier step's output is not
     * counted, and goes to the first mapper. */
    size_t inputs_before;
} mr_mapper_setting;

/* What the user asked of one step. */
typedef struct {
    const char *name;    /* By which later steps may read it. */
    bool reads_previous; /* The output of the step before is its first input. */
    mr_strings inputs;   /* The INPUT arguments. */
    const char *app;     /* A built-in's name, or the path of a .c or .so file. */
    const char *combine, *reduce, *fold;
    struct {
        mr_mapper_setting *items;
        size_t count;
    } mappers;
    uint64_t group_by;
    const char *sort_by;
    bool ok_statuses[256];
    Mr__MapperRule mapper_rule;
    mr_strings named_outputs;
    mr_format_spec format;
    mr_strings params;
    mr_optional reducers;
    uint64_t split_size;
    bool sorted;
    bool packs_files; /* Small files share a run of the mapper. */
    uint64_t repeat;
    const char *until;
    mr_strings passed; /* Counters that become parameters. */
} mr_step_settings;

/* What the user asked of a whole job. */
typedef struct {
    mr_step_settings *steps; /* At least one. */
    size_t step_count;

    mr_strings files; /* Side files: part of the code, as far as resuming goes. */
    mr_codec compress;
    Mr__Framing output_format;
    const char *partition_by;
    uint64_t part_records, part_size;
    mr_dialect dialect;
    const char *output; /* NULL for standard output. */
    const char *scratch;
    const char *name;
    const char *listen;      /* Where workers come. Without `on` or `launch`, others start them. */
    const char *secret_file; /* Goes with a TCP address. */
    const char *shuffle;     /* "network" or "shared". */
    const char *on;          /* What starts the workers: "slurm", "ssh:HOST,..." and so on. */
    const char *launch, *hosts; /* Or a command that does, and where. */
    mr_strings sbatch;          /* Options for the batch jobs that "slurm" submits. */
    uint64_t slots, memory, attempts, task_timeout_ms, skip_bad_records;
    bool incremental, dry_run; /* The first implies `resume`. */
    bool keeps_steps;          /* Keep what spares earlier code a rerun when later code changes. */
    bool sequential, overwrite, resume, no_sync, no_backups, skip_bad_files;

    bool quiet, verbose, ui;
    uint64_t ui_port;
    uint64_t status_fd; /* Gets each status as a line of JSON, for the program that started this. */

    const char *resume_command; /* What to type to go on with this job. */
} mr_settings;

/* How often a task of this phase is tried. */
static inline uint64_t mr_attempts_of(const mr_settings *settings, mr_phase phase) {
    const uint64_t own = phase == MR_REDUCE ? settings->dialect.reduce_attempts : 0;
    return own ? own : settings->attempts;
}

/* Whether the step is made of commands, and so has no app. */
static inline bool mr_step_has_commands(const mr_step_settings *step) {
    return step->mappers.count > 0 || step->combine || step->reduce || step->fold ||
           step->group_by || step->sort_by;
}

/* The most times that a step runs, each time on its own last output. */
static inline uint32_t mr_step_most_turns(const mr_step_settings *step) {
    if (step->repeat) return (uint32_t)step->repeat;
    return step->until ? MR_DEFAULT_MAX_ROUNDS : 1;
}

/* An INPUT argument that starts so names an earlier step, unless it names a file. */
#define MR_STEP_PREFIX "step:"

/* Whether an INPUT argument names a step, by what follows that prefix. */
bool mr_names_a_step(const char *argument);
/* Whether a step's name would be taken for its number. */
bool mr_is_step_number(const char *name);
/* The index of the step with this name or number, or the count of steps if there is none. */
size_t mr_find_step(const mr_settings *settings, const char *name);
