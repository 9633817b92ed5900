/* The interpreter's end of the conversation with its executor: see runtime/python/protocol.h.
 *
 * Output is gathered as entries. Where a bad record may be skipped, the output is `tentative`: what
 * has been added since the last commit is held back, and can be taken back.
 *
 * A function that fails has set a Python exception, and returns false or NULL. */
#pragma once

#include "values.h"

#include "runtime/python/entries.h"

typedef struct {
    mr_py_buffer entries;
    PyObject *counts; /* A dict of what is still to be added to counters. */
    size_t committed;
    char *shared; /* If set, the room in mr_py_shared that it may be sent in. */
    bool is_tentative;
    bool has_leaked;    /* Too much was made to hold back, so it cannot all be taken back. */
    bool has_named_key; /* What is added next follows the KEY entry of the key in hand. */
} mr_py_output;

typedef struct mr_py_channel mr_py_channel;
struct mr_py_channel {
    mr_py_output output;
    mr_py_place *place;
    uint32_t skips;  /* How many more bad records may be left out. */
    bool is_aborted; /* The engine has given up on the request. */
    /* Answers a request to combine that comes while another request waits. */
    bool (*combine)(mr_py_channel *channel);
};

/* Replaces the buffer's content, with nothing if the payload is shared. Sets EOFError if the
 * executor has closed the socket. */
bool mr_py_receive(mr_py_frame *frame, mr_py_buffer *payload);
/* Ends a request with DONE and the committed output. */
bool mr_py_send_done(mr_py_channel *channel);
/* Ends a request with FAILED, and drops the output. */
bool mr_py_send_failure(mr_py_channel *channel, mr_bytes message);
/* Replaces the buffer's content with the next keys and values, or with nothing at their end. */
bool mr_py_ask_for_more(mr_py_channel *channel, mr_py_buffer *groups);

/* For mr_py_end_entry. */
bool mr_py_make_room(mr_py_channel *channel);

/* Leaves room for an entry's head. The caller appends its key and its value, and then ends it. */
static inline bool mr_py_begin_entry(mr_py_buffer *entries) {
    if (!mr_py_reserve(entries, sizeof(mr_py_entry))) return false;
    entries->size += sizeof(mr_py_entry);
    return true;
}

/* Ends the entry that was begun at `start`, whose key ends at `key_end`. */
static inline bool mr_py_close_entry(mr_py_buffer *entries, size_t start, size_t key_end,
                                     unsigned kind, int64_t number) {
    if (MR_UNLIKELY(entries->size - start - sizeof(mr_py_entry) > MR_MAX_RECORD_SIZE)) {
        PyErr_SetString(PyExc_ValueError, "this exceeds the limit of 1 GiB on one record");
        return false;
    }
    mr_entry_write_head(entries->data + start, kind, key_end - start - sizeof(mr_py_entry),
                        entries->size - key_end, number);
    return true;
}

/* Likewise in the output, which may then be sent. */
static inline bool mr_py_end_entry(mr_py_channel *channel, size_t start, size_t key_end,
                                   unsigned kind, int64_t number) {
    mr_py_buffer *entries = &channel->output.entries;
    return mr_py_close_entry(entries, start, key_end, kind, number) &&
           (entries->size < MR_PY_BATCH_SIZE || mr_py_make_room(channel));
}

/* Appends a whole entry. */
bool mr_py_add_entry(mr_py_buffer *entries, mr_entry entry);

/* Keeps the output and the counts so far, whatever fails later. */
bool mr_py_commit(mr_py_channel *channel);
/* Drops those since the last commit. */
void mr_py_take_back(mr_py_output *output);
void mr_py_output_free(mr_py_output *output);

static inline mr_bytes mr_py_bytes_of(const mr_py_buffer *buffer) {
    return (mr_bytes){buffer->data ? buffer->data : "", buffer->size};
}
