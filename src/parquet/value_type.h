/* The inside of an mr_value_type. Only value_type.c, which makes one, and values.c include this, so
 * its names are short. */
#pragma once

#include "parquet/values.h"

/* The order matters: see the functions that follow. */
typedef enum {
    SIGNED,
    UNSIGNED,
    FLOAT,
    DECIMAL,
    BOOLEAN,
    DATE,
    TIME,
    TIMESTAMP,
    UUID,
    TEXT,
    BINARY,
    LIST,
    MAP,
    STRUCT,
    NOTHING
} family;

static inline bool is_number(family kind) {
    return kind <= DECIMAL;
}

static inline bool is_scalar(family kind) {
    return kind <= UUID;
}

static inline bool is_string(family kind) {
    return kind >= DATE && kind <= BINARY;
}

/* How a value's bytes or elements are found. */
typedef enum { FIXED, OFFSETS, VIEWS } layout;

struct mr_value_type {
    family kind;
    layout layout;
    size_t size;  /* Of a value or an offset, in bytes; of a fixed list, in elements. */
    int decimals; /* Of a decimal or a time. */
    bool is_utc;
    mr_buffer label; /* As a struct's member: its name in JSON, and a colon. */
    mr_value_type **children, *dictionary;
    size_t child_count;
};
