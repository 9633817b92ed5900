#include "format/warc/headers.h"

#include "base/memory.h"
#include "base/text.h"
#include "format/json_writer.h"

#include <stdlib.h>

typedef struct {
    mr_bytes name, value;
} header;

bool mr_take_headers(mr_bytes *text, mr_bytes *headers) {
    const char *start = text->data;
    bool has_ended = false;
    *headers = (mr_bytes){start, 0};
    while (text->size > 0 && !has_ended) {
        has_ended = mr_take_line(text).size == 0;
        if (!has_ended) *headers = mr_bytes_between(start, text->data);
    }
    return has_ended;
}

/* Lines that start with a blank go on with the value. A line with no colon gives no name. */
static header take_any(mr_bytes *headers) {
    const mr_bytes line = mr_take_line(headers);
    while (headers->size > 0 && (*headers->data == ' ' || *headers->data == '\t'))
        mr_take_line(headers);
    const char *colon = memchr(line.data, ':', line.size);
    if (!colon) return (header){0};
    return (header){mr_trimmed(mr_bytes_between(line.data, colon)),
                    mr_trimmed(mr_bytes_between(colon + 1, headers->data))};
}

bool mr_is_word(mr_bytes text, const char *word) {
    return text.size == strlen(word) && mr_ends_in_any_case(text, word);
}

mr_bytes mr_take_header(mr_bytes *headers, const char *name) {
    while (headers->size > 0) {
        /* Most lines are passed over for their first letter. */
        if ((*headers->data | ' ') != (*name | ' ')) {
            mr_take_line(headers);
            continue;
        }
        const header next = take_any(headers);
        if (mr_is_word(next.name, name)) return next.value;
    }
    return MR_NO_VALUE;
}

mr_bytes mr_find_header(mr_bytes headers, const char *name) {
    return mr_take_header(&headers, name);
}

static int compare_headers(const void *left, const void *right) {
    const header *a = left, *b = right;
    const int order = mr_bytes_compare(a->name, b->name);
    if (order != 0) return order;
    return (a->value.data > b->value.data) - (a->value.data < b->value.data);
}

static void write_unfolded(mr_bytes value, mr_buffer *out) {
    while (value.size > 0) {
        mr_write_json_bytes(mr_trimmed(mr_take_line(&value)), out);
        if (value.size > 0) mr_buffer_append(out, mr_str(" "));
    }
}

void mr_write_headers(mr_bytes headers, mr_buffer *out) {
    char *names = mr_alloc(headers.size + 1, 1), *name = names;
    header *all = NULL;
    size_t count = 0;
    while (headers.size > 0) {
        const header next = take_any(&headers);
        if (next.name.size == 0) continue;
        MR_PUSH(all, count, (header){{name, next.name.size}, next.value});
        for (size_t i = 0; i < next.name.size; i++)
            *name++ = (char)tolower((unsigned char)next.name.data[i]);
    }
    if (count > 0) qsort(all, count, sizeof *all, compare_headers);
    mr_buffer_append(out, mr_str("{"));
    for (size_t i = 0; i < count;) {
        mr_write_json_name(all[i].name, out);
        mr_buffer_append(out, mr_str("\""));
        write_unfolded(all[i].value, out);
        for (i++; i < count && mr_bytes_equal(all[i].name, all[i - 1].name); i++) {
            mr_buffer_append(out, mr_str(", "));
            write_unfolded(all[i].value, out);
        }
        mr_buffer_append(out, mr_str("\""));
    }
    mr_buffer_append(out, mr_str("}"));
    free(all);
    free(names);
}
