/* A step's commands as a description, before any of them runs. */
#pragma once

#include "base/error.h"
#include "job/job.h"

/* The options that make a step of commands. A zero or NULL is an option that was not given. */
typedef struct {
    const char *const *mappers; /* Each --map, which reads one of the step's inputs. */
    size_t mapper_count;
    const char *combine, *reduce, *fold, *sort_by;
    uint32_t group_by;
    bool packs_files;
    const bool *ok_statuses; /* For each exit status up to 255, whether it is no failure. */
} mr_command_options;

/* The caller frees *out with mr_message_free. */
mr_status mr_commands_from_options(const mr_command_options *options, mr_commands **out,
                                   mr_error *err);

/* The map command for one of the job's inputs, or NULL. `commands` may be NULL. */
mr_command *mr_commands_mapper(const mr_commands *commands, uint32_t input);

/* Every command that there is: the mappers, the combiner and the reducer. */
typedef struct {
    mr_command **items; /* The caller frees the array. */
    size_t count;
} mr_command_list;
/* Lists them. The commands are borrowed. */
mr_command_list mr_commands_list(const mr_commands *commands);

/* Refuses a command whose first program could not start on this machine. */
mr_status mr_commands_check_programs(const mr_commands *commands, mr_error *err);
/* Whether one run of the mapper could be given the records of several files. The job has its input
 * shapes, since each file's titles need a run of their own. */
bool mr_commands_can_pack(const mr_job *job);
/* Whether that is so, and has been asked for. */
bool mr_commands_pack(const mr_job *job);
/* Refuses a command that mentions a named output which the job lacks, or which it may not write. */
mr_status mr_commands_check_outputs(const mr_job *job, mr_error *err);
