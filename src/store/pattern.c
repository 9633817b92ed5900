#include "store/pattern.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

/* Returns the locale to go back to. */
static locale_t use_utf8(void) {
    static locale_t utf8;
    if (!utf8) utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    return uselocale(utf8);
}

static int stop_unless_absent(const char *path, int number) {
    return number != ENOENT && number != ENOTDIR;
}

mr_status mr_pattern_expand(const char *pattern, mr_strings *matches, mr_error *err) {
    glob_t found = {0};
    locale_t usual = use_utf8();
    int result = glob(pattern, 0, stop_unless_absent, &found);
    mr_status status = result == 0 || result == GLOB_NOMATCH
                           ? MR_OK
                           : mr_error_errno(err, "cannot expand the input %s", pattern);
    uselocale(usual);
    for (size_t i = 0; i < found.gl_pathc; i++)
        MR_PUSH(matches->items, matches->count, mr_strdup(found.gl_pathv[i]));
    globfree(&found);
    return status;
}

bool mr_pattern_matches(const char *pattern, const char *path) {
    locale_t usual = use_utf8();
    bool matches = fnmatch(pattern, path, FNM_PATHNAME | FNM_PERIOD | FNM_LEADING_DIR) == 0;
    uselocale(usual);
    return matches;
}

const char *mr_pattern_find(const char *pattern, const char *stops) {
    const char *at = pattern;
    for (unsigned depth = 0; *at && (depth > 0 || !strchr(stops, *at)); at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '{')
            depth++;
        else if (*at == '}' && depth > 0)
            depth--;
    }
    return at;
}

void mr_pattern_alternatives(const char *pattern, mr_strings *out) {
    const char *open = mr_pattern_find(pattern, "{");
    const char *close = *open ? mr_pattern_find(open + 1, "}") : open;
    if (!*close) {
        MR_PUSH(out->items, out->count, mr_strdup(pattern));
        return;
    }
    for (const char *start = open + 1, *end; start <= close; start = end + 1) {
        end = mr_pattern_find(start, ",}");
        char *chosen = mr_sprintf("%.*s%.*s%s", (int)(open - pattern), pattern, (int)(end - start),
                                  start, close + 1);
        mr_pattern_alternatives(chosen, out);
        free(chosen);
    }
}

static const char *next_name(const char *path) {
    path += strcspn(path, "/");
    return path + strspn(path, "/");
}

static bool is_any_depth(const char *name) {
    return name[0] == '*' && name[1] == '*';
}

const char *mr_pattern_any_depth(const char *pattern) {
    for (const char *name = pattern; *name; name = next_name(name))
        if (is_any_depth(name)) return name;
    return NULL;
}

static bool first_names_match(const char *pattern, const char *path) {
    char *name = mr_strndup(pattern, strcspn(pattern, "/"));
    const bool matches = mr_pattern_matches(name, path);
    free(name);
    return matches;
}

bool mr_pattern_covers(const char *pattern, const char *path) {
    if (!*pattern) return true;
    if (is_any_depth(pattern) && pattern[2] == '/' && *next_name(pattern)) {
        if (mr_pattern_covers(next_name(pattern), path)) return true;
    } else if (*path && first_names_match(pattern, path) &&
               mr_pattern_covers(next_name(pattern), next_name(path))) {
        return true;
    }
    return is_any_depth(pattern) && *path && *path != '.' &&
           mr_pattern_covers(pattern, next_name(path));
}
