#include "shuffle/block_prefix.h"

enum {
    SAMPLED_RECORDS = 16,
    WORTHWHILE_SHARE = 3, /* Saving less than one byte in so many does not repay the copies. */
};

/* What the keys of the first `count` records share. */
static mr_bytes shared_prefix(mr_block block, size_t count) {
    const char *at = block.bytes.data, *end = at + block.bytes.size;
    mr_bytes prefix = {NULL, MR_MAX_BLOCK_PREFIX};
    for (mr_record record; count > 0 && prefix.size > 0; count--) {
        if (!(at = mr_record_decode(at, end, &record))) return (mr_bytes){0};
        if (!prefix.data) prefix.data = record.key.data;
        prefix.size =
            mr_shared_length(prefix.data, record.key.data, MR_MIN(prefix.size, record.key.size));
    }
    return prefix;
}

static bool is_worthwhile(mr_block block, mr_bytes prefix) {
    return mr_block_saving(block.records, prefix.size) > block.bytes.size / WORTHWHILE_SHARE;
}

/* In whole words, for a prefix that is not empty. */
MR_HOT_INLINE bool starts_with(mr_bytes key, mr_bytes prefix) {
    if (key.size < prefix.size) return false;
    uint64_t differing = 0;
    size_t at = 0;
    for (; at + 8 < prefix.size; at += 8)
        differing |= mr_load64(key.data + at) ^ mr_load64(prefix.data + at);
    const uint64_t last = mr_load64(key.data + at) ^ mr_load64(prefix.data + at);
    return !(differing | last << 8 * (at + 8 - prefix.size));
}

/* Returns false if a key lacks the prefix. */
static bool strip(mr_block block, mr_bytes prefix, char *to) {
    const char *at = block.bytes.data, *end = at + block.bytes.size;
    to = mr_put_bytes(to, prefix);
    for (size_t i = 0; i < block.records; i++) {
        mr_record record;
        at = mr_record_decode(at, end, &record);
        if (!at || !starts_with(record.key, prefix)) return false;
        to = mr_put_varint(to, record.key.size);
        to = mr_put_padded(to, mr_bytes_between(record.key.data + prefix.size, at));
    }
    return at == end;
}

/* A guess from the first records is usually right, and saves a pass. */
size_t mr_block_strip(mr_block block, char *to) {
    mr_bytes prefix = shared_prefix(block, MR_MIN(block.records, (size_t)SAMPLED_RECORDS));
    if (!is_worthwhile(block, prefix)) return 0;
    if (strip(block, prefix, to)) return prefix.size;
    prefix = shared_prefix(block, block.records);
    return is_worthwhile(block, prefix) && strip(block, prefix, to) ? prefix.size : 0;
}

bool mr_block_restore(mr_block stripped, size_t prefix_size, char *to) {
    if (prefix_size > stripped.bytes.size || stripped.records == 0) return false;
    const char *const prefix = stripped.bytes.data, *const end = prefix + stripped.bytes.size;
    const char *at = prefix + prefix_size;
    for (size_t i = 0; i < stripped.records; i++) {
        size_t key_size;
        mr_bytes value;
        const char *rest = mr_get_varint(at, end, &key_size);
        if (!rest || key_size < prefix_size || key_size - prefix_size > (size_t)(end - rest))
            return false;
        const mr_bytes head = mr_bytes_between(at, rest);
        if (!(at = mr_value_decode(rest + (key_size - prefix_size), end, &value))) return false;
        memcpy(to, head.data, MR_VARINT_SIZE);
        to += head.size;
        for (size_t done = 0; done < prefix_size; done += MR_COPY_PADDING)
            memcpy(to + done, prefix + done, MR_COPY_PADDING);
        to = mr_put_padded(to + prefix_size, mr_bytes_between(rest, at));
    }
    return at == end;
}
