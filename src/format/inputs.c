#include "format/inputs.h"

#include "base/hash.h"
#include "base/memory.h"
#include "format/folder_names.h"
#include "format/snapshot.h"
#include "format/sniff.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    MIN_FILES_ON_DISK = 16384,
    FILES_PER_RELEASE = 4096, /* The budget has no room for the whole array beside the slots. */
};

void mr_inputs_replace(mr_inputs *inputs, size_t index, mr_input_file *replacement) {
    mr_input_file old = inputs->files[index];
    inputs->files[index] = *replacement;
    *replacement = old;
    mr_message_free(replacement);
}

mr_inputs mr_inputs_numbered(const mr_inputs *inputs, uint32_t input) {
    size_t first = 0;
    while (first < inputs->count && inputs->files[first].input < input) first++;
    size_t end = first;
    while (end < inputs->count && inputs->files[end].input == input) end++;
    return (mr_inputs){end > first ? &inputs->files[first] : NULL, end - first};
}

uint64_t mr_inputs_size(const mr_inputs *inputs) {
    uint64_t size = 0;
    for (size_t i = 0; i < inputs->count; i++) size += mr_input_weight(&inputs->files[i]);
    return size;
}

uint64_t mr_inputs_identity(const mr_inputs *inputs) {
    uint64_t digest = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        const mr_input_file *file = &inputs->files[i];
        digest =
            mr_hash_number(mr_hash_text(digest + file->input, file->name), mr_input_identity(file));
        digest = mr_hash_named_folders(digest, file);
        /* A compressed file's content is seen only once its round is planned. */
        if (!file->codec && mr_input_is_converted(file))
            digest = mr_hash_number(digest, file->content);
    }
    return digest | 1;
}

const mr_store *mr_inputs_store(const mr_inputs *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        const mr_store *store = mr_input_store(&inputs->files[i]);
        if (!store->is_local) return store;
    }
    return &mr_local_store;
}

uint64_t mr_inputs_footprint(const mr_inputs *inputs) {
    enum { MALLOC_OVERHEAD = 24 };
    uint64_t size = inputs->count * (sizeof *inputs->files + MALLOC_OVERHEAD);
    for (size_t i = 0; i < inputs->count; i++) {
        const mr_input_file *file = &inputs->files[i];
        if (*file->url) size += strlen(file->url) + MALLOC_OVERHEAD;
        size += strlen(file->name) + (*file->etag ? strlen(file->etag) + MALLOC_OVERHEAD : 0);
    }
    return size;
}

uint64_t mr_inputs_movable_size(const mr_inputs *inputs) {
    return inputs->count >= MIN_FILES_ON_DISK ? inputs->count * sizeof *inputs->files : 0;
}

mr_status mr_inputs_move_to_disk(mr_inputs *inputs, const char *folder, mr_error *err) {
    mr_bytes array = {(const char *)inputs->files, mr_inputs_movable_size(inputs)};
    if (array.size == 0) return MR_OK;
    mr_file file;
    MR_TRY(mr_file_open_temporary(&file, folder, err));
    void *mapping = MAP_FAILED;
    if (mr_file_write(&file, array, err) == MR_OK &&
        (mapping = mmap(NULL, array.size, PROT_READ, MAP_PRIVATE, file.fd, 0)) == MAP_FAILED)
        mr_error_errno(err, "map %s", file.path);
    mr_file_close(&file);
    if (mapping == MAP_FAILED) return mr_wrap(err, "set the list of inputs aside");
    free(inputs->files);
    inputs->files = mapping;
    inputs->is_on_disk = true;
    return MR_OK;
}

void mr_inputs_release_pages(const mr_inputs *inputs) {
    if (inputs->is_on_disk) madvise(inputs->files, mr_inputs_movable_size(inputs), MADV_DONTNEED);
}

void mr_input_clear(mr_input_file *file) {
    free(file->name);
    free(file->cuts);
    mr_message_free(file->content_index);
    mr_message_free(file->shape);
    if (*file->copy) free(file->copy);
    if (*file->url) free(file->url);
    if (*file->etag) free(file->etag);
    mr_message_free(file->text_shape);
}

void mr_inputs_free(mr_inputs *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        mr_input_clear(&inputs->files[i]);
        if (i % FILES_PER_RELEASE == 0) mr_inputs_release_pages(inputs);
    }
    if (inputs->is_on_disk)
        munmap(inputs->files, mr_inputs_movable_size(inputs));
    else
        free(inputs->files);
    free(inputs->streams);
    mr_strings_free(inputs->left_out.first.items, inputs->left_out.first.count);
    *inputs = (mr_inputs){0};
}
