#include "channel.h"

#include <errno.h>
#include <sys/socket.h>

enum { MAX_HELD_BACK = 16 * MR_MIB, MAX_KEPT_CAPACITY = 4 * MR_MIB };

static bool socket_failed(ssize_t moved, int number) {
    if (moved < 0 && number == EINTR) return false;
    PyErr_SetString(PyExc_EOFError, "the task's executor has ended");
    return true;
}

/* The user's threads go on meanwhile. */
static bool transfer(bool sends, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        char *at = (char *)bytes + done;
        PyThreadState *thread = PyEval_SaveThread();
        const ssize_t moved = sends ? send(MR_PY_SOCKET, at, size - done, MSG_NOSIGNAL)
                                    : recv(MR_PY_SOCKET, at, size - done, 0);
        const int number = errno;
        PyEval_RestoreThread(thread);
        if (moved > 0)
            done += (size_t)moved;
        else if (socket_failed(moved, number))
            return false;
    }
    return true;
}

/* One call mostly sends both parts, so that the executor is woken once. */
static bool send_frame(mr_py_frame_kind kind, mr_bytes payload, char *shared) {
    mr_py_frame frame = {.kind = (uint16_t)kind, .size = payload.size};
    if (shared && payload.size <= MR_PY_SHARED_SIZE) {
        memcpy(shared, payload.data, payload.size);
        frame.is_shared = true;
        payload.size = 0;
    }
    struct iovec pieces[] = {{&frame, sizeof frame}, {(char *)payload.data, payload.size}};
    const struct msghdr message = {.msg_iov = pieces, .msg_iovlen = MR_COUNT(pieces)};
    const ssize_t result = sendmsg(MR_PY_SOCKET, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    const size_t sent = result > 0 ? (size_t)result : 0, of_head = MR_MIN(sent, sizeof frame);
    payload = mr_bytes_after(payload, sent - of_head);
    return transfer(true, (char *)&frame + of_head, sizeof frame - of_head) &&
           transfer(true, (char *)payload.data, payload.size);
}

/* One large record must not cost its room for the rest of the job. */
static void empty(mr_py_buffer *buffer) {
    buffer->size = 0;
    if (buffer->capacity <= MAX_KEPT_CAPACITY) return;
    free(buffer->data);
    *buffer = (mr_py_buffer){0};
}

bool mr_py_receive(mr_py_frame *frame, mr_py_buffer *payload) {
    empty(payload);
    if (!transfer(false, frame, sizeof *frame)) return false;
    if (frame->is_shared) return true;
    char *room = mr_py_reserve(payload, frame->size);
    if (!room || !transfer(false, room, frame->size)) return false;
    payload->size = frame->size;
    return true;
}

bool mr_py_add_entry(mr_py_buffer *entries, mr_entry entry) {
    char *room = mr_py_reserve(entries, mr_entry_size(entry));
    if (!room) return false;
    mr_entry_write(room, entry);
    entries->size += mr_entry_size(entry);
    return true;
}

static bool keep_all(mr_py_output *output) {
    PyObject *name, *amount;
    Py_ssize_t at = 0;
    while (output->counts && PyDict_Next(output->counts, &at, &name, &amount)) {
        Py_ssize_t size;
        const char *text = PyUnicode_AsUTF8AndSize(name, &size);
        if (!text ||
            !mr_py_add_entry(&output->entries, (mr_entry){.kind = MR_PY_COUNT,
                                                          .key = {text, (size_t)size},
                                                          .number = PyLong_AsLongLong(amount)}))
            return false;
    }
    if (at > 0) PyDict_Clear(output->counts);
    output->committed = output->entries.size;
    return true;
}

static bool send_output(mr_py_channel *channel, mr_py_frame_kind kind) {
    mr_py_output *output = &channel->output;
    mr_py_buffer *entries = &output->entries;
    if (!output->is_tentative && !keep_all(output)) return false;
    if (!send_frame(kind, (mr_bytes){mr_py_bytes_of(entries).data, output->committed},
                    output->shared))
        return false;
    entries->size -= output->committed;
    if (entries->size > 0)
        memmove(entries->data, entries->data + output->committed, entries->size);
    else
        empty(entries);
    output->committed = 0;
    output->has_named_key = false;
    return true;
}

/* The user's code may catch the exception, so each later call sets it again. */
static bool is_aborted(const mr_py_channel *channel) {
    if (channel->is_aborted) PyErr_SetString(PyExc_SystemExit, "the task has been stopped");
    return channel->is_aborted;
}

static bool ask(mr_py_channel *channel, mr_py_frame_kind question, mr_py_buffer *answer) {
    if (is_aborted(channel) || !send_output(channel, question)) return false;
    for (mr_py_frame frame; mr_py_receive(&frame, answer);) {
        channel->is_aborted = frame.kind == MR_PY_ABORT;
        if (frame.kind != MR_PY_COMBINE) return !is_aborted(channel);
        if (!channel->combine(channel)) break;
    }
    return false;
}

static bool flush(mr_py_channel *channel) {
    mr_py_buffer nothing = {0};
    const bool ok = ask(channel, MR_PY_OUTPUT, &nothing);
    free(nothing.data);
    return ok;
}

bool mr_py_make_room(mr_py_channel *channel) {
    mr_py_output *output = &channel->output;
    if (!output->is_tentative) return flush(channel);
    if (output->entries.size - output->committed < MAX_HELD_BACK) return true;
    output->has_leaked = true;
    return keep_all(output) && flush(channel);
}

bool mr_py_commit(mr_py_channel *channel) {
    mr_py_output *output = &channel->output;
    output->has_leaked = false;
    return keep_all(output) && (output->committed < MR_PY_BATCH_SIZE || flush(channel));
}

void mr_py_take_back(mr_py_output *output) {
    output->entries.size = output->committed;
    output->has_named_key = false;
    if (output->counts) PyDict_Clear(output->counts);
}

bool mr_py_ask_for_more(mr_py_channel *channel, mr_py_buffer *groups) {
    return ask(channel, MR_PY_MORE, groups);
}

bool mr_py_send_done(mr_py_channel *channel) {
    return send_output(channel, MR_PY_DONE);
}

bool mr_py_send_failure(mr_py_channel *channel, mr_bytes message) {
    channel->output.committed = 0;
    channel->output.has_leaked = false;
    mr_py_take_back(&channel->output);
    return send_frame(MR_PY_FAILED, message, NULL);
}

void mr_py_output_free(mr_py_output *output) {
    free(output->entries.data);
    Py_CLEAR(output->counts);
}
