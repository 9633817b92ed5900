/* grep -p pattern=RE: the lines or records that match a pattern, unaltered and in input order; with
 * -p key=KEY, those in which one of these fields does; with -p invert=yes, the others. */
#include <millrace.h>

#include "pattern.h"
#include "switches.h"

static pattern sought;
static bool searches_chunks;
static int inverts;
static mr_key fields;

/* A pattern in which nothing is special, and the places in it of two bytes to look for. */
static mr_bytes literal;
static size_t probes[2];

/* Searching many lines at once is much faster, but gives the same answer only for a pattern that
 * can neither match a newline nor tell a line's edge from the subject's. If in doubt, no. */
static bool stays_within_a_line(const char *text) {
    for (const char *at = text; *at; at++) {
        if ((unsigned char)*at < ' ' || (at[0] == '(' && (at[1] == '?' || at[1] == '*')))
            return false;
        if (at[0] == '[' && (at[1] == '^' || at[1] == ':')) return false;
        if (at[0] == '\\' && at[1] == 'b' && at[2] == '-')
            return false; /* A range from backspace. */
        if (at[0] == '\\' && *++at && !strchr("bdw\\^$.|?*+()[]{}/-", *at)) return false;
    }
    return true;
}

/* Higher for a byte that text is less likely to hold. */
static size_t rarity(char byte) {
    static const char COMMON[] = " e0t1aoin2srhld.,/-:cumfpgwyb";
    const char *listed = strchr(COMMON, byte);
    bool starts_a_character = (unsigned char)byte >= 0xc0; /* One script has few of these. */
    return starts_a_character ? 0 : listed ? (size_t)(listed - COMMON) : sizeof COMMON;
}

static void choose_probes(void) {
    probes[0] = probes[1] = 0;
    for (size_t i = 1; i < literal.size; i++) {
        size_t *commoner =
            &probes[rarity(literal.data[probes[1]]) <= rarity(literal.data[probes[0]])];
        if (i == 1 || rarity(literal.data[i]) > rarity(literal.data[*commoner])) *commoner = i;
    }
}

/* Several times as fast as PCRE2 or memmem: it tries the probes at 64 places at once. */
static const char *find_literal(const char *at, const char *end) {
    typedef char vector __attribute__((vector_size(16), aligned(1), may_alias));
    typedef uint64_t halves __attribute__((vector_size(16)));
    enum { STRIDE = 4 * sizeof(vector) };
    const char first = literal.data[probes[0]], second = literal.data[probes[1]];
    for (size_t left; (left = (size_t)(end - at)) >= literal.size; at += STRIDE) {
        bool is_last = left < literal.size + STRIDE;
        if (!is_last) {
            const vector *a = (const vector *)(at + probes[0]),
                         *b = (const vector *)(at + probes[1]);
            halves fits = (halves)(((a[0] == first) & (b[0] == second)) |
                                   ((a[1] == first) & (b[1] == second)) |
                                   ((a[2] == first) & (b[2] == second)) |
                                   ((a[3] == first) & (b[3] == second)));
            if (!(fits[0] | fits[1])) continue;
        }
        const char *stop = at + probes[0] + (is_last ? left - literal.size + 1 : STRIDE);
        for (const char *probe = at + probes[0];
             (probe = memchr(probe, first, (size_t)(stop - probe))); probe++)
            if (memcmp(probe - probes[0], literal.data, literal.size) == 0)
                return probe - probes[0];
        if (is_last) break;
    }
    return NULL;
}

static int setup(mr_task *task) {
    const char *text = mr_param(task, "pattern"), *key = mr_param(task, "key");
    if (!text) return mr_fail(task, "give the expression to look for, as -p pattern=RE");
    if (read_switch(task, "invert", &inverts) || (key && mr_use_key(task, key, 0, &fields)))
        return 1;
    searches_chunks = stays_within_a_line(text);
    literal = mr_str(searches_chunks && !strpbrk(text, "\\^$.|?*+()[]{}") ? text : "");
    choose_probes();
    free_pattern(&sought);
    return compile_pattern(task, text, PCRE2_MULTILINE, &sought);
}

/* Returns as pcre2_match does, and sets *match to where one starts. */
static int search(const char *start, const char *end, const char **match) {
    if (literal.size > 0) return (*match = find_literal(start, end)) ? 1 : PCRE2_ERROR_NOMATCH;
    int result = match_pattern(&sought, (mr_bytes){start, (size_t)(end - start)});
    if (result >= 0) *match = start + pcre2_get_ovector_pointer(sought.found)[0];
    return result;
}

static int search_in(mr_bytes text) {
    return search(text.data, text.data + text.size, &(const char *){0});
}

/* Takes what a search of the record returned. */
static int emit_if_wanted(mr_task *task, size_t row, mr_bytes record, int result) {
    if (check_match(task, row, result)) return 1;
    return (result >= 0) != inverts ? mr_emit(task, record, MR_NO_VALUE) : 0;
}

static int map_chunk(mr_task *task, mr_bytes chunk) {
    const char *line = chunk.data, *end = line + chunk.size;
    for (bool skipping = searches_chunks && !inverts; line < end;) {
        const char *start = line;
        int result = skipping ? search(line, end, &start) : 0;
        if (result == PCRE2_ERROR_NOMATCH) break;
        skipping = skipping && result >= 0; /* A limit that a chunk hits may suffice for a line. */
        if (skipping) {
            while (start > line && start[-1] != '\n') start--;
            if ((line = start) == end) break;
        }
        const char *line_end = memchr(line, '\n', (size_t)(end - line));
        if (!line_end) line_end = end;
        if (!skipping) result = search(line, line_end, &start);
        if (emit_if_wanted(task, 0, (mr_bytes){line, (size_t)(line_end - line)}, result)) return 1;
        line = line_end + (line_end < end);
    }
    return 0;
}

static int map(mr_task *task, mr_bytes record) {
    if (mr_maps_chunks(task)) return map_chunk(task, record);
    return emit_if_wanted(task, 0, record, search_in(record));
}

static int map_fields(mr_task *task, const mr_rows *rows) {
    for (size_t row = 0; row < rows->count; row++) {
        int result = PCRE2_ERROR_NOMATCH;
        for (size_t i = 0; i < fields.count && result == PCRE2_ERROR_NOMATCH; i++)
            result = search_in(rows->columns[fields.columns[i]].texts[row]);
        if (emit_if_wanted(task, row, rows->records[row], result)) return 1;
    }
    return 0;
}

static int configure(mr_task *task, mr_app *app) {
    if (!mr_param(task, "key")) return 0;
    app->input = MR_INPUT_RAW_LINES;
    app->flags |= MR_READS_TABLES;
    app->revision = 1;
    app->map = NULL;
    app->map_rows = map_fields;
    return 0;
}

MR_APP(.name = "grep", .input = MR_INPUT_CHUNKS, .flags = MR_MAP_ONLY | MR_KEEPS_FORMAT,
       .params = "pattern,key,invert", .configure = configure, .setup = setup, .map = map);
