/* Records, their stored form, and the two ways in which they are handed on: pushed into a sink,
 * or pulled in key order from an iterator.
 *
 * Stored, a record is: varint key size, key, varint (value size + 1, or 0 for none), value. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef struct {
    mr_bytes key, value;
} mr_record;

enum { MR_BATCH_SIZE = 256 };

/* Up to MR_BATCH_SIZE records. */
typedef struct {
    const mr_record *records;
    size_t count;
    bool is_padded;         /* Every key and value is fit for mr_put_padded. */
    const uint64_t *hashes; /* Each key's mr_hash with seed 0, or NULL if nobody has needed them. */
} mr_batch;

/* An implementation embeds this as its first member, and copies what it keeps. */
typedef struct mr_sink mr_sink;
struct mr_sink {
    mr_status (*put)(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err);
    /* Optional: a faster way to put each record of a padded batch. */
    mr_status (*put_padded)(mr_sink *sink, mr_batch batch, mr_error *err);
};

/* Accepts every record and keeps none. */
extern mr_sink mr_null_sink;

/* Does what `put` would do for each record of a batch. */
static inline mr_status mr_sink_put_batch(mr_sink *sink, mr_batch batch, mr_error *err) {
    if (sink->put_padded && batch.is_padded) return sink->put_padded(sink, batch, err);
    for (size_t i = 0; i < batch.count; i++)
        MR_TRY(sink->put(sink, batch.records[i].key, batch.records[i].value, err));
    return MR_OK;
}

/* An implementation embeds this as its first member. */
typedef struct mr_iter mr_iter;
struct mr_iter {
    /* Lends the next records, in key order, until the next call on `iter`. An empty batch is the
     * end. A truncated or corrupt source is an error, never an early end. */
    mr_status (*next)(mr_iter *iter, mr_batch *out, mr_error *err);
    void (*close)(mr_iter *iter);
};

/* Accepts NULL. */
static inline void mr_iter_close(mr_iter *iter) {
    if (iter) iter->close(iter);
}

/* Puts all of an iterator's remaining records into a sink. */
static inline mr_status mr_iter_drain(mr_iter *iter, mr_sink *sink, mr_error *err) {
    for (mr_batch batch;;) {
        MR_TRY(iter->next(iter, &batch, err));
        if (batch.count == 0) return MR_OK;
        MR_TRY(mr_sink_put_batch(sink, batch, err));
    }
}

/* Stored records, end to end. This many bytes after a block may be read. */
enum { MR_BLOCK_PADDING = 32 };
typedef struct {
    mr_bytes bytes;
    size_t records;
} mr_block;

enum { MR_VARINT_SIZE = 5 };

enum { MR_COPY_PADDING = 32 };

/* As mr_put_bytes, where MR_COPY_PADDING bytes can be read and written however few are wanted.
 * Sizes vary, so a copy of just those would be mispredicted. */
MR_HOT_INLINE char *mr_put_padded(char *to, mr_bytes bytes) {
    if (MR_LIKELY(bytes.size - 1 < MR_COPY_PADDING))
        memcpy(to, bytes.data, MR_COPY_PADDING);
    else if (bytes.size > 0)
        memcpy(to, bytes.data, bytes.size);
    return to + bytes.size;
}

/* Writes a number, and returns the byte after it. */
MR_HOT_INLINE char *mr_put_varint(char *to, size_t number) {
    for (; MR_UNLIKELY(number >= 0x80); number >>= 7) *to++ = (char)(number | 0x80);
    *to++ = (char)number;
    return to;
}

/* Returns NULL if the number does not end in time. */
MR_HOT_INLINE const char *mr_get_varint(const char *from, const char *end, size_t *number) {
    if (MR_LIKELY(from < end && !(*from & 0x80))) {
        *number = (size_t)*from;
        return from + 1;
    }
    *number = 0;
    for (int shift = 0; from < end && shift < 7 * MR_VARINT_SIZE; shift += 7) {
        *number |= (size_t)(*from & 0x7f) << shift;
        if (!(*from++ & 0x80)) return from;
    }
    return NULL;
}

/* The most bytes that a record can take when it is stored. */
static inline size_t mr_record_size_bound(mr_bytes key, mr_bytes value) {
    return key.size + value.size + (size_t)2 * MR_VARINT_SIZE;
}

/* The number that is stored before a value: its size plus 1, or 0 if there is no value. */
static inline size_t mr_value_tag(mr_bytes value) {
    return value.data ? value.size + 1 : 0;
}

/* Writes a record's stored form, and returns the byte after it. */
MR_HOT_INLINE char *mr_record_encode(char *to, mr_bytes key, mr_bytes value) {
    to = mr_put_bytes(mr_put_varint(to, key.size), key);
    return mr_put_bytes(mr_put_varint(to, mr_value_tag(value)), value);
}

/* The same for a record of a padded batch. It needs MR_COPY_PADDING bytes more room. */
MR_HOT_INLINE char *mr_record_encode_padded(char *to, mr_record record) {
    to = mr_put_padded(mr_put_varint(to, record.key.size), record.key);
    return mr_put_padded(mr_put_varint(to, mr_value_tag(record.value)), record.value);
}

/* Reads a stored value. Returns the byte after it, or NULL if it would be beyond `end`. */
MR_HOT_INLINE const char *mr_value_decode(const char *from, const char *end, mr_bytes *value) {
    size_t tag;
    if (!(from = mr_get_varint(from, end, &tag)) || tag > (size_t)(end - from) + 1) return NULL;
    *value = tag ? (mr_bytes){from, tag - 1} : MR_NO_VALUE;
    return from + value->size;
}

/* Reads a stored record. Returns the byte after it, or NULL if it would be beyond `end`. */
MR_HOT_INLINE const char *mr_record_decode(const char *from, const char *end, mr_record *record) {
    size_t size;
    if (!(from = mr_get_varint(from, end, &size)) || size > (size_t)(end - from)) return NULL;
    record->key = (mr_bytes){from, size};
    return mr_value_decode(from + size, end, &record->value);
}

/* A record's stored form in pieces, for writing a large one without copying it. */
typedef struct {
    mr_bytes pieces[4];
    char key_size[MR_VARINT_SIZE], value_tag[MR_VARINT_SIZE];
} mr_record_pieces;

/* Fills in the pieces, which borrow the key and the value. */
static inline void mr_record_split(mr_bytes key, mr_bytes value, mr_record_pieces *out) {
    out->pieces[0] = mr_bytes_between(out->key_size, mr_put_varint(out->key_size, key.size));
    out->pieces[1] = key;
    out->pieces[2] =
        mr_bytes_between(out->value_tag, mr_put_varint(out->value_tag, mr_value_tag(value)));
    out->pieces[3] = value;
}

/* Fails with the error for a block that cannot be decoded. */
static inline mr_status mr_malformed_block(mr_error *err) {
    return mr_error_set(err, MR_FAILED, "a block of records is malformed");
}
