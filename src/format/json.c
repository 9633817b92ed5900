#include "format/json.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <yajl/yajl_parse.h>

enum { GO_ON = 1 };

/* Reads .name, ."any name", [N] or .[N], and returns what follows it; or NULL. */
static const char *parse_step(const char *at, mr_json_step *step) {
    at += at[0] == '.' && at[1] == '[';
    if (*at == '[') {
        size_t digits = strspn(++at, "0123456789");
        *step = (mr_json_step){MR_NO_VALUE, strtoul(at, NULL, 10)};
        return digits > 0 && at[digits] == ']' ? at + digits + 1 : NULL;
    }
    if (*at++ != '.') return NULL;
    bool quoted = *at == '"';
    at += quoted;
    *step = (mr_json_step){{at, strcspn(at, quoted ? "\"" : ".[]\"")}};
    at += step->name.size;
    return (quoted ? *at == '"' : step->name.size > 0) ? at + quoted : NULL;
}

static mr_status parse_path(const char *text, mr_json_path *path, mr_error *err) {
    *path = (mr_json_path){0};
    const char *at = *text == '.' ? text + !text[1] : NULL;
    for (; at && *at; path->length++) {
        if (path->length == MR_JSON_MAX_STEPS)
            return mr_error_set(err, MR_BAD_INPUT, "a JSON path has at most %d steps",
                                MR_JSON_MAX_STEPS);
        at = parse_step(at, &path->steps[path->length]);
    }
    if (at) return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT,
                        "%s is not a JSON path such as .text, .a.b[0] or .\"a.b\"",
                        mr_quote(mr_str(text)).text);
}

mr_status mr_json_set_paths(mr_json_finder *finder, const char *const *texts, size_t count,
                            mr_error *err) {
    finder->paths = mr_resize(finder->paths, count, sizeof *finder->paths);
    finder->count = count;
    for (size_t i = 0; i < count; i++) MR_TRY(parse_path(texts[i], &finder->paths[i], err));
    return MR_OK;
}

static bool is_same_step(mr_json_step a, mr_json_step b) {
    return !a.name.data == !b.name.data && a.index == b.index && mr_bytes_equal(a.name, b.name);
}

/* The parser has come to another member or element of the innermost object or array. */
static void move_to(mr_json_finder *finder, mr_json_step step) {
    size_t above = finder->depth - 1;
    for (mr_json_path *path = finder->paths; path < finder->paths + finder->count; path++) {
        if (path->matched < above || path->length <= above) continue;
        path->matched = above + is_same_step(path->steps[above], step);
        path->reached = MR_MAX(path->reached, path->matched);
        if (finder->nearest && path->reached == above) mr_nearest_offer(finder->nearest, step.name);
    }
}

static bool leads_here(const mr_json_finder *finder, size_t path) {
    return finder->paths[path].length == finder->depth &&
           finder->paths[path].matched == finder->depth;
}

/* A string that had escapes is in the parser's own buffer, which the next one overwrites. */
static mr_bytes keep(mr_json_finder *finder, mr_bytes text) {
    if (mr_starts_in(text, finder->record)) return text;
    char *copy = finder->room->data + finder->room->size;
    finder->room->size += text.size;
    return mr_bytes_between(copy, mr_put_bytes(copy, text));
}

static int on_value(mr_json_finder *finder, mr_bytes text) {
    size_t depth = finder->depth;
    if (depth == 0) finder->roots++;
    if (finder->roots > 1 || depth > MR_JSON_MAX_STEPS) return finder->roots == 1;
    if (finder->open[depth].is_array)
        move_to(finder, (mr_json_step){MR_NO_VALUE, finder->open[depth].elements++});
    for (size_t i = 0; i < finder->count; i++)
        if (leads_here(finder, i)) finder->found[i] = text.size ? keep(finder, text) : mr_str("");
    return GO_ON;
}

static const char *parser_place(const mr_json_finder *finder) {
    return finder->record.data + yajl_get_bytes_consumed(finder->parser);
}

/* Until it closes, an object or array is found as just its bracket. */
static int on_open(mr_json_finder *finder, bool is_array) {
    int verdict = on_value(finder, (mr_bytes){parser_place(finder) - 1, 1});
    if (++finder->depth <= MR_JSON_MAX_STEPS) {
        finder->open[finder->depth].is_array = is_array;
        finder->open[finder->depth].elements = 0;
    }
    return verdict;
}

static int on_close(void *self) {
    mr_json_finder *finder = self;
    finder->depth--;
    for (size_t i = 0; i < finder->count; i++) {
        finder->paths[i].matched = MR_MIN(finder->paths[i].matched, finder->depth);
        if (leads_here(finder, i))
            finder->found[i] = mr_bytes_between(finder->found[i].data, parser_place(finder));
    }
    return GO_ON;
}

static int on_null(void *self) {
    return on_value(self, mr_str(""));
}

static int on_boolean(void *self, int value) {
    return on_value(self, mr_str(value ? "true" : "false"));
}

static int on_number(void *self, const char *text, size_t size) {
    return on_value(self, (mr_bytes){text, size});
}

static int on_string(void *self, const unsigned char *text, size_t size) {
    return on_value(self, (mr_bytes){(const char *)text, size});
}

static int on_name(void *self, const unsigned char *text, size_t size) {
    move_to(self, (mr_json_step){{(const char *)text, size}});
    return GO_ON;
}

static int on_object(void *self) {
    return on_open(self, false);
}

static int on_array(void *self) {
    return on_open(self, true);
}

/* One parser takes all the records as a stream of values, which saves making one for each. */
static yajl_handle new_parser(mr_json_finder *finder) {
    static const yajl_callbacks CALLBACKS = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_name,
        .yajl_end_map = on_close,
        .yajl_start_array = on_array,
        .yajl_end_array = on_close,
    };
    yajl_handle parser = mr_allocated(yajl_alloc(&CALLBACKS, NULL, finder));
    yajl_config(parser, yajl_allow_multiple_values, 1);
    yajl_config(parser, yajl_dont_validate_strings, 1);
    return parser;
}

static bool parses(mr_json_finder *finder, mr_bytes text) {
    return yajl_parse(finder->parser, (const unsigned char *)text.data, text.size) ==
           yajl_status_ok;
}

static void drop_parser(mr_json_finder *finder) {
    if (finder->parser) yajl_free(finder->parser);
    finder->parser = NULL;
}

mr_status mr_json_find(mr_json_finder *finder, mr_bytes record, mr_buffer *room, mr_bytes *out,
                       mr_error *err) {
    if (!finder->parser) finder->parser = new_parser(finder);
    finder->record = record = mr_without_bom(record);
    finder->found = out;
    finder->room = room;
    finder->depth = finder->roots = room->size = 0;
    mr_buffer_reserve(room, finder->count * record.size); /* So that it never moves. */
    for (size_t i = 0; i < finder->count; i++) {
        finder->paths[i].matched = 0;
        out[i] = MR_NO_VALUE;
    }
    bool starts_well = parses(finder, record);
    size_t parsed = yajl_get_bytes_consumed(finder->parser);
    if (starts_well && parses(finder, mr_str("\n")) && finder->depth == 0) return MR_OK;
    drop_parser(finder);
    if (starts_well)
        return mr_error_set(err, MR_APP_FAILED, "the JSON is unfinished in %s",
                            mr_quote(record).text);
    return mr_error_set(err, MR_APP_FAILED, "the JSON is wrong near byte %zu of %s",
                        MR_MAX(parsed, 1), mr_quote(record).text);
}

void mr_json_finder_free(mr_json_finder *finder) {
    drop_parser(finder);
    free(finder->paths);
}
