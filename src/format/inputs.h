/* The job's files, in input order. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "job/job.h"
#include "store/store.h"

/* The hidden names that a listing passed over. */
typedef struct {
    size_t count;
    mr_strings first; /* A few of their paths. */
} mr_left_out;

typedef struct {
    mr_input_file *files;
    size_t count;
    size_t *streams; /* The files that have no snapshot yet, because they must be spooled. */
    size_t stream_count;
    bool is_on_disk;
    mr_left_out left_out;
} mr_inputs;

/* Takes over the strings and cuts of `replacement`, which came from mr_message_unpack. */
void mr_inputs_replace(mr_inputs *inputs, size_t index, mr_input_file *replacement);

/* The size of a file's content as its ranges count it, as far as that has been estimated. */
static inline uint64_t mr_input_weight(const mr_input_file *input) {
    return input->shape ? input->decoded_size : MR_MAX(input->size, input->decoded_size);
}

/* The files whose `input` is this, borrowed. Listing sets that to the number of their argument. */
mr_inputs mr_inputs_numbered(const mr_inputs *inputs, uint32_t input);
/* Decoded, as far as that has been estimated. */
uint64_t mr_inputs_size(const mr_inputs *inputs);
/* A digest of the files and their names. */
uint64_t mr_inputs_identity(const mr_inputs *inputs);
/* The store of the first remote file, or the local store if there is none. */
const mr_store *mr_inputs_store(const mr_inputs *inputs);
/* The heap memory that the listing itself takes. */
uint64_t mr_inputs_footprint(const mr_inputs *inputs);
/* How much of that mr_inputs_move_to_disk gives back. */
uint64_t mr_inputs_movable_size(const mr_inputs *inputs);
/* Moves a long array of files to a mapping of a nameless file in `folder`, to make room for tasks.
 * It is read as before, and must not be changed. What is read comes back into memory. */
mr_status mr_inputs_move_to_disk(mr_inputs *inputs, const char *folder, mr_error *err);
/* Gives back the memory that reading an array on disk has taken. */
void mr_inputs_release_pages(const mr_inputs *inputs);
/* Frees the files and leaves the list empty. */
void mr_inputs_free(mr_inputs *inputs);
/* Frees what one file of a listing owns. */
void mr_input_clear(mr_input_file *file);
