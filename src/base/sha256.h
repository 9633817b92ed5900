/* SHA-256, for where another program must arrive at the same hash. */
#pragma once

#include "base/file.h"

enum { MR_SHA256_SIZE = 32 };

typedef struct {
    unsigned char bytes[MR_SHA256_SIZE];
} mr_sha256;

typedef struct {
    char text[2 * MR_SHA256_SIZE + 1];
} mr_sha256_text;

mr_sha256 mr_sha256_of(mr_bytes bytes);
mr_status mr_sha256_of_slice(mr_slice slice, mr_sha256 *out, mr_error *err);
mr_sha256_text mr_sha256_hex(mr_sha256 hash);
