/* Hadoop's rules for running commands, in the engine's own terms. */
#pragma once

#include "job/job.h"

/* Sets the rules and the task variables. `job_id` is as in "local7_0001". Free the variables with
 * mr_streaming_rules_free, unless mr_message_free will. */
void mr_streaming_rules_set(mr_commands *commands, const char *job_id);
/* Gives the commands of one phase a further variable, as in Commands.map_variables. */
void mr_streaming_rules_add_variable(mr_commands *commands, mr_phase phase, const char *variable);
/* Frees the variables. */
void mr_streaming_rules_free(mr_commands *commands);

/* Sets them in a stored job that asks for them as the first release did, with only a job id. The
 * job is one that mr_message_free will free. */
void mr_streaming_rules_upgrade(mr_job *job);
