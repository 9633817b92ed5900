/* simdjson's own parsers do not serve. The DOM forgets how a number was written, and refuses NaN,
 * lone surrogates and long integers; On Demand does not check what it skips. So this takes only the
 * tokens, which is the part that needs vector code. */
#include "format/json.h"

#include "base/log.h"
#include "base/text.h"
#include "format/json_text.h"

enum { MAX_TOKENIZED_AHEAD = MR_MIB }; /* Offsets may take four times the size of the text. */

/* A place in a record's tokens. */
typedef struct {
    const char *text;
    const uint32_t *next;
    uint32_t end; /* Of the record, in `text`. */
    bool has_escapes;
} cursor;

/* The next token's first byte, or 0 after the last. */
MR_HOT_INLINE char peek(const cursor *at) {
    return MR_LIKELY(*at->next < at->end) ? at->text[*at->next] : '\0';
}

MR_HOT_INLINE bool accept(cursor *at, char byte) {
    if (peek(at) != byte) return false;
    at->next++;
    return true;
}

/* The text of the tokens from `first` to the cursor. */
MR_HOT_INLINE mr_bytes text_since(const cursor *at, const uint32_t *first) {
    const char *end = at->text + MR_MIN(*at->next, at->end);
    while (MR_UNLIKELY((unsigned char)end[-1] <= ' ') &&
           (end[-1] == ' ' || end[-1] == '\n' || end[-1] == '\r' || end[-1] == '\t'))
        end--;
    return mr_bytes_between(at->text + *first, end);
}

MR_HOT_INLINE bool skip_scalar(cursor *at, char first) {
    if (!first) return false;
    at->next++;
    if (first == '"') return true;
    const mr_bytes text = text_since(at, at->next - 1);
    if (MR_LIKELY(mr_json_is_number(text)) || mr_json_is_word(text)) return true;
    at->next--;
    return false;
}

MR_HOT_INLINE bool opens(char byte) {
    return byte == '{' || byte == '[';
}

MR_HOT_INLINE char closer_of(char opener) {
    return opener == '{' ? '}' : ']';
}

/* It does not recurse, so any depth will do. */
static bool skip_nested(mr_buffer *closers, cursor *at) {
    closers->size = 0;
    for (;;) {
        const char first = peek(at), closer = closer_of(first);
        bool has_ended = true;
        if (opens(first)) {
            at->next++;
            has_ended = accept(at, closer);
            if (!has_ended) mr_buffer_append_byte(closers, closer);
        } else if (!skip_scalar(at, first)) {
            return false;
        }
        while (has_ended && closers->size > 0 && accept(at, closers->data[closers->size - 1]))
            closers->size--;
        if (closers->size == 0) return true;
        if (has_ended && !accept(at, ',')) return false;
        if (closers->data[closers->size - 1] == '}' && !(accept(at, '"') && accept(at, ':')))
            return false;
    }
}

MR_HOT_INLINE bool skip_value(mr_json_finder *finder, cursor *at) {
    const char first = peek(at);
    if (!opens(first)) return skip_scalar(at, first);
    cursor copy = *at; /* So that the caller's can stay in registers. */
    const bool is_right = skip_nested(&finder->closers, &copy);
    at->next = copy.next;
    return is_right;
}

MR_HOT_INLINE mr_bytes string_value(const cursor *at, mr_bytes written, mr_buffer *room) {
    const mr_bytes inside = {written.data + 1, written.size - 2};
    return at->has_escapes ? mr_json_decode(inside, room) : inside;
}

MR_HOT_INLINE mr_cell cell_since(const cursor *at, const uint32_t *first, mr_buffer *room) {
    const mr_bytes text = text_since(at, first);
    switch (*text.data) {
    case '"': return mr_text_cell(string_value(at, text, room));
    case 'n': return mr_cell_without_text(MR_CELL_NULL);
    case 'N': return (mr_cell){text, MR_CELL_NULL};
    case 't':
    case 'f':
    case '{':
    case '[': return (mr_cell){text, MR_CELL_JSON};
    default: return (mr_cell){text, MR_CELL_NUMBER};
    }
}

/* Takes a member's name, still in its quotes, and the colon. */
MR_HOT_INLINE bool take_name(cursor *at, mr_bytes *name) {
    if (!accept(at, '"')) return false;
    *name = text_since(at, at->next - 1);
    return accept(at, ':');
}

/* A search for the paths in one record. */
typedef struct {
    mr_json_finder *finder;
    mr_buffer *room;
    mr_cell *found;
} search;

/* Moves the paths that lead to a value on to one of its children, if they go there. */
MR_HOT_INLINE bool enter(mr_json_finder *finder, size_t depth, mr_json_step child) {
    bool is_wanted = false;
    for (mr_json_path *path = finder->paths; path < finder->paths + finder->count; path++) {
        if (path->matched != depth || path->length == depth) continue;
        const mr_json_step *step = &path->steps[depth];
        if (child.name.data ? mr_keys_equal(step->name, child.name) && step->name.data
                            : step->index == child.index) {
            path->matched++;
            path->reached = MR_MAX(path->reached, path->matched);
            is_wanted = true;
        }
    }
    if (MR_UNLIKELY(finder->nearest) && finder->paths->matched == depth &&
        finder->paths->reached == depth)
        mr_nearest_offer(finder->nearest, child.name);
    return is_wanted;
}

static bool search_children(const search *self, cursor *place, size_t depth);

/* Reads a value that some path leads to or through, and moves those paths back to its parent. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than a path is long.
MR_HOT_INLINE bool search_value(const search *self, cursor *at, size_t depth) {
    mr_json_finder *finder = self->finder;
    const uint32_t *first = at->next;
    cursor inner = *at;
    const bool is_right =
        opens(peek(at)) ? search_children(self, &inner, depth) : skip_scalar(at, peek(at));
    at->next = MR_MAX(at->next, inner.next);
    for (size_t i = 0; i < finder->count; i++) {
        mr_json_path *path = &finder->paths[i];
        if (path->matched != depth) continue;
        if (depth > 0) path->matched--;
        if (path->length != depth || !is_right) continue;
        self->found[i] = cell_since(at, first, self->room);
    }
    return is_right;
}

MR_HOT_INLINE void take_simple_member(const search *self, mr_bytes name, const cursor *after) {
    const mr_json_finder *finder = self->finder;
    for (size_t i = 0, count = finder->count; i < count; i++) {
        const mr_json_path *path = &finder->paths[i];
        if (path->steps->name.size == name.size && mr_keys_equal(path->steps->name, name))
            self->found[i] = cell_since(after, after->next - 1, self->room);
    }
}

/* Most records are one object of strings and numbers, with no escapes, in which a member is four
 * tokens. Returns false, and leaves the cursor, if this is not one. */
MR_HOT_INLINE bool search_flat_object(const search *self, cursor *place) {
    const char *text = place->text;
    cursor at = {text, place->next, place->end, .has_escapes = false};
    if (place->has_escapes || peek(&at) != '{') return false;
    do {
        const uint32_t *token = at.next + 1; /* Name, colon, value, and comma or brace. */
        if (token[3] >= at.end || text[token[0]] != '"' || text[token[1]] != ':' ||
            text[token[1] - 1] != '"')
            return false;
        at.next = token + 2;
        if (!skip_scalar(&at, text[token[2]])) return false;
        take_simple_member(self, (mr_bytes){text + token[0] + 1, token[1] - token[0] - 2}, &at);
    } while (text[*at.next] == ',');
    if (text[*at.next] != '}') return false;
    place->next = at.next + 1;
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than a path is long.
static bool search_children(const search *self, cursor *place, size_t depth) {
    mr_json_finder *finder = self->finder;
    cursor at = *place;
    const char closer = closer_of(at.text[*at.next++]);
    bool is_right = true;
    for (size_t index = 0; is_right && !accept(&at, closer); index++) {
        mr_json_step child = {MR_NO_VALUE, index};
        is_right =
            (index == 0 || accept(&at, ',')) && (closer == ']' || take_name(&at, &child.name));
        if (!is_right) break;
        if (child.name.data && at.has_escapes) {
            finder->name.size = 0;
            mr_buffer_reserve(&finder->name, child.name.size);
        }
        if (child.name.data) child.name = string_value(&at, child.name, &finder->name);
        is_right = enter(finder, depth, child) ? search_value(self, &at, depth + 1)
                                               : skip_value(finder, &at);
    }
    place->next = at.next;
    return is_right;
}

static bool list_children(mr_json_finder *finder, cursor *at, mr_cell_list *out) {
    const char closer = closer_of(at->text[*at->next++]);
    while (!accept(at, closer)) {
        mr_bytes name = MR_NO_VALUE;
        if ((out->count > 0 && !accept(at, ',')) || (closer == '}' && !take_name(at, &name)))
            return false;
        if (name.data) name = string_value(at, name, &out->room);
        const uint32_t *first = at->next;
        if (!skip_value(finder, at)) return false;
        mr_cell_list_add(out, name, cell_since(at, first, &out->room));
    }
    return true;
}

static const char *find_backslash(const char *from, mr_bytes text) {
    const char *end = text.data + text.size, *found = memchr(from, '\\', (size_t)(end - from));
    return found ? found : end;
}

static bool tokenize(mr_json_finder *finder, mr_bytes text) {
    size_t count;
    finder->next = mr_json_tokenize(&finder->tokenizer, text.data, text.size, &count);
    finder->tokenized = finder->next ? text : MR_NO_VALUE;
    finder->backslash = find_backslash(text.data, text);
    return finder->next;
}

/* A line's tokens are the same among other lines as alone, since no string holds a line end. */
MR_HOT_INLINE bool is_line_of(mr_bytes record, mr_bytes lines) {
    if (!mr_starts_in(record, lines)) return false;
    const size_t start = (size_t)(record.data - lines.data), end = start + record.size;
    return (start == 0 || lines.data[start - 1] == '\n') &&
           (end == lines.size ||
            (end < lines.size && (lines.data[end] == '\n' || lines.data[end] == '\r')));
}

/* Moves to a record's first token, if the record lies ahead in the text that has been tokenized. */
MR_HOT_INLINE bool seek(mr_json_finder *finder, mr_bytes record) {
    if (!is_line_of(record, finder->tokenized) || record.data < finder->passed) return false;
    while (finder->tokenized.data + *finder->next < record.data) finder->next++;
    if (finder->backslash < record.data)
        finder->backslash = find_backslash(record.data, finder->tokenized);
    return true;
}

static bool tokenize_ahead(mr_json_finder *finder, mr_bytes record) {
    const mr_bytes lines = finder->expected;
    if (!is_line_of(record, lines)) return false;
    finder->expected = MR_NO_VALUE;
    return tokenize(finder, mr_bytes_between(record.data, lines.data + lines.size));
}

static mr_status refuse(mr_bytes record, const char *place, mr_error *err) {
    if (place >= record.data + record.size)
        return mr_error_set(err, MR_APP_FAILED, "the JSON is unfinished in %s",
                            mr_quote(record).text);
    return mr_error_set(err, MR_APP_FAILED, "the JSON is wrong near byte %zu of %s",
                        (size_t)(place - record.data) + 1, mr_quote(record).text);
}

/* Finds a control character in a string, or else the record's end. */
static const char *find_bad_string(mr_bytes record) {
    bool is_inside = false;
    for (size_t i = 0; i < record.size; i++) {
        if (is_inside && (unsigned char)record.data[i] < ' ') return record.data + i;
        if (record.data[i] == '"') is_inside = !is_inside;
        if (record.data[i] == '\\') i++;
    }
    return record.data + record.size;
}

MR_HOT_INLINE mr_status begin_record(mr_json_finder *finder, mr_bytes record, cursor *at,
                                     mr_error *err) {
    const bool is_among_lines = seek(finder, record) || tokenize_ahead(finder, record);
    if (!is_among_lines && !tokenize(finder, record))
        return refuse(record, find_bad_string(record), err);
    const char *text = finder->tokenized.data, *end = record.data + record.size;
    *at = (cursor){text, finder->next, (uint32_t)(end - text), finder->backslash < end};
    finder->passed = end;
    if (!is_among_lines) finder->tokenized = MR_NO_VALUE; /* The caller may change that text. */
    const char *bad =
        at->has_escapes ? mr_json_find_bad_escape(mr_bytes_between(finder->backslash, end)) : NULL;
    return bad ? refuse(record, bad, err) : MR_OK;
}

MR_HOT_INLINE mr_status end_record(mr_json_finder *finder, mr_bytes record, const cursor *at,
                                   bool is_right, mr_error *err) {
    finder->next = at->next;
    return is_right && *at->next >= at->end ? MR_OK : refuse(record, at->text + *at->next, err);
}

mr_status mr_json_find(mr_json_finder *finder, mr_bytes record, mr_buffer *room, mr_cell *out,
                       mr_error *err) {
    for (size_t i = 0; i < finder->count; i++) out[i] = mr_cell_without_text(MR_CELL_ABSENT);
    record = mr_without_bom(record);
    cursor at = {0};
    MR_TRY(begin_record(finder, record, &at, err));
    const search self = {finder, room, out};
    const bool is_right =
        (finder->are_members && !finder->nearest && search_flat_object(&self, &at)) ||
        *at.next >= at.end || search_value(&self, &at, 0);
    return end_record(finder, record, &at, is_right, err);
}

mr_status mr_json_list(mr_json_finder *finder, mr_bytes record, mr_cell_list *out, mr_error *err) {
    mr_cell_list_start(out, record.size);
    record = mr_without_bom(record);
    cursor at = {0};
    MR_TRY(begin_record(finder, record, &at, err));
    bool is_right = *at.next >= at.end;
    if (opens(peek(&at))) {
        is_right = list_children(finder, &at, out);
    } else if (skip_scalar(&at, peek(&at))) {
        mr_cell_list_add(out, MR_NO_VALUE, cell_since(&at, at.next - 1, &out->room));
        is_right = true;
    }
    return end_record(finder, record, &at, is_right, err);
}

void mr_json_take_paths(mr_json_finder *finder, mr_json_path *paths, size_t count) {
    free(finder->paths);
    finder->paths = paths;
    finder->count = count;
    finder->are_members = true;
    for (const mr_json_path *path = paths; path < paths + count; path++)
        if (path->length != 1 || !path->steps->name.data) finder->are_members = false;
}

mr_status mr_json_set_paths(mr_json_finder *finder, const char *const *texts, size_t count,
                            mr_error *err) {
    mr_json_path *paths = mr_alloc(count, sizeof *paths);
    mr_status status = MR_OK;
    for (size_t i = 0; i < count && status == MR_OK; i++)
        status = mr_json_path_parse(texts[i], &paths[i], err);
    mr_json_take_paths(finder, paths, count);
    return status;
}

void mr_json_expect(mr_json_finder *finder, mr_bytes lines) {
    finder->expected = lines.size <= MAX_TOKENIZED_AHEAD ? lines : MR_NO_VALUE;
    finder->tokenized = MR_NO_VALUE;
}

void mr_json_finder_free(mr_json_finder *finder) {
    mr_json_tokenizer_free(finder->tokenizer);
    mr_buffer_free(&finder->closers);
    mr_buffer_free(&finder->name);
    free(finder->paths);
}
