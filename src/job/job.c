#include "job/job.h"

#include "base/hash.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

static char *attempt_path(const char *folder, const char *task, uint64_t attempt) {
    return mr_sprintf("%s/%s-%" PRIu64 ".%" PRIu64, folder, task, attempt >> 32,
                      attempt & UINT32_MAX);
}

char *mr_map_output_path(const char *folder, uint64_t attempt) {
    return attempt_path(folder, "map", attempt);
}

uint64_t mr_map_output_named(const char *name) {
    char *end;
    if (strncmp(name, "map-", 4) != 0) return 0;
    uint64_t epoch = strtoul(name + 4, &end, 10);
    return *end == '.' ? epoch << 32 | strtoul(end + 1, NULL, 10) : 0;
}

char *mr_unpacked_path(const mr_job *job, uint64_t attempt) {
    return attempt_path(job->shuffle_folder, "unpack", attempt);
}

char *mr_job_output_path(const mr_job *job, uint64_t attempt) {
    if (job->work == MR_UNPACK) return mr_unpacked_path(job, attempt);
    return mr_map_output_path(job->network_shuffle ? mr_job_spill_folder(job) : job->shuffle_folder,
                              attempt);
}

char *mr_log_path_in(const char *folder, mr_phase phase, uint32_t task, uint64_t attempt) {
    return mr_sprintf("%s/%s-%05u-%" PRIu64 ".%" PRIu64 ".log", folder, mr_phase_name(phase), task,
                      attempt >> 32, attempt & UINT32_MAX);
}

const char *mr_job_param(const mr_job *job, const char *name) {
    size_t length = strlen(name);
    for (size_t i = job->n_params; i-- > 0;)
        if (strncmp(job->params[i], name, length) == 0 && job->params[i][length] == '=')
            return job->params[i] + length + 1;
    return NULL;
}

static void *allocate(void *unused, size_t size) {
    return mr_resize(NULL, size, 1);
}

static void release(void *unused, void *pointer) {
    free(pointer);
}

/* So that a lack of memory is never mistaken for a malformed message. */
static ProtobufCAllocator allocator = {allocate, release, NULL};

void mr_message_pack(const void *message, mr_buffer *out) {
    char *room = mr_buffer_reserve(out, protobuf_c_message_get_packed_size(message));
    out->size += protobuf_c_message_pack(message, (uint8_t *)room);
}

void *mr_message_unpack(const ProtobufCMessageDescriptor *type, mr_bytes bytes) {
    return protobuf_c_message_unpack(type, &allocator, bytes.size, (const uint8_t *)bytes.data);
}

void *mr_message_copy(const void *message) {
    mr_buffer packed = {0};
    mr_message_pack(message, &packed);
    void *copy = mr_message_unpack(((const ProtobufCMessage *)message)->descriptor,
                                   mr_buffer_bytes(&packed));
    mr_buffer_free(&packed);
    return copy;
}

void mr_message_set_text(char **field, const char *text) {
    char *copy = mr_strdup(text);
    if (*field != protobuf_c_empty_string) free(*field);
    *field = copy;
}

uint64_t mr_hash_message(uint64_t seed, const void *message) {
    mr_buffer packed = {0};
    if (message) mr_message_pack(message, &packed);
    uint64_t hash = mr_hash(mr_hash_number(seed, message != NULL), mr_buffer_bytes(&packed));
    mr_buffer_free(&packed);
    return hash;
}

void mr_message_free(void *message) {
    protobuf_c_message_free_unpacked(message, &allocator);
}

void mr_messages_free(void *messages, size_t count) {
    for (size_t i = 0; i < count; i++) mr_message_free(((void **)messages)[i]);
    free(messages);
}
