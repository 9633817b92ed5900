/* The objects that stand for Python's records which are no dicts: see docs/formats.md. */
#pragma once

#include <millrace.h>

static inline bool opens_with(mr_bytes record, const char *start) {
    return record.size >= strlen(start) && memcmp(record.data, start, strlen(start)) == 0;
}

static inline bool is_wrapped(mr_bytes record) {
    return opens_with(record, "{ \t\"");
}

/* The JSON string of a record that stands for a str, or else the record. */
static inline mr_bytes unwrap_line(mr_bytes record) {
    static const char START[] = "{ \t\"line\":";
    const size_t size = sizeof START - 1;
    if (!opens_with(record, START) || record.data[record.size - 1] != '}') return record;
    return (mr_bytes){record.data + size, record.size - size - 1};
}
