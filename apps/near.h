/* The stages of `dedup -p near=J`. A record is known by its position, and the first of a connected
 * set has the least.
 *
 * 1. Records that share a band meet in a reduce, which links those that are alike.
 * 2. The links are moved until each leads straight to the first of its set. Rounds alternate
 * between the "large-star" and "small-star" of Kiveris et al., "Connected Components in MapReduce
 * and Beyond", so their number grows only with the logarithm of a set's size.
 * 3. With -p removed=, the first of each set sends itself to the others.
 * 4. The records are sorted by position, and those with no link are printed.
 *
 * Every line between stages is a position, a tab and a mark. A link's mark is followed by its other
 * end, and any other by a tab and some bytes. Reduce gets one position's lines, in sorted order. */
#pragma once

#include <millrace.h>

#include "buffer.h"
#include "minhash.h"
#include "wrapped.h"

#include <assert.h>
#include <stdio.h>

/* A record sorts before all else that is said of it. */
enum {
    WHOLE_RECORD = 'a',
    RECORD_REFERENCE = 'b',
    KEPT_RECORD = 'k', /* The first of its set, as JSON. */
    LARGE_STAR_LINK = 'l',
    SMALL_STAR_LINK = 's'
};

enum { MAX_POSITION_SIZE = 31, MAX_UNREFERENCED_SIZE = 256 };

/* What starts the key of a band, or of a whole signature. No position starts with either. */
enum { BAND_MARK = '\n', COPIES_MARK = '\r' };

#define UNSETTLED_LINKS "links to settle"

/* A copy of what mr_position gave. */
typedef struct {
    uint8_t size;
    char data[MAX_POSITION_SIZE];
} place;

typedef struct {
    mr_bytes position;
    char mark;
    mr_bytes other_end; /* Empty unless it is a link. */
} line_key;

static minhash hasher;

static place copy_position(mr_bytes position) {
    assert(position.size <= MAX_POSITION_SIZE);
    place copy = {.size = (uint8_t)position.size};
    memcpy(copy.data, position.data, copy.size);
    return copy;
}

static mr_bytes position_at(const place *at) {
    return (mr_bytes){at->data, at->size};
}

/* No position is the start of another. */
static bool comes_before(mr_bytes a, mr_bytes b) {
    return memcmp(a.data, b.data, a.size < b.size ? a.size : b.size) < 0;
}

static int emit_line(mr_task *task, line_key key, mr_bytes value) {
    static buffer text;
    text.size = 0;
    return append(task, &text, key.position) || append_byte(task, &text, '\t') ||
           append_byte(task, &text, key.mark) || append(task, &text, key.other_end) ||
           mr_emit(task, bytes_of(&text), value);
}

static int emit_link(mr_task *task, mr_bytes from, char mark, mr_bytes to) {
    return emit_line(task, (line_key){from, mark, to}, MR_NO_VALUE);
}

/* `text` may be a key, or a whole line whose bytes *value is set to. */
static line_key cut_line(mr_bytes text, mr_bytes *value) {
    const char *end = text.data + text.size, *tab = memchr(text.data, '\t', text.size);
    const char *mark = tab + 1, *second_tab = memchr(mark, '\t', (size_t)(end - mark));
    if (value)
        *value =
            second_tab ? (mr_bytes){second_tab + 1, (size_t)(end - second_tab - 1)} : MR_NO_VALUE;
    return (line_key){
        .position = {text.data, (size_t)(tab - text.data)},
        .mark = *mark,
        .other_end = {mark + 1, (size_t)((second_tab ? second_tab : end) - mark - 1)}};
}

static bool is_link(line_key key) {
    return key.other_end.size > 0;
}

/* ---- Finding links ---- */

/* What a record sends to each of its bands. Only the used part of `at` is sent. */
typedef struct {
    sketch sketch;
    uint32_t digest; /* Of the whole signature. */
    place at;
} candidate;

static int emit_hashed(mr_task *task, char mark, uint64_t hash, mr_bytes value) {
    char key[1 + sizeof hash] = {mark};
    memcpy(key + 1, &hash, sizeof hash);
    return mr_emit(task, (mr_bytes){key, sizeof key}, value);
}

/* Emits a row's record, and what will find the matches of the text that these cells make. */
static int emit_candidate(mr_task *task, const mr_rows *rows, size_t row, const mr_cell *cells,
                          size_t count) {
    signature values;
    if (sign(task, &hasher, cells, count, &values)) return 1;
    const uint64_t digest = XXH3_64bits(&values, sizeof values);
    const candidate self = {.sketch = make_sketch(&values),
                            .digest = (uint32_t)digest,
                            .at = copy_position(mr_row_position(task, row))};
    const mr_bytes sent = {(const char *)&self, offsetof(candidate, at.data) + self.at.size};
    if (emit_hashed(task, COPIES_MARK, digest, position_at(&self.at))) return 1;
    for (size_t band = 0; band < hasher.bands; band++)
        if (emit_hashed(task, BAND_MARK, hash_band(&hasher, &values, band), sent)) return 1;

    const mr_bytes record = rows->records[row];
    const mr_bytes reference =
        record.size > MAX_UNREFERENCED_SIZE ? mr_reference(task, record) : MR_NO_VALUE;
    const line_key key = {.position = position_at(&self.at),
                          .mark = reference.data ? RECORD_REFERENCE : WHOLE_RECORD};
    return emit_line(task, key, reference.data ? reference : record);
}

/* A candidate is compared with only so many before it, which keeps a crowded band linear. */
enum { WINDOW_SIZE = 256 };

/* The latest candidates of one band. Those that are known to be connected have the same group. */
typedef struct {
    uint64_t groups[WINDOW_SIZE];
    sketch sketches[WINDOW_SIZE];
    uint32_t digests[WINDOW_SIZE];
    place targets[WINDOW_SIZE]; /* Where a match is linked to: an early member of the group. */
    uint64_t added;
} band_window;

static size_t window_count(const band_window *window) {
    return window->added < WINDOW_SIZE ? (size_t)window->added : WINDOW_SIZE;
}

static void join_groups(band_window *window, uint64_t from, uint64_t into) {
    for (size_t i = 0; i < window_count(window); i++)
        if (window->groups[i] == from) window->groups[i] = into;
}

/* Links the candidate once to each group in which it has a match, and takes it in. */
static int link_candidate(mr_task *task, band_window *window, const candidate *next) {
    uint64_t group = window->added;
    place target = next->at;
    for (size_t i = 0; i < window_count(window); i++) {
        if (window->groups[i] == group) continue;
        const int differences = count_differences(&window->sketches[i], &next->sketch);
        if (differences > hasher.most_differences) continue;
        if (differences == 0 && window->digests[i] == next->digest) return 0; /* See link_copies. */
        if (emit_link(task, position_at(&next->at), LARGE_STAR_LINK,
                      position_at(&window->targets[i])))
            return 1;
        if (group == window->added) {
            group = window->groups[i];
            target = window->targets[i];
        } else {
            join_groups(window, window->groups[i], group);
        }
    }
    const size_t slot = window->added++ % WINDOW_SIZE;
    window->groups[slot] = group;
    window->sketches[slot] = next->sketch;
    window->digests[slot] = next->digest;
    window->targets[slot] = target;
    return 0;
}

static int link_band(mr_task *task, mr_values *candidates) {
    static band_window window;
    window.added = 0;
    for (mr_bytes value; mr_values_next(candidates, &value);) {
        candidate next;
        memcpy(&next, value.data, value.size);
        if (link_candidate(task, &window, &next)) return 1;
    }
    return 0;
}

/* Copies need only one link each, and no crowded band can hide them. */
static int link_copies(mr_task *task, mr_values *positions) {
    mr_bytes position;
    if (!mr_values_next(positions, &position)) return 0;
    const place first = copy_position(position);
    while (mr_values_next(positions, &position))
        if (emit_link(task, position, LARGE_STAR_LINK, position_at(&first))) return 1;
    return 0;
}

static int find_links(mr_task *task, mr_bytes key, mr_values *values) {
    if (key.data[0] == BAND_MARK) return link_band(task, values);
    if (key.data[0] == COPIES_MARK) return link_copies(task, values);
    mr_bytes record;
    return mr_values_next(values, &record) && mr_emit(task, key, record);
}

/* ---- Settling them ---- */

/* A link is written from its later end. Large-star needs it at both. */
static int map_both_ends(mr_task *task, mr_bytes line) {
    mr_bytes value;
    const line_key key = cut_line(line, &value);
    if (key.mark == LARGE_STAR_LINK && emit_link(task, key.other_end, key.mark, key.position))
        return 1;
    return emit_line(task, key, value);
}

/* One position's links, as they go by in the order of their other ends. */
typedef struct {
    mr_bytes centre;
    place first, latest; /* Of the other ends. */
    size_t count;        /* Before the one in hand. */
} star;

/* Links each later neighbour to the earliest in sight. All is settled when no position that has an
 * earlier neighbour has a second one. */
static int large_star(mr_task *task, const star *self, mr_bytes neighbour) {
    const bool has_earlier = comes_before(position_at(&self->first), self->centre);
    if (has_earlier && self->count == 1 && mr_count(task, UNSETTLED_LINKS, 1)) return 1;
    if (comes_before(neighbour, self->centre)) return 0;
    return emit_link(task, neighbour, SMALL_STAR_LINK,
                     has_earlier ? position_at(&self->first) : self->centre);
}

/* Links the centre and its earlier neighbours to the earliest. Only large-star can tell whether
 * that settles them. */
static int small_star(mr_task *task, const star *self, mr_bytes neighbour) {
    if (self->count > 0)
        return emit_link(task, neighbour, LARGE_STAR_LINK, position_at(&self->first));
    return mr_count(task, UNSETTLED_LINKS, 1) ||
           emit_link(task, self->centre, LARGE_STAR_LINK, neighbour);
}

static int move_links(mr_task *task, mr_bytes position, mr_values *values) {
    star self = {.centre = position};
    for (mr_bytes value; mr_values_next(values, &value);) {
        const line_key key = cut_line(mr_values_key(values), NULL);
        if (!is_link(key)) {
            if (mr_emit(task, mr_values_key(values), value)) return 1;
            continue;
        }
        if (bytes_equal(key.other_end, position_at(&self.latest))) continue;
        self.latest = copy_position(key.other_end);
        if (self.count == 0) self.first = self.latest;
        if ((key.mark == LARGE_STAR_LINK ? large_star : small_star)(task, &self, key.other_end))
            return 1;
        self.count++;
    }
    return 0;
}

/* ---- Telling the removed records what they matched ---- */

/* A byte that is no part of a UTF-8 character is escaped as it is in a WARC record's body. */
static int append_json_string(mr_task *task, buffer *to, mr_bytes text) {
    enum { STRAY_BYTES = 0xDC00 };
    if (append_byte(task, to, '"')) return 1;
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        int32_t code;
        const ptrdiff_t size = utf8proc_iterate((const uint8_t *)at, end - at, &code);
        if (size < 0) code = STRAY_BYTES + (unsigned char)*at;
        char escape[sizeof "\\u0000"];
        mr_bytes written = {at, size < 0 ? 1 : (size_t)size};
        at += written.size;
        if (size < 0 || code < ' ')
            written = (mr_bytes){
                escape, (size_t)snprintf(escape, sizeof escape, "\\u%04x", (uint16_t)code)};
        if ((code == '"' || code == '\\') && append_byte(task, to, '\\')) return 1;
        if (append(task, to, written)) return 1;
    }
    return append_byte(task, to, '"');
}

/* A record of JSON stays what it is, but on one line. Any other becomes a string. */
static int append_as_json(mr_task *task, buffer *to, mr_bytes record) {
    const mr_table table = mr_input_table(task, 0);
    if (!table.is_json || table.is_viewed) return append_json_string(task, to, record);
    record = unwrap_line(record);
    if (append(task, to, record)) return 1;
    for (size_t i = to->size - record.size; i < to->size; i++)
        if (to->data[i] == '\n' || to->data[i] == '\r') to->data[i] = ' ';
    return 0;
}

/* A position's record or its reference, kept while the lines after it are read. */
typedef struct {
    char mark;
    buffer bytes;
} held_record;

static int hold_record(mr_task *task, mr_values *values, held_record *held) {
    mr_bytes value = MR_NO_VALUE;
    if (!mr_values_next(values, &value)) return 1;
    held->mark = cut_line(mr_values_key(values), NULL).mark;
    held->bytes.size = 0;
    return append(task, &held->bytes, value);
}

static int read_record(mr_task *task, const held_record *held, mr_bytes *record) {
    *record = bytes_of(&held->bytes);
    return held->mark == RECORD_REFERENCE ? mr_dereference(task, *record, record) : 0;
}

static int map_earlier_end(mr_task *task, mr_bytes line) {
    mr_bytes value;
    const line_key key = cut_line(line, &value);
    return is_link(key) ? emit_link(task, key.other_end, key.mark, key.position)
                        : emit_line(task, key, value);
}

static int send_kept_record(mr_task *task, mr_bytes position, mr_values *values) {
    static held_record held;
    static buffer json;
    if (hold_record(task, values, &held) ||
        emit_line(task, (line_key){.position = position, .mark = held.mark}, bytes_of(&held.bytes)))
        return 1;
    json.size = 0;
    for (mr_bytes value, record; mr_values_next(values, &value);) {
        if (json.size == 0 &&
            (read_record(task, &held, &record) || append_as_json(task, &json, record)))
            return 1;
        const line_key to = {.position = cut_line(mr_values_key(values), NULL).other_end,
                             .mark = KEPT_RECORD};
        if (emit_line(task, to, bytes_of(&json))) return 1;
    }
    return 0;
}

/* ---- Printing ---- */

static int map_as_it_is(mr_task *task, mr_bytes line) {
    mr_bytes value;
    const line_key key = cut_line(line, &value);
    return emit_line(task, key, value);
}

static int set_aside(mr_task *task, const held_record *removed, mr_bytes kept) {
    static buffer line;
    mr_bytes record;
    line.size = 0;
    return read_record(task, removed, &record) || append(task, &line, mr_str("{\"removed\":")) ||
           append_as_json(task, &line, record) || append(task, &line, mr_str(",\"kept\":")) ||
           append(task, &line, kept) || append_byte(task, &line, '}') ||
           mr_emit_to(task, mr_param(task, "removed"), bytes_of(&line), MR_NO_VALUE);
}

static int print_if_first(mr_task *task, mr_bytes position, mr_values *values) {
    static held_record held;
    mr_bytes match, record;
    if (hold_record(task, values, &held)) return 1;
    if (!mr_values_next(values, &match))
        return read_record(task, &held, &record) || mr_emit(task, record, MR_NO_VALUE);
    if (cut_line(mr_values_key(values), NULL).mark != KEPT_RECORD) return 0;
    return set_aside(task, &held, match);
}

static int declare_removed(mr_task *task, mr_app *app) {
    app->outputs = mr_param(task, "removed");
    return 0;
}

static const mr_app print_firsts =
    MR_STAGE(.input = MR_INPUT_RAW_LINES, .flags = MR_SORTED | MR_KEEPS_FORMAT, .group_fields = 1,
             .configure = declare_removed, .map = map_as_it_is, .reduce = print_if_first);

static const mr_app send_matches =
    MR_STAGE(.input = MR_INPUT_RAW_LINES, .group_fields = 1, .map = map_earlier_end,
             .reduce = send_kept_record, .then = &print_firsts);

static int choose_next_stage(mr_task *task, mr_app *app) {
    app->then = mr_param(task, "removed") ? &send_matches : &print_firsts;
    return 0;
}

static const mr_app settle_links =
    MR_STAGE(.input = MR_INPUT_RAW_LINES, .group_fields = 1, .until = UNSETTLED_LINKS,
             .configure = choose_next_stage, .map = map_both_ends, .reduce = move_links);
