/* Small helpers for the test plugins. */
#ifndef COMMON_H
#define COMMON_H

#include <millrace.h>
#include <stdlib.h>

static inline bool equals(mr_bytes bytes, const char *text) {
    return bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

static inline bool param_is(mr_task *task, const char *name, const char *text) {
    const char *value = mr_param(task, name);
    return value && strcmp(value, text) == 0;
}

static inline int64_t param_int(mr_task *task, const char *name, int64_t otherwise) {
    const char *value = mr_param(task, name);
    return value ? strtoll(value, NULL, 10) : otherwise;
}

/* Cuts `key<TAB>value` at its first tab. With no tab there is no value. */
static inline mr_bytes cut_value(mr_bytes *line) {
    const char *tab = line->size ? memchr(line->data, '\t', line->size) : NULL;
    if (!tab) return MR_NO_VALUE;
    mr_bytes value = {tab + 1, line->size - (size_t)(tab + 1 - line->data)};
    line->size -= value.size + 1;
    return value;
}

static inline int emit_value_count(mr_task *task, mr_bytes key, mr_values *values) {
    int64_t count = 0;
    for (mr_bytes value; mr_values_next(values, &value);) count++;
    return mr_emit_int(task, key, count);
}

#endif
