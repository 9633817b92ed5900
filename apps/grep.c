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

static int setup(mr_task *task) {
    const char *pattern = mr_param(task, "pattern");
    if (!pattern) return mr_fail(task, "give the expression to look for, as -p pattern=RE");
    if (mr_field_param(task, "key", &field)) return 1;
    searches_chunks = stays_within_a_line(pattern);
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

static int search(const char *start, const char *end) {
    return pcre2_match(regex, (PCRE2_SPTR)start, (size_t)(end - start), 0, 0, found, limits);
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
        int result = skipping ? search(line, end) : 0;
        if (result == PCRE2_ERROR_NOMATCH) break;
        skipping = skipping && result >= 0; /* A limit that a chunk hits may suffice for a line. */
        if (skipping) {
            const char *start = line + pcre2_get_ovector_pointer(found)[0];
            while (start > line && start[-1] != '\n') start--;
            if ((line = start) == end) break;
        }
        const char *line_end = memchr(line, '\n', (size_t)(end - line));
        if (!line_end) line_end = end;
        if (!skipping) result = search(line, line_end);
        if (emit_if_found(task, (mr_bytes){line, (size_t)(line_end - line)}, result)) return 1;
        line = line_end + (line_end < end);
    }
    return 0;
}

static int map(mr_task *task, mr_bytes record) {
    if (mr_maps_chunks(task)) return map_chunk(task, record);
    mr_bytes text;
    return mr_field(task, record, field, &text) ||
           emit_if_found(task, record, search(text.data, text.data + text.size));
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
