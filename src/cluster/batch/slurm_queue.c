#include "cluster/batch/slurm_queue.h"

#include "base/child.h"
#include "base/process.h"
#include "base/units.h"
#include "base/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ADD(words, ...) MR_PUSH((words)->items, (words)->count, mr_sprintf(__VA_ARGS__))

enum { LONGEST_COMMAND_MS = 180000 }; /* sbatch itself tries a busy controller for two minutes. */

static const char BLANKS[] = " \t\n\v\f\r";
static const char ONE_NODE[] = "each worker is a job of one node; give --hosts N for N of them";
static const char OWN_SCRIPT[] = "millrace writes the script, and follows the job itself";

static const struct {
    const char *name, *letter, *why;
} REFUSED[] = {
    {"--nodes", "-N", ONE_NODE},
    {"--array", "-a", ONE_NODE},
    {":", NULL, ONE_NODE},
    {"--wrap", NULL, OWN_SCRIPT},
    {"--wait", "-W", OWN_SCRIPT},
    {"--quiet", "-Q", OWN_SCRIPT},
    {"--test-only", NULL, OWN_SCRIPT},
    {"--clusters", "-M", "set SLURM_CLUSTERS, which squeue and scancel read too"},
};

/* How the variables start that would hide a job from squeue or scancel, or act as a refused
 * option. */
static const char *const HIDDEN[] = {"SQUEUE_", "SCANCEL_", "SBATCH_WAIT=", "SBATCH_ARRAY_INX="};

static bool starts_with(const char *text, const char *start) {
    return mr_bytes_start_with(mr_str(text), mr_str(start));
}

/* What follows the option's name in words[at], or else the next word; NULL for another option. */
static const char *value_of(const mr_strings *words, size_t at, const char *name,
                            const char *letter) {
    const char *word = words->items[at];
    const char *next = at + 1 < words->count ? words->items[at + 1] : "";
    if (letter && starts_with(word, letter)) return word[2] ? word + 2 : next;
    if (!starts_with(word, name)) return NULL;
    const char *rest = word + strlen(name);
    if (*rest == '=') return rest + 1;
    return *rest ? NULL : next;
}

static mr_status check_option(const mr_strings *words, size_t at, mr_error *err) {
    const char *nodes = value_of(words, at, "--nodes", "-N");
    if (nodes && strcmp(nodes, "1") == 0) return MR_OK;
    for (size_t i = 0; i < MR_COUNT(REFUSED); i++)
        if (value_of(words, at, REFUSED[i].name, REFUSED[i].letter))
            return mr_error_set(err, MR_USAGE, "`%s` cannot be used: %s", words->items[at],
                                REFUSED[i].why);
    return MR_OK;
}

mr_status mr_queue_parse_options(const mr_strings *texts, mr_strings *words, mr_error *err) {
    for (size_t i = 0; i < texts->count; i++) {
        for (const char *at = texts->items[i]; *(at += strspn(at, BLANKS));) {
            const mr_word word = mr_word_take(&at, BLANKS);
            MR_PUSH(words->items, words->count, word.text);
            if (word.open_quote)
                return mr_error_set(err, MR_USAGE, "a %c is not closed", word.open_quote);
        }
    }
    if (words->count > 0 && *words->items[0] != '-')
        return mr_error_set(err, MR_USAGE, "`%s` is not an option: %s", words->items[0],
                            OWN_SCRIPT);
    for (size_t at = 0; at < words->count; at++) MR_TRY(check_option(words, at, err));
    if (!getenv("SBATCH_CLUSTERS")) return MR_OK;
    return mr_error_set(err, MR_USAGE, "in place of SBATCH_CLUSTERS, set SLURM_CLUSTERS");
}

static mr_strings list_hidden_variables(void) {
    mr_strings names = {0};
    for (char **variable = environ; *variable; variable++)
        for (size_t i = 0; i < MR_COUNT(HIDDEN); i++)
            if (starts_with(*variable, HIDDEN[i]))
                ADD(&names, "%.*s", (int)strcspn(*variable, "="), *variable);
    return names;
}

/* Frees the words. The caller frees *output, which is set only on success. */
static mr_status run(mr_strings words, mr_bytes input, char **output, mr_error *err) {
    MR_PUSH(words.items, words.count, NULL);
    mr_strings hidden = list_hidden_variables();
    const mr_child_options options = {.argv = words.items,
                                      .environment = &hidden,
                                      .folder = "",
                                      .deadline_ms = mr_now_ms() + LONGEST_COMMAND_MS};
    mr_child child;
    mr_status status = mr_child_start(&child, &options, err);
    while (status == MR_OK && !mr_child_finished(&child)) {
        if (input.size == 0 && mr_child_is_reading(&child)) mr_child_close_input(&child);
        status = mr_child_step(&child, &input, err);
    }
    if (status == MR_STOPPED) mr_error_set(err, MR_FAILED, "%s does not answer", words.items[0]);
    if (status == MR_OK && child.wait_status != 0) {
        status = mr_error_set(err, MR_FAILED, "%s %s", words.items[0],
                              mr_describe_exit(child.wait_status).text);
        mr_child_append_tail(&child, err);
    }
    if (status == MR_OK)
        *output = mr_strndup(mr_buffer_bytes(&child.output).data, child.output.size);
    mr_child_end(&child);
    mr_strings_free(hidden.items, hidden.count);
    mr_strings_free(words.items, words.count);
    return status == MR_OK ? MR_OK : MR_FAILED;
}

/* To sbatch a path is a pattern, in which a backslash cannot be written. */
static void add_output(mr_strings *words, const char *path) {
    mr_buffer pattern = {0};
    mr_buffer_printf(&pattern, "--output=");
    for (const char *at = strchr(path, '\\') ? "/dev/null" : path; *at; at++)
        mr_buffer_printf(&pattern, *at == '%' ? "%%%c" : "%c", *at);
    MR_PUSH(words->items, words->count, pattern.data);
}

/* A site's wrapper may print lines of its own. */
static uint64_t find_job_id(char *output) {
    uint64_t id = 0;
    for (char *rest = output; rest;) {
        char *end;
        const uint64_t number = strtoull(strsep(&rest, "\n"), &end, 10);
        if (number > 0 && (*end == '\0' || *end == ';')) id = number;
    }
    return id;
}

static mr_strings sbatch_command(const char *mode, const mr_strings *options,
                                 const char *log_path) {
    mr_strings words = {0};
    ADD(&words, "sbatch");
    ADD(&words, "%s", mode);
    ADD(&words, "--nodes=1");
    if (!getenv("SBATCH_JOB_NAME")) ADD(&words, "--job-name=millrace");
    if (!getenv("SBATCH_OUTPUT")) add_output(&words, log_path);
    for (size_t i = 0; i < options->count; i++) ADD(&words, "%s", options->items[i]);
    return words;
}

mr_status mr_queue_submit(const mr_strings *options, const char *log_path, mr_bytes script,
                          mr_batch_job *out, mr_error *err) {
    char *output = NULL;
    MR_TRY(run(sbatch_command("--parsable", options, log_path), script, &output, err));
    *out = (mr_batch_job){.id = find_job_id(output), .state = MR_BATCH_WAITING};
    free(output);
    return out->id ? MR_OK : mr_error_set(err, MR_FAILED, "sbatch printed no job's number");
}

static bool blames_request(const char *reason) {
    static const char *const MARKS[] = {"PartitionConfig",
                                        "PartitionNodeLimit",
                                        "PartitionTimeLimit",
                                        "BadConstraints",
                                        "PerJob",
                                        "PerNode",
                                        "Invalid"};
    for (size_t i = 0; i < MR_COUNT(MARKS); i++)
        if (strstr(reason, MARKS[i])) return true;
    return false;
}

/* Either sign alone may mislead: the reason may be of one among several partitions, and a trial
 * also fails for a while, as at a limit on the user's jobs. */
mr_status mr_queue_check_request(const mr_strings *options, const mr_batch_job *job,
                                 mr_error *err) {
    if (!blames_request(job->reason)) return MR_OK;
    char *output = NULL;
    const mr_status status = run(sbatch_command("--test-only", options, "/dev/null"),
                                 mr_str("#!/bin/sh\n"), &output, err);
    free(output);
    if (status == MR_OK) return MR_OK;
    mr_wrap(err, "Slurm cannot run a worker as asked (%s)", job->reason);
    return mr_error_append(err, "\n  compare --sbatch with what `sinfo --long --Node` shows");
}

/* A state that is not known here counts as running, so that the job is cancelled in the end. */
static mr_batch_state state_named(const char *name) {
    static const struct {
        const char *name;
        mr_batch_state state;
    } STATES[] = {
        {"PENDING", MR_BATCH_WAITING},     {"TIMEOUT", MR_BATCH_EXPIRED},
        {"PREEMPTED", MR_BATCH_EXPIRED},   {"COMPLETED", MR_BATCH_EXPIRED},
        {"FAILED", MR_BATCH_ENDED},        {"CANCELLED", MR_BATCH_ENDED},
        {"NODE_FAIL", MR_BATCH_ENDED},     {"BOOT_FAIL", MR_BATCH_ENDED},
        {"OUT_OF_MEMORY", MR_BATCH_ENDED}, {"DEADLINE", MR_BATCH_ENDED},
    };
    for (size_t i = 0; i < MR_COUNT(STATES); i++)
        if (strcmp(name, STATES[i].name) == 0) return STATES[i].state;
    return MR_BATCH_RUNNING;
}

/* `line` is like "12 PENDING Resources". */
static void take_line(char *line, mr_batch_job *jobs, size_t count) {
    const uint64_t id = strtoull(strsep(&line, " "), NULL, 10);
    const char *name = strsep(&line, " ");
    for (mr_batch_job *job = jobs; id != 0 && line && job < jobs + count; job++) {
        if (job->id != id) continue;
        job->state = state_named(name);
        snprintf(job->state_name, sizeof job->state_name, "%s", name);
        snprintf(job->reason, sizeof job->reason, "%s", line);
    }
}

/* It asks for the user's jobs and not for these, since squeue fails on one that Slurm has
 * forgotten. */
mr_status mr_queue_refresh(mr_batch_job *jobs, size_t count, mr_error *err) {
    mr_strings words = {0};
    ADD(&words, "squeue");
    ADD(&words, "--noheader");
    ADD(&words, "--all");
    ADD(&words, "--states=all");
    ADD(&words, "--user=%u", getuid());
    ADD(&words, "--format=%%F %%T %%r");
    char *output = NULL;
    MR_TRY(run(words, mr_str(""), &output, err));
    for (size_t i = 0; i < count; i++)
        jobs[i] = (mr_batch_job){.id = jobs[i].id, .state = MR_BATCH_ENDED, .state_name = "gone"};
    for (char *rest = output; rest;) take_line(strsep(&rest, "\n"), jobs, count);
    free(output);
    return MR_OK;
}

mr_status mr_queue_cancel(const mr_batch_job *jobs, size_t count, mr_error *err) {
    mr_strings words = {0};
    ADD(&words, "scancel");
    ADD(&words, "--quiet"); /* About those that have just ended. */
    for (size_t i = 0; i < count; i++)
        if (mr_batch_job_is_live(&jobs[i])) ADD(&words, "%" PRIu64, jobs[i].id);
    char *output = NULL;
    const mr_status status = run(words, mr_str(""), &output, err);
    free(output);
    return status;
}
