/* Which names in a folder are not input, on any store. */
#pragma once

#include "base/bytes.h"

typedef enum {
    MR_NAME_VISIBLE,
    MR_NAME_HIDDEN, /* It may be data, so the user is told that it was left out. */
    MR_NAME_MARKER, /* Some program's bookkeeping, such as _SUCCESS. */
} mr_name_kind;

/* A name that starts with . or _ is hidden, unless it is a partition's folder such as _day=1. */
mr_name_kind mr_name_kind_of(mr_bytes name, bool is_folder);
/* Whether millrace itself writes a marker of this name in DIR. */
bool mr_is_own_marker(const char *name);
