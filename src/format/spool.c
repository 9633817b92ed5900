#include "format/spool.h"

#include "base/file.h"
#include "format/download.h"
#include "format/snapshot.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum { BLOCK_SIZE = 256 * MR_KIB };

typedef struct {
    mr_input_file *input;
    struct stat info;
    mr_file from, to; /* Open only while it is being copied. */
    bool is_done;
} stream;

static bool is_standard_input(const stream *self) {
    return strcmp(self->input->name, "-") == 0;
}

/* O_NONBLOCK keeps a named pipe from waiting for its writer. */
static mr_status start(stream *self, mr_error *err) {
    MR_TRY(is_standard_input(self)
               ? mr_file_duplicate(&self->from, STDIN_FILENO, "standard input", err)
               : mr_file_open(&self->from, self->input->name, O_RDONLY | O_NONBLOCK, err));
    return mr_file_create_private(&self->to, self->input->copy, err);
}

static mr_status copy_block(stream *self, char *block, mr_error *err) {
    size_t size;
    MR_TRY(mr_file_read(&self->from, block, BLOCK_SIZE, &size, err));
    if (size > 0) return mr_file_write(&self->to, (mr_bytes){block, size}, err);
    self->is_done = true;
    MR_TRY(mr_file_finish(&self->to, false, err));
    mr_file_close(&self->to);
    mr_file_close(&self->from);
    MR_TRY(mr_input_take_snapshot_of_copy(self->input, err));
    return mr_digest_file(self->input->copy, &self->input->digest, err);
}

/* Two readers of one pipe would each get pieces of its lines. Files such as those of /proc have no
 * writer to hold up and may be many, so they too take turns. */
static bool must_take_turns(const struct stat *a, const struct stat *b) {
    return (a->st_dev == b->st_dev && a->st_ino == b->st_ino) ||
           (S_ISREG(a->st_mode) && S_ISREG(b->st_mode));
}

/* The streams that are being copied, and what `poll` needs of each. */
typedef struct {
    stream **streams;
    struct pollfd *waits;
    size_t count;
} open_streams;

static mr_status start_all_that_may(stream *streams, size_t count, open_streams *open,
                                    mr_error *err) {
    open->count = 0;
    for (stream *next = streams; next < streams + count; next++) {
        bool must_wait = next->is_done;
        for (size_t i = 0; i < open->count && !must_wait; i++)
            must_wait = must_take_turns(&open->streams[i]->info, &next->info);
        if (must_wait) continue;
        if (!next->from.path) MR_TRY(start(next, err));
        open->streams[open->count] = next;
        open->waits[open->count++] = (struct pollfd){.fd = next->from.fd, .events = POLLIN};
    }
    return MR_OK;
}

static mr_status copy_until_one_ends(const open_streams *open, char *block, mr_error *err) {
    for (;;) {
        if (poll(open->waits, open->count, -1) < 0) {
            if (errno == EINTR) continue;
            return mr_error_errno(err, "wait for the piped input");
        }
        for (size_t i = 0; i < open->count; i++) {
            if (open->waits[i].revents) MR_TRY(copy_block(open->streams[i], block, err));
            if (open->streams[i]->is_done) return MR_OK;
        }
    }
}

static mr_status copy_all(stream *streams, size_t count, mr_error *err) {
    open_streams open = {.streams = mr_alloc(count, sizeof(stream *)),
                         .waits = mr_alloc(count, sizeof *open.waits)};
    char *block = mr_resize(NULL, BLOCK_SIZE, 1);
    mr_status status = MR_OK;
    for (size_t ended = 0; ended < count && status == MR_OK; ended++) {
        status = start_all_that_may(streams, count, &open, err);
        if (status == MR_OK) status = copy_until_one_ends(&open, block, err);
    }
    free(block);
    free(open.waits);
    free(open.streams);
    return status;
}

mr_status mr_spool_streams(mr_inputs *const *steps, size_t first_step, size_t step_count,
                           const char *folder, mr_error *err) {
    stream *streams = NULL;
    size_t count = 0;
    mr_status status = MR_OK;
    for (size_t step = 0; step < step_count; step++) {
        for (size_t i = 0; i < steps[step]->stream_count && status == MR_OK; i++) {
            stream next = {.input = &steps[step]->files[steps[step]->streams[i]]};
            next.input->copy =
                mr_sprintf("%s/" MR_SPOOL_PREFIX "%zu-%zu", folder, first_step + step + 1, i);
            if (!mr_store_for(next.input->name)->is_local) {
                status = mr_input_download(next.input, err);
                continue;
            }
            /* If this fails, opening it will. */
            stat(is_standard_input(&next) ? "/dev/stdin" : next.input->name, &next.info);
            MR_PUSH(streams, count, next);
        }
    }
    if (status == MR_OK && count > 0) status = copy_all(streams, count, err);
    for (size_t i = 0; i < count; i++) {
        mr_file_close(&streams[i].to);
        mr_file_close(&streams[i].from);
    }
    free(streams);
    return status;
}
