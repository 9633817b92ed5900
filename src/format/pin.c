#include "format/pin.h"

#include "base/hash.h"
#include "base/memory.h"
#include "format/sniff.h"

#include <stdlib.h>
#include <unistd.h>

void mr_input_set_pin(mr_input_file *input, const mr_pin *pin, const mr_head *head) {
    input->size = pin->size;
    input->inode = pin->inode;
    input->modified_ns = pin->modified_ns;
    input->changed_ns = pin->changed_ns;
    input->fingerprint = pin->fingerprint;
    /* The listing's ETag stays, so that an input which has changed since is still found out. */
    if (pin->etag && !*input->etag) input->etag = mr_strdup(pin->etag);
    if (head->is_known && (!input->codec || input->decoded))
        mr_input_sniff(input, (mr_bytes){head->data, head->size});
}

mr_pin mr_input_get_pin(const mr_input_file *input) {
    return (mr_pin){.size = input->size,
                    .inode = input->inode,
                    .modified_ns = input->modified_ns,
                    .changed_ns = input->changed_ns,
                    .fingerprint = input->fingerprint,
                    .etag = input->etag};
}

static mr_status pin_path(mr_input_file *input, const char *path, bool *is_stream, mr_error *err) {
    mr_pin pin;
    mr_head head;
    MR_TRY(mr_store_for(path)->pin(path, &pin, &head, is_stream, err));
    mr_input_set_pin(input, &pin, &head);
    free(pin.etag);
    return MR_OK;
}

mr_status mr_input_pin(mr_input_file *input, bool *pinned, mr_error *err) {
    bool is_stream;
    MR_TRY(pin_path(input, input->name, &is_stream, err));
    *pinned = !is_stream;
    return MR_OK;
}

mr_status mr_input_pin_copy(mr_input_file *input, mr_error *err) {
    return pin_path(input, input->copy, NULL, err);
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

mr_status mr_input_spool(mr_input_file *input, const char *path, mr_error *err) {
    mr_file stream, copy = {0};
    MR_TRY(strcmp(input->name, "-") == 0
               ? mr_file_duplicate(&stream, STDIN_FILENO, "standard input", err)
               : mr_file_open(&stream, input->name, O_RDONLY, err));
    input->copy = mr_strdup(path);
    mr_status status = mr_file_open(&copy, path, MR_CREATE, err);
    if (status == MR_OK) status = mr_file_copy(&stream, &copy, err);
    if (status == MR_OK) status = mr_file_finish(&copy, false, err);
    if (status == MR_OK) status = mr_input_pin_copy(input, err);
    if (status == MR_OK) status = mr_digest_file(path, &input->digest, err);
    mr_file_close(&copy);
    mr_file_close(&stream);
    return status;
}
