#include "format/naming.h"

#include "base/text.h"
#include "format/titles.h"

/* Takes one field's name off the front of a key. After the last, key->data is NULL. */
static mr_bytes take_name(mr_bytes *key) {
    const char *comma = memchr(key->data, ',', key->size);
    const mr_bytes name = comma ? mr_bytes_between(key->data, comma) : *key;
    *key = comma ? mr_bytes_after(*key, name.size + 1) : MR_NO_VALUE;
    return mr_trimmed(name);
}

/* The column that a name gives by number, from 1; else 0. */
static size_t column_number(mr_bytes name) {
    size_t number = 0;
    for (size_t i = 0; i < name.size; i++) {
        if (!isdigit((unsigned char)name.data[i]) || number > UINT32_MAX) return 0;
        number = number * 10 + (size_t)(name.data[i] - '0');
    }
    return number;
}

mr_naming mr_naming_of(const mr_format_spec *format, const mr_input_file *file) {
    const bool has_no_paths = format->header || !mr_format_is_lines(format);
    mr_naming names = {0};
    for (size_t i = 0; i < format->n_named_titles; i++) {
        const mr_named_title *title = format->named_titles[i];
        if (title->input != file->input) continue;
        names.any = true;
        for (mr_bytes key = mr_str(title->name); key.data;) {
            const mr_bytes name = take_name(&key);
            const size_t number = column_number(name);
            if (number > 0) {
                if (!title->may_be_elsewhere)
                    names.highest_number = MR_MAX(names.highest_number, number);
            } else if (mr_bytes_start_with(name, mr_str(".")) && !has_no_paths) {
                names.by_path |= !title->may_be_elsewhere;
                break; /* A path may hold commas. */
            } else {
                names.may_by_title = true;
                names.by_title |= !title->may_be_elsewhere;
            }
        }
    }
    return names;
}

size_t mr_count_named_titles(const mr_format_spec *format, const mr_input_file *file,
                             const mr_head_row *titles) {
    size_t found = 0, column;
    for (size_t i = 0; i < format->n_named_titles; i++) {
        if (format->named_titles[i]->input != file->input) continue;
        const mr_bytes whole = mr_str(format->named_titles[i]->name);
        const bool is_one = mr_match_title(titles->cells, titles->count, whole, &column) > 0;
        for (mr_bytes key = whole; key.data;) {
            const mr_bytes name = take_name(&key);
            if (column_number(name) == 0)
                found += is_one || mr_match_title(titles->cells, titles->count, name, &column) > 0;
        }
    }
    return found;
}
