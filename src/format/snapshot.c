#include "format/snapshot.h"

#include "base/hash.h"
#include "base/memory.h"
#include "format/sniff.h"

#include <stdlib.h>

void mr_input_set_snapshot(mr_input_file *input, const mr_snapshot *snapshot, const mr_head *head) {
    input->size = snapshot->size;
    input->inode = snapshot->inode;
    input->modified_ns = snapshot->modified_ns;
    input->changed_ns = snapshot->changed_ns;
    input->fingerprint = snapshot->fingerprint;
    /* The listing's ETag stays, so that an input which has changed since is still found out. */
    if (snapshot->etag && !*input->etag) input->etag = mr_strdup(snapshot->etag);
    if (head->is_known)
        mr_input_sniff(input, (mr_bytes){head->data, head->size});
    else if (!input->from_step)
        input->content = MR__CONTENT__UNSEEN;
}

mr_snapshot mr_input_get_snapshot(const mr_input_file *input) {
    return (mr_snapshot){.size = input->size,
                         .inode = input->inode,
                         .modified_ns = input->modified_ns,
                         .changed_ns = input->changed_ns,
                         .fingerprint = input->fingerprint,
                         .etag = input->etag};
}

static mr_status take_snapshot(mr_input_file *input, const char *path, bool *is_stream,
                               mr_error *err) {
    mr_snapshot snapshot;
    mr_head head;
    MR_TRY(mr_store_for(path)->take_snapshot(path, &snapshot, &head, is_stream, err));
    mr_input_set_snapshot(input, &snapshot, &head);
    free(snapshot.etag);
    return MR_OK;
}

mr_status mr_input_take_snapshot(mr_input_file *input, bool *is_regular, mr_error *err) {
    bool is_stream;
    MR_TRY(take_snapshot(input, mr_input_origin(input), &is_stream, err));
    *is_regular = !is_stream;
    return MR_OK;
}

mr_status mr_input_take_snapshot_of_copy(mr_input_file *input, mr_error *err) {
    return take_snapshot(input, input->copy, NULL, err);
}

/* The time of the last change, unlike that of the last modification, cannot be set back. */
uint64_t mr_input_identity(const mr_input_file *input) {
    if (*input->copy && (input->decoded || !input->from_step)) return input->digest;
    if (*input->etag) return mr_hash_text(input->size, input->etag);
    const uint64_t facts[] = {input->size, input->inode, input->fingerprint, input->modified_ns,
                              input->from_step ? 0 : input->changed_ns};
    return mr_hash(0, (mr_bytes){(const char *)facts, sizeof facts});
}

/* The copy is known by its original, so that a resumed job recognises its splits. */
void mr_input_set_decoded(mr_input_file *input, char *copy, uint64_t size) {
    input->digest = mr_input_identity(input);
    if (*input->copy) free(input->copy);
    input->copy = copy;
    input->decoded = true;
    input->size = input->decoded_size = size;
}
