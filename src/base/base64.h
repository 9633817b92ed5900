/* Base64, with padding. */
#pragma once

#include "base/buffer.h"

static inline void mr_append_base64(mr_buffer *out, mr_bytes bytes) {
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const uint8_t *from = (const uint8_t *)bytes.data;
    char *to = mr_buffer_reserve(out, bytes.size / 3 * 4 + 4);
    for (size_t i = 0; i < bytes.size; i += 3, to += 4) {
        const size_t left = bytes.size - i;
        const int group =
            from[i] << 16 | (left > 1 ? from[i + 1] << 8 : 0) | (left > 2 ? from[i + 2] : 0);
        for (size_t digit = 0; digit < 4; digit++)
            to[digit] = DIGITS[group >> (18 - 6 * digit) & 63];
        if (left < 3) memset(to + left + 1, '=', 3 - left);
    }
    out->size = (size_t)(to - out->data);
}
