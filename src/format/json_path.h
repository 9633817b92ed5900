/* Paths into JSON, such as .a.b[0]. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

enum { MR_JSON_MAX_STEPS = 16 };

typedef struct {
    mr_bytes name; /* Of an object's member, or no value. */
    size_t index;  /* Of an array's element, or SIZE_MAX. */
} mr_json_step;

typedef struct {
    mr_json_step steps[MR_JSON_MAX_STEPS];
    size_t length;
    size_t matched; /* How many steps lead to where the reader is. */
    size_t reached; /* The most that ever have. */
} mr_json_path;

/* Reads a FIELD as a path, which borrows the text. The first dot may be left out, and a number from
 * 1 is also an array's element. A malformed path that starts with a dot is MR_BAD_INPUT, and other
 * such text is one member's name. */
mr_status mr_json_path_parse(const char *text, mr_json_path *path, mr_error *err);
