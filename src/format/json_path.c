#include "format/json_path.h"

#include "base/log.h"

#include <stdlib.h>

/* Reads name or "any name", and returns what follows it; or NULL. */
static const char *parse_name(const char *at, mr_json_step *step) {
    const bool quoted = *at == '"';
    at += quoted;
    *step = (mr_json_step){{at, strcspn(at, quoted ? "\"" : ".[]\"")}, SIZE_MAX};
    at += step->name.size;
    return (quoted ? *at == '"' : step->name.size > 0) ? at + quoted : NULL;
}

/* Reads .name, ."any name", [N] or .[N] likewise. */
static const char *parse_step(const char *at, mr_json_step *step) {
    at += at[0] == '.' && at[1] == '[';
    if (*at != '[') return *at == '.' ? parse_name(at + 1, step) : NULL;
    const size_t digits = strspn(++at, "0123456789");
    *step = (mr_json_step){MR_NO_VALUE, strtoul(at, NULL, 10)};
    return digits > 0 && at[digits] == ']' ? at + digits + 1 : NULL;
}

mr_status mr_json_path_parse(const char *text, mr_json_path *path, mr_error *err) {
    *path = (mr_json_path){0};
    const char *at = text + (strcmp(text, ".") == 0);
    if (*text != '.' && *text != '[') at = parse_name(text, &path->steps[path->length++]);
    if (*text && !text[strspn(text, "0123456789")])
        path->steps[0].index = strtoul(text, NULL, 10) - 1;
    for (; at && *at; path->length++) {
        if (path->length == MR_JSON_MAX_STEPS)
            return mr_error_set(err, MR_BAD_INPUT, "a JSON path has at most %d steps",
                                MR_JSON_MAX_STEPS);
        at = parse_step(at, &path->steps[path->length]);
    }
    if (at) return MR_OK;
    if (*text == '.')
        return mr_error_set(err, MR_BAD_INPUT,
                            "%s is not a JSON path such as .text, .a.b[0] or .\"a.b\"",
                            mr_quote(mr_str(text)).text);
    *path = (mr_json_path){.steps = {{mr_str(text), SIZE_MAX}}, .length = 1};
    return MR_OK;
}
