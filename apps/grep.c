/* grep -p pattern=RE: the lines or records that match a PCRE2 pattern, unaltered and in input
 * order; with -p key=FIELD, those whose field matches. To run a copy of this file: LDLIBS=-lpcre2-8
 * millrace run grep.c ... */
#include <millrace.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

static pcre2_code *regex;
static pcre2_match_data *found;
static pcre2_match_context *limits;
static pcre2_jit_stack *stack;
static bool searches_chunks;
static const char *field;

/* A pattern in which nothing is special, and the places in it of two bytes to look for. */
static mr_bytes literal;
static size_t probes[2];

/* Searching many lines at once is much faster, but gives the same answer only for a pattern that
 * can neither match a newline nor tell a line's edge from the subject's. If in doubt, no. */
static bool stays_within_a_line(const char *pattern) {
    for (const char *at = pattern; *at; at++) {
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
    const char *pattern = mr_param(task, "pattern");
    if (!pattern) return mr_fail(task, "give the expression to look for, as -p pattern=RE");
    if (mr_field_param(task, "key", &field)) return 1;
    searches_chunks = stays_within_a_line(pattern);
    literal = mr_str(searches_chunks && !strpbrk(pattern, "\\^$.|?*+()[]{}") ? pattern : "");
    choose_probes();
    uint32_t options = PCRE2_MULTILINE | PCRE2_MATCH_INVALID_UTF | PCRE2_UCP;
    int code;
    PCRE2_SIZE at;
    regex = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &code, &at, NULL);
    if (!regex) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(code, reason, sizeof reason);
        return mr_fail(task, "the pattern \"%s\" is wrong at byte %zu: %s", pattern, at, reason);
    }
    pcre2_jit_compile(regex, PCRE2_JIT_COMPLETE); /* Without it, matching is only slower. */
    found = pcre2_match_data_create(1, NULL);
    limits = pcre2_match_context_create(NULL);
    stack = pcre2_jit_stack_create(32 << 10, 256 << 20, NULL);
    if (!found || !limits) return mr_fail(task, "out of memory");
    pcre2_jit_stack_assign(limits, NULL, stack);
    return 0;
}

/* Returns as pcre2_match does, and sets *match to where one starts. */
static int search(const char *start, const char *end, const char **match) {
    if (literal.size > 0) return (*match = find_literal(start, end)) ? 1 : PCRE2_ERROR_NOMATCH;
    int result = pcre2_match(regex, (PCRE2_SPTR)start, (size_t)(end - start), 0, 0, found, limits);
    if (result >= 0) *match = start + pcre2_get_ovector_pointer(found)[0];
    return result;
}

/* Takes what a search of the record returned. */
static int emit_if_found(mr_task *task, mr_bytes record, int result) {
    if (result >= 0) return mr_emit(task, record, MR_NO_VALUE);
    if (result == PCRE2_ERROR_NOMATCH) return 0;
    return mr_fail(task, "the pattern backtracks too much (PCRE2 error %d)", result);
}

static int map_chunk(mr_task *task, mr_bytes chunk) {
    const char *line = chunk.data, *end = line + chunk.size;
    for (bool skipping = searches_chunks; line < end;) {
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
        if (emit_if_found(task, (mr_bytes){line, (size_t)(line_end - line)}, result)) return 1;
        line = line_end + (line_end < end);
    }
    return 0;
}

static int map(mr_task *task, mr_bytes record) {
    if (mr_maps_chunks(task)) return map_chunk(task, record);
    mr_bytes text;
    return mr_field(task, record, field, &text) ||
           emit_if_found(task, record,
                         search(text.data, text.data + text.size, &(const char *){0}));
}

static int configure(mr_task *task, mr_app *app) {
    app->input = mr_param(task, "key") ? MR_INPUT_RAW_LINES : MR_INPUT_CHUNKS;
    return 0;
}

static int teardown(mr_task *task) {
    (void)task;
    pcre2_jit_stack_free(stack);
    pcre2_match_context_free(limits);
    pcre2_match_data_free(found);
    pcre2_code_free(regex);
    return 0;
}

MR_APP(.name = "grep", .flags = MR_MAP_ONLY | MR_KEEPS_FORMAT, .params = "pattern,key",
       .configure = configure, .map = map, .setup = setup, .teardown = teardown);
