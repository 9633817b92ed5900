#include "codec/convert.h"

#include "base/child.h"
#include "base/machine_fault.h"
#include "base/process.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>

enum { INPUT_SIZE = 128 * MR_KIB };

/* What both transformations start with. */
typedef struct {
    mr_stream stream;
    mr_stream *source;
    mr_bytes unread;
    bool source_ended;
    char buffer[INPUT_SIZE];
} stage;

/* Keeps the unread bytes, which are at most part of a character. */
static mr_status refill(stage *self, mr_error *err) {
    size_t kept = self->unread.size, got;
    if (kept > 0) memmove(self->buffer, self->unread.data, kept);
    MR_TRY(self->source->read(self->source, self->buffer + kept, INPUT_SIZE - kept, &got, err));
    self->unread = (mr_bytes){self->buffer, kept + got};
    self->source_ended = got == 0;
    return MR_OK;
}

typedef struct {
    stage base;
    const char *encoding;
    iconv_t state;
    uint64_t converted;
} converter;

static bool is_open(iconv_t state) {
    return (intptr_t)state != -1;
}

mr_status mr_check_encoding(const char *encoding, mr_error *err) {
    iconv_t state = iconv_open("UTF-8", encoding);
    if (!is_open(state))
        return mr_error_set(err, MR_USAGE, "there is no encoding %s; `iconv -l` lists them",
                            encoding);
    iconv_close(state);
    return MR_OK;
}

static mr_status read_converted(mr_stream *stream, char *into, size_t size, size_t *got,
                                mr_error *err) {
    converter *self = (converter *)stream;
    stage *base = &self->base;
    if (!is_open(self->state)) return mr_check_encoding(self->encoding, err);
    for (;;) {
        char *from = (char *)base->unread.data, *to = into;
        size_t left = base->unread.size, room = size;
        /* With no input, iconv gives up a character that it was holding back. */
        bool flushing = left == 0 && base->source_ended;
        bool invalid =
            (left > 0 || flushing) &&
            iconv(self->state, flushing ? NULL : &from, &left, &to, &room) == (size_t)-1 &&
            (errno == EILSEQ || (errno == EINVAL && base->source_ended));
        self->converted += base->unread.size - left;
        base->unread = (mr_bytes){from, left};
        if ((*got = size - room) > 0 || flushing) return MR_OK;
        if (invalid)
            return mr_error_set(err, MR_BAD_FILE,
                                "byte %" PRIu64 " is not valid %s; is --encoding right?",
                                self->converted + 1, self->encoding);
        MR_TRY(refill(base, err));
    }
}

const char *mr_marked_encoding(mr_bytes first_bytes) {
    static const struct {
        mr_bytes mark;
        const char *encoding;
    } MARKS[] = {
        {{"\xef\xbb\xbf", 3}, "UTF-8"},  {{"\xff\xfe\0\0", 4}, "UTF-32"},
        {{"\0\0\xfe\xff", 4}, "UTF-32"}, {{"\xff\xfe", 2}, "UTF-16"},
        {{"\xfe\xff", 2}, "UTF-16"},
    };
    for (size_t i = 0; i < MR_COUNT(MARKS); i++)
        if (mr_bytes_start_with(first_bytes, MARKS[i].mark)) return MARKS[i].encoding;
    return NULL;
}

static mr_status read_unconverted(mr_stream *stream, char *into, size_t size, size_t *got,
                                  mr_error *err) {
    stage *self = (stage *)stream;
    if (self->unread.size == 0) return self->source->read(self->source, into, size, got, err);
    *got = MR_MIN(size, self->unread.size);
    memcpy(into, self->unread.data, *got);
    self->unread = mr_bytes_after(self->unread, *got);
    return MR_OK;
}

/* The first read, which chooses how the others go. */
static mr_status read_mark(mr_stream *stream, char *into, size_t size, size_t *got, mr_error *err) {
    enum { LONGEST_MARK = 4 };
    converter *self = (converter *)stream;
    stage *base = &self->base;
    while (base->unread.size < LONGEST_MARK && !base->source_ended) MR_TRY(refill(base, err));
    const char *marked = mr_marked_encoding(base->unread);
    if (marked) self->encoding = strcmp(marked, "UTF-8") == 0 ? "" : marked;
    if (*self->encoding) self->state = iconv_open("UTF-8", self->encoding);
    stream->read = *self->encoding ? read_converted : read_unconverted;
    return stream->read(stream, into, size, got, err);
}

static void close_converter(mr_stream *stream) {
    converter *self = (converter *)stream;
    if (self->state && is_open(self->state)) iconv_close(self->state);
    mr_stream_close(self->base.source);
    free(self);
}

mr_stream *mr_convert_to_utf8(mr_stream *source, const char *encoding, bool heeds_mark) {
    converter *self = mr_resize(NULL, 1, sizeof *self); /* The buffer needs no zeroing. */
    self->base.unread = mr_str("");
    self->base.source_ended = false;
    self->converted = 0;
    self->base.stream = (mr_stream){heeds_mark ? read_mark : read_converted, close_converter};
    self->base.source = source;
    self->encoding = encoding;
    self->state = heeds_mark ? NULL : iconv_open("UTF-8", encoding);
    return &self->base.stream;
}

typedef struct {
    stage base;
    const char *command, *path;
    mr_shell_words words;
    mr_child child;
    size_t delivered; /* Of the child's output. */
} decoder;

static mr_status start_decoder(decoder *self, mr_error *err) {
    char *variable = mr_sprintf("MILLRACE_INPUT=%s", self->path);
    self->words = mr_shell(self->command, self->path);
    mr_child_options options = {self->words.argv, &(mr_strings){&variable, 1}, ""};
    mr_status status = mr_child_start(&self->child, &options, err);
    free(variable);
    return status;
}

/* A decoder that was killed, or that the shell could not start, says nothing about the file. */
static bool blames_file(int wait_status) {
    enum { CANNOT_RUN = 126, LAST_SIGNAL = 128 + 64 };
    return WIFEXITED(wait_status) &&
           (WEXITSTATUS(wait_status) < CANNOT_RUN || WEXITSTATUS(wait_status) > LAST_SIGNAL);
}

static mr_status read_decoded(mr_stream *stream, char *into, size_t size, size_t *got,
                              mr_error *err) {
    decoder *self = (decoder *)stream;
    stage *base = &self->base;
    mr_child *child = &self->child;
    if (!child->options.argv) MR_TRY(start_decoder(self, err));
    if (self->delivered == child->output.size) self->delivered = child->output.size = 0;
    while (child->output.size == 0 && !mr_child_finished(child)) {
        if (base->unread.size == 0 && !base->source_ended) MR_TRY(refill(base, err));
        if (base->source_ended) mr_child_close_input(child);
        base->source_ended = !mr_child_is_reading(child);
        MR_TRY(mr_child_step(child, &base->unread, err));
    }
    *got = MR_MIN(size, child->output.size - self->delivered);
    if (*got > 0) memcpy(into, child->output.data + self->delivered, *got);
    self->delivered += *got;
    if (*got > 0 || child->wait_status == 0) return MR_OK;
    mr_error_set(err, MR_APP_FAILED, "the decoder `%s` %s", self->command,
                 mr_describe_exit(child->wait_status).text);
    mr_child_append_tail(child, err);
    const bool is_bad = blames_file(child->wait_status) &&
                        !mr_death_blames_machine(child->wait_status) &&
                        !mr_complaint_blames_machine(mr_buffer_bytes(&child->tail), mr_str(""));
    return err->code = is_bad ? MR_BAD_FILE : MR_FAILED;
}

static void close_decoder(mr_stream *stream) {
    decoder *self = (decoder *)stream;
    mr_child_end(&self->child);
    mr_stream_close(self->base.source);
    free(self);
}

mr_stream *mr_decode_with(mr_stream *source, const char *command, const char *path) {
    decoder *self = MR_NEW(decoder);
    self->base.stream = (mr_stream){read_decoded, close_decoder};
    self->base.source = source;
    self->command = command;
    self->path = path;
    return &self->base.stream;
}
