/* A pile holds one task's share of a result that is to be cut into shards, grouped by folder:
 *
 *     file    (block or name)..., entry..., trailer
 *     block   records in their stored form, all of one folder
 *     name    a folder's path within DIR
 *
 * There is an entry for each block. They are in the order of their folders' ids, and within a
 * folder in the order of the records. Numbers are little-endian. */
#pragma once

#include "base/hash.h"

#define MR_PILE_MAGIC "MRPILE01"

/* A larger record is a block of its own. */
enum { MR_PILE_BLOCK_SIZE = 64 * MR_KIB };

/* A hash of a folder's name, so wide that it stands for the name. */
typedef struct {
    unsigned char bytes[16];
} mr_folder_id;

typedef struct {
    mr_folder_id folder;
    uint64_t position, size, hash; /* Of the block. */
    uint64_t records, text_size;   /* The text is as the result would have it, unconverted. */
    uint64_t name_position, name_size;
    uint64_t own_hash; /* Of the fields above. */
} mr_pile_entry;

typedef struct {
    uint64_t entry_count;
    uint64_t found_fields; /* A bit for each of the key's that any record has. */
    uint64_t own_hash;     /* Of the fields above. */
    char magic[8];
} mr_pile_trailer;

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "these are stored as they are");

/* The `own_hash` that an entry or a trailer should have. */
#define MR_PILE_HASH(item)                                                                         \
    mr_hash(0, mr_bytes_between((const char *)(item), (const char *)&(item)->own_hash))

static inline mr_folder_id mr_folder_id_of(mr_bytes name) {
    const XXH128_hash_t hash = XXH3_128bits(name.data, name.size);
    mr_folder_id id;
    memcpy(id.bytes, &hash, sizeof id.bytes);
    return id;
}

static inline int mr_folder_ids_compare(const mr_folder_id *a, const mr_folder_id *b) {
    return memcmp(a->bytes, b->bytes, sizeof a->bytes);
}
