#include "compat/partitioners.h"

#include "shuffle/key_fields.h"
#include "shuffle/partition.h"

enum { REPLACEMENT = 0xfffd };

static uint32_t fold(uint32_t hash, uint32_t next) {
    return 31 * hash + next;
}

/* Java's bytes are signed. */
static uint32_t fold_bytes(uint32_t hash, mr_bytes bytes) {
    for (size_t i = 0; i < bytes.size; i++) hash = fold(hash, (uint32_t)(int8_t)bytes.data[i]);
    return hash;
}

/* Decodes UTF-8 as Java does: whatever could have begun a character is one REPLACEMENT. */
static uint32_t take_character(const uint8_t **at, const uint8_t *end) {
    uint32_t lead = *(*at)++;
    if (lead < 0x80) return lead;
    if (lead < 0xc2 || lead > 0xf4) return REPLACEMENT;
    unsigned left = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
    /* The second byte's limits rule out overlong forms, and codes beyond Unicode. */
    unsigned low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    unsigned high = lead == 0xf4 ? 0x8f : 0xbf;
    uint32_t code = lead & (0x3fu >> left);
    for (; left > 0; left--, low = 0x80, high = 0xbf) {
        if (*at == end || **at < low || **at > high) return REPLACEMENT;
        code = code << 6 | (*(*at)++ & 0x3fu);
    }
    return code >= 0xd800 && code <= 0xdfff ? REPLACEMENT : code;
}

static uint32_t hash_as_utf16(mr_bytes text) {
    uint32_t hash = 0;
    if (text.size == 0) return hash;
    for (const uint8_t *at = (const uint8_t *)text.data, *end = at + text.size; at < end;) {
        uint32_t code = take_character(&at, end);
        if (code < 0x10000)
            hash = fold(hash, code);
        else
            hash = fold(fold(hash, 0xd800 + ((code - 0x10000) >> 10)), 0xdc00 + (code & 0x3ff));
    }
    return hash;
}

static uint32_t hash_fields(const mr_key_fields *fields, mr_bytes key) {
    if (!fields || fields->n_ranges == 0) return hash_as_utf16(key);
    uint32_t hash = 0;
    for (size_t i = 0; i < fields->n_ranges; i++)
        hash = fold_bytes(hash, mr_key_range_find(fields, fields->ranges[i], key));
    return hash;
}

static uint64_t read_number(mr_bytes digits) {
    uint64_t number = 0;
    for (size_t i = 0; i < digits.size; i++)
        number = 10 * number + (uint64_t)(digits.data[i] - '0');
    return number;
}

static uint32_t by_fnv(mr_bytes key, const mr_key_fields *fields, uint32_t partitions) {
    uint32_t hash = 2166136261;
    for (size_t i = 0; i < key.size; i++) hash = (hash ^ (unsigned char)key.data[i]) * 16777619;
    return (hash & INT32_MAX) % partitions;
}

static uint32_t by_java_hash(mr_bytes key, const mr_key_fields *fields, uint32_t partitions) {
    return partitions == 1 ? 0 : (fold_bytes(1, key) & INT32_MAX) % partitions;
}

static uint32_t by_java_fields(mr_bytes key, const mr_key_fields *fields, uint32_t partitions) {
    return partitions == 1 ? 0 : (hash_fields(fields, key) & INT32_MAX) % partitions;
}

static uint32_t by_number(mr_bytes key, const mr_key_fields *fields, uint32_t partitions) {
    return (uint32_t)(read_number(key) % partitions);
}

void mr_compat_supply_partitioners(void) {
    mr_partitioner_supply(MR_BY_FNV, by_fnv);
    mr_partitioner_supply(MR_BY_JAVA_HASH, by_java_hash);
    mr_partitioner_supply(MR_BY_JAVA_FIELDS, by_java_fields);
    mr_partitioner_supply(MR_BY_NUMBER, by_number);
}
