#include "codec/gzip_members.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <endian.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>

enum {
    HEADER_SIZE = 10,
    LEAST_MEMBER_SIZE = 20,
    /* It keeps a guessed member's content below any size that four bytes of text would spell. */
    MAX_RATIO = 64,
    USUAL_OVERHEAD = 128, /* Of a header and a trailer. */
    WINDOW_SIZE = MR_MAX_GUESSED_MEMBER + 256 * MR_KIB,
    READ_SIZE = 128 * MR_KIB,
};

typedef struct {
    mr_stream *stored;
    mr_member_search *search;
    mr_bytes unread; /* Within `window`. */
    uint64_t read_size;
    bool has_ended, has_failed;
    struct inflate_state inflater;
    char window[WINDOW_SIZE];
    uint8_t discarded[READ_SIZE];
} scanner;

/* Returns false if there is no more. */
static bool read_more(scanner *self) {
    if (self->has_ended) return false;
    memmove(self->window, self->unread.data, self->unread.size);
    self->unread.data = self->window;
    size_t got = 0;
    mr_error ignored; /* Whoever inflates the file instead meets it too. */
    self->has_failed = self->stored->read(self->stored, self->window + self->unread.size, READ_SIZE,
                                          &got, &ignored) != MR_OK;
    self->has_ended = self->has_failed || got == 0;
    if (self->has_ended) return false;
    self->unread.size += got;
    self->read_size += got;
    *self->search->pulse += got;
    return true;
}

static bool may_be_header(const uint8_t *at) {
    return at[0] == 0x1f && at[1] == 0x8b && at[2] == 8 && at[3] < 0x20;
}

/* Whether its extra flags and its system are among those that RFC 1952 lists. */
static bool is_usual_header(const uint8_t *at) {
    return (at[8] == 0 || at[8] == 2 || at[8] == 4) && (at[9] <= 19 || at[9] == 255);
}

/* The distance to the next bytes that may be a header, or 0 if none are near. */
static size_t find_header(scanner *self) {
    size_t at = LEAST_MEMBER_SIZE;
    do {
        const uint8_t *text = (const uint8_t *)self->unread.data;
        while (at + HEADER_SIZE <= self->unread.size) {
            const size_t end = self->unread.size - HEADER_SIZE + 1;
            const uint8_t *found = memchr(text + at, 0x1f, end - at);
            if (found && may_be_header(found)) return (size_t)(found - text);
            at = found ? (size_t)(found - text) + 1 : end;
        }
    } while (at < MR_MAX_GUESSED_MEMBER && read_more(self));
    return 0;
}

/* The size of the content of a member that seems to end after `size` bytes; 0 if that is odd. */
static uint64_t stated_size(const scanner *self, size_t size) {
    const uint8_t *end = (const uint8_t *)self->unread.data + size;
    if (size == 0 || size > MR_MAX_GUESSED_MEMBER || !is_usual_header(end)) return 0;
    uint32_t stated;
    memcpy(&stated, end - sizeof stated, sizeof stated);
    const uint64_t content = le32toh(stated);
    if (content + content / 8 + USUAL_OVERHEAD < size || content > size * MAX_RATIO) return 0;
    return content;
}

/* Its header has been read whole, by the search for the next. */
static bool inflate_member(scanner *self, uint64_t *size) {
    struct inflate_state *state = &self->inflater;
    isal_inflate_init(state);
    state->crc_flag = ISAL_GZIP;
    for (*size = 0; *size <= self->search->longest;) {
        state->next_in = (uint8_t *)self->unread.data;
        state->avail_in = (uint32_t)self->unread.size;
        state->next_out = self->discarded;
        state->avail_out = sizeof self->discarded;
        if (isal_inflate(state) != ISAL_DECOMP_OK) return false;
        self->unread = mr_bytes_after(self->unread, self->unread.size - state->avail_in);
        const size_t given = sizeof self->discarded - state->avail_out;
        *size += given;
        *self->search->pulse += given;
        if (state->block_state == ISAL_BLOCK_FINISH) return true;
        if (given == 0 && (self->unread.size > 0 || !read_more(self))) return false;
    }
    return false;
}

/* Passes over NUL padding. */
static bool find_member(scanner *self) {
    while (self->unread.size > 0 || read_more(self)) {
        if (*self->unread.data) return true;
        self->unread = mr_bytes_after(self->unread, 1);
    }
    return false;
}

/* The first is inflated, since nothing but its header speaks for it. */
static bool walk(scanner *self) {
    mr_member_search *search = self->search;
    while (find_member(self)) {
        const uint64_t start = search->start + self->read_size - self->unread.size;
        const size_t distance = find_header(self);
        if (self->unread.size < HEADER_SIZE || !may_be_header((const uint8_t *)self->unread.data))
            return false;
        uint64_t size = start > search->start ? stated_size(self, distance) : 0;
        if (size > 0)
            self->unread = mr_bytes_after(self->unread, distance);
        else if (!inflate_member(self, &size))
            return false;
        if (!mr_member_search_add(search, start, size)) return true;
    }
    return !self->has_failed;
}

bool mr_guess_gzip_members(mr_stream *stored, mr_member_search *search) {
    scanner *self = MR_NEW(scanner);
    self->stored = stored;
    self->search = search;
    self->unread.data = self->window;
    const bool has_guessed = walk(self);
    free(self);
    return has_guessed;
}
