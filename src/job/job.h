/* A job's description, under the project's own spelling. The fields are in job.proto. */
#pragma once

#include "base/buffer.h"

#include "job/job.pb-c.h"

typedef Mr__Job mr_job;
typedef Mr__AppInfo mr_app_info;
typedef Mr__InputFile mr_input_file;
typedef Mr__Split mr_split;
typedef Mr__MapOutputs mr_map_outputs;
typedef Mr__Assignment mr_assignment;
typedef Mr__Counter mr_counter;
typedef Mr__Warning mr_warning;
typedef Mr__Place mr_place;
typedef Mr__BadFile mr_bad_file;
typedef Mr__Skipped mr_skipped;
typedef Mr__TaskResult mr_task_result;
typedef Mr__StepPart mr_step_part;
typedef Mr__Unpacked mr_unpacked;
typedef Mr__KeySample mr_key_sample;
typedef Mr__Sharding mr_sharding;
typedef Mr__Shard mr_shard;
typedef Mr__Work mr_work;
typedef Mr__Handover mr_handover;
typedef Mr__StagedFile mr_staged_file;
typedef Mr__LostOutput mr_lost_output;
typedef Mr__TaskFailure mr_task_failure;
typedef Mr__Phase mr_phase;
typedef Mr__Callback mr_callback;
typedef Mr__Codec mr_codec;
typedef Mr__Format mr_format_spec;
typedef Mr__NamedTitle mr_named_title;
typedef Mr__Shape mr_shape;
typedef Mr__Column mr_schema;
typedef Mr__LineSyntax mr_line_syntax;
typedef Mr__Command mr_command;
typedef Mr__Commands mr_commands;
typedef Mr__KeyFields mr_key_fields;
typedef Mr__KeyRange mr_key_range;
typedef Mr__SpreadKey mr_spread_key;

#define MR_MAP MR__PHASE__MAP
#define MR_REDUCE MR__PHASE__REDUCE

#define MR_MAP_AND_REDUCE MR__WORK__MAP_AND_REDUCE
#define MR_UNPACK MR__WORK__UNPACK
#define MR_SAMPLE MR__WORK__SAMPLE
#define MR_MATCH MR__WORK__MATCH
#define MR_MEASURE MR__WORK__MEASURE
#define MR_SHARD MR__WORK__SHARD

#define MR_NOT_HANDED_OVER MR__HANDOVER__NOT_HANDED_OVER
#define MR_HANDED_AS_RECORDS MR__HANDOVER__AS_RECORDS
#define MR_HANDED_AS_LINES MR__HANDOVER__AS_LINES
#define MR_HANDED_AS_TEXT MR__HANDOVER__AS_TEXT

#define MR_IN_ENGINE MR__CALLBACK__IN_ENGINE
#define MR_IN_LOADER MR__CALLBACK__IN_LOADER
#define MR_IN_SETUP MR__CALLBACK__IN_SETUP
#define MR_IN_MAP MR__CALLBACK__IN_MAP
#define MR_IN_COMBINE MR__CALLBACK__IN_COMBINE
#define MR_IN_REDUCE MR__CALLBACK__IN_REDUCE
#define MR_IN_TEARDOWN MR__CALLBACK__IN_TEARDOWN
#define MR_IN_PARTITION MR__CALLBACK__IN_PARTITION
#define MR_IN_COMMAND MR__CALLBACK__IN_COMMAND

/* The folder within a result in which its job keeps its state. */
#define MR_STATE_FOLDER ".millrace"

/* For AppInfo.needs_reducers, with the name of what needs them. */
#define MR_NEEDS_REDUCERS "%s needs reducers, but -r 0 leaves them out"

enum { MR_MAX_PARTITIONS = 100000, MR_MAX_SPLITS = 1000000 };

/* The most fields that --partition-by takes, and the least memory in which a pile is written. */
enum { MR_MAX_KEY_FIELDS = 8, MR_PILE_MEMORY = 4 * MR_MIB + 512 * MR_KIB };

/* Whether a stage comes after its round's maps and reduces, and reads their piles. */
static inline bool mr_work_reads_piles(mr_work work) {
    return work == MR_MEASURE || work == MR_SHARD;
}

/* What users call a phase. */
static inline const char *mr_phase_name(mr_phase phase) {
    return phase == MR_MAP ? "map" : "reduce";
}

/* What users call a task that does this work in this phase. */
static inline const char *mr_task_name(mr_work work, mr_phase phase) {
    if (work == MR_MAP_AND_REDUCE) return mr_phase_name(phase);
    if (mr_work_reads_piles(work)) return work == MR_MEASURE ? "measure" : "shard";
    if (work == MR_MATCH) return "match";
    return work == MR_UNPACK ? "unpack" : "sample";
}

/* A stage that prepares for the maps has none, whatever its partitions. */
static inline uint32_t mr_job_reduces(const mr_job *job) {
    return job->work == MR_MAP_AND_REDUCE ? job->partitions : 0;
}

/* How many buckets all the partitions have together. */
static inline uint32_t mr_job_buckets(const mr_job *job) {
    return job->partitions * job->buckets_per_partition;
}

/* How many of the partitions that maps know each reduce takes. */
static inline uint32_t mr_job_gathered(const mr_job *job) {
    return job->gathered ? job->gathered : 1;
}

/* Has each reduce take `count` of those, a power of two, unless it already takes as many. The
 * buckets stay as they are, and so does what maps write. */
static inline void mr_job_gather(mr_job *job, uint32_t count) {
    const uint32_t factor = count / mr_job_gathered(job);
    if (factor < 2) return;
    job->gathered = count;
    job->partitions /= factor;
    job->buckets_per_partition *= factor;
}

/* Whether this phase's tasks write parts rather than map output. */
static inline bool mr_job_writes_parts(const mr_job *job, mr_phase phase) {
    return job->work == MR_MAP_AND_REDUCE && (phase == MR_REDUCE || job->partitions == 0);
}

/* Whether the job's tasks write piles, where they would have written parts of the result. */
static inline bool mr_job_writes_piles(const mr_job *job) {
    return job->sharding && job->work == MR_MAP_AND_REDUCE;
}

/* Where a task puts its temporary files. */
static inline const char *mr_job_spill_folder(const mr_job *job) {
    return *job->local_folder ? job->local_folder : job->shuffle_folder;
}

/* The file in `folder` that holds an attempt's map output. The caller frees it. */
char *mr_map_output_path(const char *folder, uint64_t attempt);
/* Where an attempt of the job writes that, or the file that it unpacks. The caller frees it. */
char *mr_job_output_path(const mr_job *job, uint64_t attempt);
/* An attempt's decoded copy, index or late cut. The caller frees the path. */
char *mr_unpacked_path(const mr_job *job, uint64_t attempt);
/* The attempt whose map output has this file name, or 0. */
uint64_t mr_map_output_named(const char *name);
/* What is kept of an attempt's standard error, besides its last lines, and what marks the gap. */
enum { MR_MAX_LOG_SIZE = MR_MIB };
#define MR_LOG_GAP "\n[millrace keeps only 1 MiB. It ended:]\n"
/* Where an attempt's standard error is kept. The caller frees it. */
char *mr_log_path_in(const char *folder, mr_phase phase, uint32_t task, uint64_t attempt);

/* The last value given for a parameter, or NULL. */
const char *mr_job_param(const mr_job *job, const char *name);

/* Borrows a message's bytes. An unset field gives empty ones. */
static inline mr_bytes mr_from_binary(ProtobufCBinaryData binary) {
    return (mr_bytes){binary.data ? (const char *)binary.data : "", binary.len};
}

/* See Job.headers. Empty if it is not known. */
static inline mr_bytes mr_job_header(const mr_job *job, uint32_t input) {
    return input < job->n_headers ? mr_from_binary(job->headers[input]) : mr_str("");
}

/* Borrows the bytes. */
static inline ProtobufCBinaryData mr_to_binary(mr_bytes bytes) {
    return (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data};
}

/* These take any generated message. Free what unpack and copy return with mr_message_free. */
void mr_message_pack(const void *message, mr_buffer *out);
/* NULL if the bytes are not such a message. */
void *mr_message_unpack(const ProtobufCMessageDescriptor *type, mr_bytes bytes);
/* Copies a message and all that it points to. */
void *mr_message_copy(const void *message);
/* Replaces a string in what unpack or copy returned, with a copy of `text`. */
void mr_message_set_text(char **field, const char *text);
/* Continues a hash as mr_hash does. Accepts NULL. */
uint64_t mr_hash_message(uint64_t seed, const void *message);
/* Accepts NULL. */
void mr_message_free(void *message);
/* Frees an array of pointers to messages, and those. */
void mr_messages_free(void *messages, size_t count);
