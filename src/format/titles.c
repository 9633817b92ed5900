#include "format/titles.h"

#include "base/text.h"

#include <utf8proc.h>

static mr_bytes bare(mr_bytes title) {
    title = mr_trimmed(mr_without_bom(title));
    const bool is_quoted = title.size >= 2 && (*title.data == '"' || *title.data == '\'') &&
                           title.data[title.size - 1] == *title.data;
    return is_quoted ? mr_trimmed((mr_bytes){title.data + 1, title.size - 2}) : title;
}

/* A byte that is not UTF-8 gives a code that only the same byte does. */
static int32_t take_folded(mr_bytes *text) {
    utf8proc_int32_t code;
    const utf8proc_ssize_t size =
        utf8proc_iterate((const utf8proc_uint8_t *)text->data, (utf8proc_ssize_t)text->size, &code);
    code = size < 0 ? -(unsigned char)*text->data : utf8proc_tolower(utf8proc_toupper(code));
    *text = mr_bytes_after(*text, size < 0 ? 1 : (size_t)size);
    return code;
}

static bool is_alike(mr_bytes title, mr_bytes name) {
    title = bare(title);
    name = bare(name);
    while (title.size > 0 && name.size > 0)
        if (take_folded(&title) != take_folded(&name)) return false;
    return title.size == name.size;
}

static size_t count_matches(const mr_bytes *titles, size_t count, mr_bytes name,
                            bool (*matches)(mr_bytes title, mr_bytes name), size_t *column) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (matches(titles[i], name) && found++ == 0) *column = i;
    return found;
}

size_t mr_match_title(const mr_bytes *titles, size_t count, mr_bytes name, size_t *column) {
    size_t found = count_matches(titles, count, name, mr_bytes_equal, column);
    if (found == 0) found = count_matches(titles, count, name, is_alike, column);
    if (found > 0 || name.size < 2 || *name.data != '.') return found;
    name = mr_bytes_after(name, 1);
    found = count_matches(titles, count, name, mr_bytes_equal, column);
    return found > 0 ? found : count_matches(titles, count, name, is_alike, column);
}

/* A comma in quotes, as in ."a,b", belongs to its name. */
static size_t name_length(const char *text) {
    size_t length = 0;
    for (bool quoted = false; text[length] && (quoted || text[length] != ','); length++)
        if (text[length] == '"' && (quoted || strchr(text + length + 1, '"'))) quoted = !quoted;
    return length;
}

mr_strings mr_split_key(const char *text, const mr_bytes *titles, size_t count) {
    mr_strings names = {0};
    size_t column;
    if (!text[name_length(text)] ||
        (titles && mr_match_title(titles, count, mr_str(text), &column) > 0)) {
        MR_PUSH(names.items, names.count, mr_strdup(text));
        return names;
    }
    for (const char *at = text;; at++) {
        const size_t length = name_length(at);
        const mr_bytes name = mr_trimmed((mr_bytes){at, length});
        MR_PUSH(names.items, names.count, mr_strndup(name.data, name.size));
        if (!*(at += length)) return names;
    }
}
