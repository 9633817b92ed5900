/* Parses select's -p where=:
 *
 *   any          all (or all)...
 *   all          term (and term)...
 *   term         ( any )  |  FIELD OPERATOR VALUE
 *
 * The result is a list of comparisons, each of which says where to go on if it holds and if it does
 * not. Every jump is forwards, so testing a record takes neither a stack nor recursion. */
#pragma once

#include <millrace.h>

#include <stdlib.h>
#include <strings.h>

/* An operator is the set of outcomes for which it holds. */
enum { LESS = 1, EQUAL = 2, GREATER = 4, MATCH = 8, MISMATCH = 16 };
enum { ACCEPT = -1, REJECT = -2 };
enum { MAX_NESTING = 100 };

typedef struct {
    const char *field;
    int holds_for;
    const char *value;
    bool is_number;        /* The value is one, and had no quotes. */
    int if_true, if_false; /* A later comparison's index, ACCEPT or REJECT. */
} comparison;

typedef struct {
    comparison *comparisons;
    int count;
    char *strings; /* What the comparisons point into. */
    /* If the text is wrong: */
    const char *fault;
    size_t fault_place;
    const char *meant; /* The valid word that was probably meant, or NULL. */
} condition;

typedef struct {
    condition *out;
    const char *text, *at;
    char *room; /* The unused part of the condition's strings. */
    int depth;
} where_parser;

#define WHERE_BLANKS " \t\r\n"
#define WHERE_DELIMITERS WHERE_BLANKS "()<>=!~&|"

static bool refuse(where_parser *parser, const char *fault) {
    parser->out->fault = fault;
    parser->out->fault_place = (size_t)(parser->at - parser->text);
    return false;
}

static char peek(where_parser *parser) {
    parser->at += strspn(parser->at, WHERE_BLANKS);
    return *parser->at;
}

static bool is_quote(char byte) {
    return byte == '"' || byte == '\'' || byte == '`';
}

static bool take_word(where_parser *parser, const char *word) {
    peek(parser);
    const size_t size = strcspn(parser->at, WHERE_DELIMITERS "\"'`");
    if (size != strlen(word) || strncasecmp(parser->at, word, size) != 0) return false;
    parser->at += size;
    return true;
}

static const char *end_string(where_parser *parser, char *end) {
    const char *string = parser->room;
    *end = '\0';
    parser->room = end + 1;
    return string;
}

/* A backslash before the quote stands for the quote, and two stand for one. A pattern keeps both,
 * as it does any other. Returns NULL if the quote is not closed. */
static const char *take_quoted(where_parser *parser, bool is_pattern) {
    const char quote = *parser->at, *at = parser->at + 1;
    char *to = parser->room;
    for (; *at != quote; *to++ = *at++) {
        if (!*at) {
            refuse(parser, "this quote is never closed");
            return NULL;
        }
        if (*at != '\\' || (at[1] != quote && at[1] != '\\')) continue;
        if (is_pattern && at[1] == '\\') *to++ = '\\';
        at++;
    }
    parser->at = at + 1;
    return end_string(parser, to);
}

/* Quotes within it, as in the path ."a b", are kept and may hold any byte. */
static const char *take_bare(where_parser *parser) {
    char *to = parser->room;
    for (bool quoted = false; *parser->at && (quoted || !strchr(WHERE_DELIMITERS, *parser->at));) {
        if (*parser->at == '"') quoted = !quoted;
        *to++ = *parser->at++;
    }
    return end_string(parser, to);
}

static bool parse_field(where_parser *parser, comparison *out) {
    if (strchr(WHERE_DELIMITERS, peek(parser))) return refuse(parser, "expected a field");
    out->field = is_quote(*parser->at) ? take_quoted(parser, false) : take_bare(parser);
    return out->field != NULL;
}

static bool parse_operator(where_parser *parser, comparison *out) {
    static const struct {
        const char *name;
        int holds_for;
        const char *meant; /* For a common slip. */
    } OPERATORS[] = {
        {"=", EQUAL},   {"==", EQUAL},        {"!=", LESS | GREATER}, {"<>", LESS | GREATER},
        {"<", LESS},    {"<=", LESS | EQUAL}, {">", GREATER},         {">=", GREATER | EQUAL},
        {"~", MATCH},   {"!~", MISMATCH},     {"=>", 0, ">="},        {"=<", 0, "<="},
        {"=~", 0, "~"}, {"~=", 0, "~"},       {"===", 0, "="},        {"!==", 0, "!="},
        {"=!", 0, "!="}};
    peek(parser);
    const size_t size = strspn(parser->at, "<>=!~");
    for (size_t i = 0; i < sizeof OPERATORS / sizeof *OPERATORS; i++) {
        if (strlen(OPERATORS[i].name) != size || strncmp(parser->at, OPERATORS[i].name, size) != 0)
            continue;
        out->holds_for = OPERATORS[i].holds_for;
        parser->out->meant = OPERATORS[i].meant;
    }
    if (!out->holds_for) return refuse(parser, "expected one of = != < <= > >= ~ !~");
    parser->at += size;
    return true;
}

/* As strtod reads one, but never hexadecimal or NaN. */
static bool reads_as_number(const char *text) {
    char *end;
    strtod(text, &end);
    return end > text && !*end && !strpbrk(text, "xXaA\v\f");
}

static bool parse_value(where_parser *parser, comparison *out) {
    const bool is_pattern = out->holds_for & (MATCH | MISMATCH);
    const char first = peek(parser), *start = parser->at;
    if (is_quote(first)) {
        out->value = take_quoted(parser, is_pattern);
        return out->value != NULL;
    }
    if (is_pattern) return refuse(parser, "expected a pattern in quotes");
    out->value = take_bare(parser);
    out->is_number = reads_as_number(out->value);
    if (out->is_number || strcmp(out->value, "true") == 0 || strcmp(out->value, "false") == 0)
        return true;
    parser->at = start;
    return refuse(parser, "expected a number, true, false, or text in quotes");
}

static bool parse_any(where_parser *parser);

/* Refuses what stands where a term should have been joined to the next. */
static bool refuse_joiner(where_parser *parser, const char *fault) {
    const char first = peek(parser);
    if (first && strchr("aA&,", first)) parser->out->meant = "and";
    if (first && strchr("oO|", first)) parser->out->meant = "or";
    return refuse(parser, fault);
}

static bool parse_term(where_parser *parser) {
    if (peek(parser) != '(') {
        comparison *next = &parser->out->comparisons[parser->out->count++];
        *next = (comparison){.if_true = ACCEPT, .if_false = REJECT};
        return parse_field(parser, next) && parse_operator(parser, next) &&
               parse_value(parser, next);
    }
    if (++parser->depth > MAX_NESTING) return refuse(parser, "there are too many parentheses");
    parser->at++;
    if (!parse_any(parser)) return false;
    if (peek(parser) != ')') return refuse_joiner(parser, "expected \"and\", \"or\" or \")\"");
    parser->at++;
    parser->depth--;
    return true;
}

/* Makes the comparisons from `first` on go to the one that is parsed next, in place of `exit`. */
static void redirect(condition *where, int first, int exit) {
    for (comparison *each = where->comparisons + first; each < where->comparisons + where->count;
         each++) {
        if (each->if_true == exit) each->if_true = where->count;
        if (each->if_false == exit) each->if_false = where->count;
    }
}

static bool parse_all(where_parser *parser) {
    for (;;) {
        const int first = parser->out->count;
        if (!parse_term(parser)) return false;
        if (!take_word(parser, "and")) return true;
        redirect(parser->out, first, ACCEPT);
    }
}

static bool parse_any(where_parser *parser) {
    for (;;) {
        const int first = parser->out->count;
        if (!parse_all(parser)) return false;
        if (!take_word(parser, "or")) return true;
        redirect(parser->out, first, REJECT);
    }
}

/* Returns false, and sets the fault, if the text is wrong. Free the condition in either case. */
static bool parse_condition(const char *text, condition *out) {
    const size_t size = strlen(text);
    /* A whole comparison takes at least three bytes, and adds two terminators. */
    *out = (condition){calloc(size / 3 + 1, sizeof(comparison)), .strings = malloc(2 * size + 2)};
    where_parser parser = {.out = out, .text = text, .at = text, .room = out->strings};
    if (!out->comparisons || !out->strings) return refuse(&parser, "out of memory");
    if (!parse_any(&parser)) return false;
    return !peek(&parser) || refuse_joiner(&parser, "expected \"and\" or \"or\"");
}

static void free_condition(condition *where) {
    free(where->comparisons);
    free(where->strings);
    *where = (condition){0};
}
