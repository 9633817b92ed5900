/* Writes and reads the entries of protocol.h. The extension includes this too. */
#pragma once

#include "base/buffer.h"
#include "runtime/python/protocol.h"

typedef struct {
    unsigned kind; /* mr_py_entry_kind */
    mr_bytes key, value;
    int64_t number;
} mr_entry;

MR_HOT_INLINE size_t mr_entry_size(mr_entry entry) {
    return sizeof(mr_py_entry) + entry.key.size + entry.value.size;
}

/* In place, since copying a head that has just been put together would stall. */
MR_HOT_INLINE void mr_entry_write_head(void *to, unsigned kind, size_t key_size, size_t value_size,
                                       int64_t number) {
    mr_py_entry *head = to;
    head->kind = (uint16_t)kind;
    head->key_size = (uint32_t)key_size;
    head->value_size = (uint32_t)value_size;
    head->number = number;
}

MR_HOT_INLINE void mr_entry_write(char *to, mr_entry entry) {
    mr_entry_write_head(to, entry.kind, entry.key.size, entry.value.size, entry.number);
    mr_put_bytes(mr_put_bytes(to + sizeof(mr_py_entry), entry.key), entry.value);
}

/* Only the engine can link this. */
MR_HOT_INLINE void mr_entry_append(mr_buffer *out, mr_entry entry) {
    const size_t size = mr_entry_size(entry);
    if (MR_UNLIKELY(out->capacity - out->size < size)) mr_buffer_reserve(out, size);
    mr_entry_write(out->data + out->size, entry);
    out->size += size;
}

/* Takes an entry off the front. Returns false if there is no whole one. */
MR_HOT_INLINE bool mr_entry_take(mr_bytes *entries, mr_entry *out) {
    mr_py_entry head;
    if (entries->size < sizeof head) return false;
    memcpy(&head, entries->data, sizeof head);
    const size_t size = sizeof head + head.key_size + head.value_size;
    if (MR_UNLIKELY(size > entries->size)) return false;
    const char *key = entries->data + sizeof head;
    *out = (mr_entry){
        head.kind, {key, head.key_size}, {key + head.key_size, head.value_size}, head.number};
    *entries = mr_bytes_after(*entries, size);
    return true;
}
