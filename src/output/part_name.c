#include "output/part_name.h"

#include "codec/codec.h"
#include "format/format.h"
#include "job/output_names.h"

#include <stdio.h>

enum { DIGITS = 5 };

char *mr_part_name_of(mr_part_id id) {
    mr_buffer name = {0};
    if (id.output && *id.output) mr_buffer_printf(&name, "%s/", id.output);
    mr_buffer_printf(&name, MR_PART_PREFIX);
    if (id.round > 0) mr_buffer_printf(&name, "r%0*u-", DIGITS, id.round);
    if (id.from_map) mr_buffer_printf(&name, "m-");
    int digits = MR_MAX(snprintf(NULL, 0, "%u", id.last), DIGITS);
    const mr_format *format = mr_format_of(&(mr_format_spec){.framing = id.format});
    const char *suffix = format->part_suffix;
    mr_buffer_printf(&name, "%0*u%s%s", digits, id.number, suffix ? suffix : "",
                     format->compresses_itself ? ""
                                               : mr_compression_suffix((mr_compression)id.codec));
    char *fitted = mr_strdup(name.data);
    mr_buffer_free(&name);
    return fitted;
}

/* Moves *at past `text`, if that is what comes next. */
static bool take_text(const char **at, const char *text) {
    if (strncmp(*at, text, strlen(text)) != 0) return false;
    *at += strlen(text);
    return true;
}

/* Moves *at past any digits, and returns whether there were enough. */
static bool take_number(const char **at) {
    size_t digits = strspn(*at, "0123456789");
    *at += digits;
    return digits >= DIGITS;
}

static bool is_number_and_suffix(const char *name, const char *at) {
    return take_number(&at) && strcmp(at + mr_part_suffix_size(at),
                                      mr_compression_suffix(mr_compression_by_suffix(name))) == 0;
}

bool mr_is_part_name(const char *name) {
    const char *at = name;
    return take_text(&at, MR_PART_PREFIX) && is_number_and_suffix(name, at);
}

bool mr_is_part_path(const char *path) {
    const char *slash = strchr(path, '/');
    if (!slash) return mr_is_part_name(path);
    const char *at = slash + 1;
    if (!mr_is_output_name(mr_bytes_between(path, slash)) || !take_text(&at, MR_PART_PREFIX))
        return false;
    if (take_text(&at, "r") && !(take_number(&at) && take_text(&at, "-"))) return false;
    take_text(&at, "m-");
    return is_number_and_suffix(path, at);
}

bool mr_is_result_path(const char *path) {
    if (strpbrk(path, "\r\n")) return false;
    for (const char *at = path;; at++) {
        const mr_bytes name = {at, strcspn(at, "/")};
        const bool is_dots = name.size <= 2 && strspn(at, ".") == name.size;
        if (is_dots || mr_bytes_equal(name, mr_str(MR_STATE_FOLDER))) return false;
        if (at == path && mr_bytes_equal(name, mr_str(MR_SUCCESS_NAME))) return false;
        at += name.size;
        if (!*at) return true;
    }
}
