#include "cluster/launch/delivery.h"

#include "base/log.h"
#include "base/units.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { PIECE_SIZE = 64 * MR_KIB, LONGEST_SILENCE_S = 30 };

struct mr_delivery {
    const char *host;
    const mr_program_bundle *bundle;
    mr_bytes secret_line;
    int pipe;
    struct event *writable, *silence;
    bool has_sent_file;

    /* What is still to write: the text, or the file from `offset` on. */
    mr_bytes text;
    const mr_bundled_file *file;
    uint64_t offset;
};

/* If the file has shrunk, zeros stand for the rest, and the host refuses them. */
static mr_bytes read_piece(const mr_delivery *self, char *room) {
    const size_t size = (size_t)MR_MIN(self->file->size - self->offset, (uint64_t)PIECE_SIZE);
    const ssize_t got = pread(self->file->file.fd, room, size, (off_t)self->offset);
    if (got > 0) return (mr_bytes){room, (size_t)got};
    return (mr_bytes){memset(room, 0, size), size};
}

/* A command that has closed its input is left to end, and to say why. */
static void write_piece(int fd, short events, void *owner) {
    mr_delivery *self = owner;
    char room[PIECE_SIZE];
    const mr_bytes piece = self->file ? read_piece(self, room) : self->text;
    if (piece.size == 0) return;
    const ssize_t written = write(self->pipe, piece.data, piece.size);
    if (written < 0 && errno != EAGAIN) return;
    if (written > 0 && self->file) self->offset += (uint64_t)written;
    if (written > 0 && !self->file) self->text = mr_bytes_after(self->text, (size_t)written);
    event_add(self->writable, NULL);
}

static void send_text(mr_delivery *self, mr_bytes text) {
    self->text = text;
    self->file = NULL;
    write_piece(self->pipe, EV_WRITE, self);
}

static void send_file(mr_delivery *self, mr_bytes digits) {
    char *text = mr_strndup(digits.data, digits.size);
    uint64_t number;
    const mr_status status =
        mr_parse_count(text, 0, self->bundle->count - 1, &number, &(mr_error){0});
    free(text);
    if (status != MR_OK) return;
    if (!self->has_sent_file) mr_note("%s: sending millrace, for the host to keep", self->host);
    self->has_sent_file = true;
    self->file = &self->bundle->files[number];
    self->offset = 0;
    mr_detail("%s: sending %s (%s)", self->host, self->file->name,
              mr_size_text(self->file->size).text);
    write_piece(self->pipe, EV_WRITE, self);
}

/* It is no failure, since the command may be waiting in a queue. */
static void report_silence(int fd, short events, void *owner) {
    const mr_delivery *self = owner;
    mr_log("%s: no answer from its shell in %d s; millrace can be sent only by a launcher that "
           "passes all input on, and all output back at once",
           self->host, LONGEST_SILENCE_S);
}

mr_delivery *mr_delivery_new(int pipe, const char *host, const mr_program_bundle *bundle,
                             mr_bytes secret_line, mr_loop *loop) {
    mr_delivery *self = MR_NEW(mr_delivery);
    *self = (mr_delivery){.host = host,
                          .bundle = bundle,
                          .secret_line = secret_line,
                          .pipe = pipe,
                          .writable = event_new(loop->base, pipe, EV_WRITE, write_piece, self),
                          .silence = evtimer_new(loop->base, report_silence, self)};
    fcntl(pipe, F_SETFL, O_NONBLOCK);
    if (bundle) evtimer_add(self->silence, &(struct timeval){.tv_sec = LONGEST_SILENCE_S});
    send_text(self, bundle ? mr_buffer_bytes(&bundle->script) : secret_line);
    return self;
}

void mr_delivery_answer(mr_delivery *self, mr_bytes line) {
    const mr_bytes send = mr_str(MR_REQUEST_MARK "send ");
    if (!self->bundle) return;
    evtimer_del(self->silence);
    if (mr_bytes_start_with(line, send)) {
        send_file(self, mr_bytes_after(line, send.size));
    } else if (mr_bytes_equal(line, mr_str(MR_REQUEST_MARK "ready"))) {
        self->bundle = NULL; /* From here on, the output is the worker's and its tasks'. */
        send_text(self, self->secret_line);
    }
}

void mr_delivery_free(mr_delivery *self) {
    if (!self) return;
    event_free(self->writable);
    event_free(self->silence);
    close(self->pipe);
    free(self);
}
