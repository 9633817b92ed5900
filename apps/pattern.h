/* A PCRE2 pattern, matched as UTF-8. To run a copy of an app that has one:
 * LDLIBS=-lpcre2-8 millrace run APP.c ... */
#pragma once

#include <millrace.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

typedef struct {
    pcre2_code *code;
    pcre2_match_data *found;
    pcre2_match_context *limits;
} pattern;

/* `options` are PCRE2's, beyond those for Unicode. Free the pattern even if this fails. */
static inline int compile_pattern(mr_task *task, const char *text, uint32_t options, pattern *out) {
    static pcre2_jit_stack *stack; /* It serves every pattern. */
    int code;
    PCRE2_SIZE at;
    *out =
        (pattern){pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                                options | PCRE2_MATCH_INVALID_UTF | PCRE2_UCP, &code, &at, NULL)};
    if (!out->code) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(code, reason, sizeof reason);
        return mr_fail(task, "the pattern \"%s\" is wrong at byte %zu: %s", text, at, reason);
    }
    pcre2_jit_compile(out->code, PCRE2_JIT_COMPLETE); /* Without it, matching is only slower. */
    out->found = pcre2_match_data_create(1, NULL);
    out->limits = pcre2_match_context_create(NULL);
    if (!out->found || !out->limits) return mr_fail(task, "out of memory");
    if (!stack) stack = pcre2_jit_stack_create(32 << 10, 256 << 20, NULL);
    pcre2_jit_stack_assign(out->limits, NULL, stack);
    return 0;
}

/* Returns as pcre2_match does. */
static inline int match_pattern(const pattern *sought, mr_bytes text) {
    return pcre2_match(sought->code, (PCRE2_SPTR)text.data, text.size, 0, 0, sought->found,
                       sought->limits);
}

/* Takes what a match returned, and fails for the batch's `row` if that is no answer. */
static inline int check_match(mr_task *task, size_t row, int result) {
    if (result >= 0 || result == PCRE2_ERROR_NOMATCH) return 0;
    return mr_fail_row(task, row, "the pattern backtracks too much (PCRE2 error %d)", result);
}

/* Accepts a zeroed pattern. */
static inline void free_pattern(pattern *sought) {
    pcre2_match_context_free(sought->limits);
    pcre2_match_data_free(sought->found);
    pcre2_code_free(sought->code);
    *sought = (pattern){0};
}
