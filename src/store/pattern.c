#include "store/pattern.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <locale.h>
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
    int result = glob(pattern, GLOB_BRACE, stop_unless_absent, &found);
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
