/* Most-significant-digit radix sort on abbreviated keys.
 *
 * Beside each key's position sits a prefix: seven bytes of the key, from some depth, above one
 * byte that says how many are left (8 for "more"). Prefixes order as the keys do, so nearly all
 * the work is done without touching a key. A range of entries is distributed on the highest bits
 * in which its prefixes differ. When they no longer differ, either the keys are equal, or the range
 * loads new prefixes from past all the bytes that its keys share. That is what keeps URLs and
 * duplicates as cheap as random keys.
 *
 * Ranges move back and forth between the two arrays, and wait on a heap stack because nested
 * prefixes can run as deep as the keys are long. */
#include "shuffle/radix.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <stdlib.h>

enum { PREFIX_BYTES = 7, MORE = 8, INSERTION_LIMIT = 24, MAX_DIGIT_BITS = 12, PREFETCH_AHEAD = 32 };

typedef struct {
    uint32_t start, count, depth;
    bool in_spare;
} range;

typedef struct {
    const char *base;
    mr_sort_entry *arrays[2]; /* Indexed by range.in_spare. */
    range *pending;
    size_t pending_count;
} sorting;

static mr_bytes key_from(const sorting *sort, const mr_sort_entry *entry, uint32_t depth) {
    return (mr_bytes){sort->base + entry->key_offset + depth, entry->key_size - depth};
}

static bool has_more(uint64_t prefix) {
    return (prefix & 0xff) == MORE;
}

/* As mr_shared_length, but it may load whole words at the end. */
MR_HOT_INLINE size_t shared_length(const char *a, const char *b, size_t limit) {
    for (size_t length = 0; length < limit; length += 8) {
        const uint64_t differing = mr_load64(a + length) ^ mr_load64(b + length);
        if (differing && length + (size_t)__builtin_ctzll(differing) / 8 < limit)
            return length + (size_t)__builtin_ctzll(differing) / 8;
    }
    return limit;
}

/* Returns the new depth. */
static uint32_t load_prefixes(const sorting *sort, mr_sort_entry *entries, size_t count,
                              uint32_t depth) {
    mr_bytes shared = key_from(sort, entries, depth);
    for (size_t i = 1; i < count && shared.size > 0; i++) {
        if (i + PREFETCH_AHEAD < count)
            __builtin_prefetch(key_from(sort, &entries[i + PREFETCH_AHEAD], depth).data);
        mr_bytes key = key_from(sort, &entries[i], depth);
        shared.size = shared_length(shared.data, key.data, MR_MIN(shared.size, key.size));
    }
    depth += (uint32_t)shared.size;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_AHEAD < count)
            __builtin_prefetch(key_from(sort, &entries[i + PREFETCH_AHEAD], depth).data);
        mr_bytes key = key_from(sort, &entries[i], depth);
        uint64_t kept = ~(UINT64_MAX >> 8 * MR_MIN(key.size, (size_t)PREFIX_BYTES));
        entries[i].prefix = (be64toh(mr_load64(key.data)) & kept) | MR_MIN(key.size, (size_t)MORE);
    }
    return depth;
}

/* Finishes a range of small buckets, leaving it in the result array. Each level of the recursion
 * parts some keys of one bucket, so it is no deeper than that is large. */
static void insertion_sort(const sorting *sort, range small) {
    const mr_sort_entry *from = sort->arrays[small.in_spare] + small.start;
    mr_sort_entry *to = sort->arrays[0] + small.start;
    for (size_t i = 0; i < small.count; i++) {
        mr_sort_entry entry = from[i];
        size_t at = i;
        for (; at > 0 && entry.prefix < to[at - 1].prefix; at--) to[at] = to[at - 1];
        to[at] = entry;
    }
    for (uint32_t end = 1; end < small.count; end++) {
        const uint32_t start = end - 1;
        if (MR_LIKELY((to[end].prefix != to[start].prefix) | !has_more(to[end].prefix))) continue;
        while (end < small.count && to[end].prefix == to[start].prefix) end++;
        uint32_t depth = load_prefixes(sort, to + start, end - start, small.depth + PREFIX_BYTES);
        insertion_sort(sort, (range){small.start + start, end - start, depth, false});
    }
}

static int bit_width(uint64_t number) {
    return 64 - __builtin_clzll(number);
}

static void distribute(sorting *sort, range whole, uint64_t differing) {
    const mr_sort_entry *from = sort->arrays[whole.in_spare] + whole.start;
    mr_sort_entry *to = sort->arrays[!whole.in_spare];
    int top = bit_width(differing);
    int bits = MR_MIN(MR_MIN(bit_width(whole.count) + 1, MAX_DIGIT_BITS), top), shift = top - bits;
    uint32_t digits = (uint32_t)1 << bits, mask = digits - 1, next[1 << MAX_DIGIT_BITS];

    memset(next, 0, digits * sizeof *next);
    for (size_t i = 0; i < whole.count; i++) next[from[i].prefix >> shift & mask]++;
    for (uint32_t digit = 0, start = whole.start; digit < digits; digit++) {
        uint32_t count = next[digit];
        next[digit] = start;
        start += count;
    }
    for (size_t i = 0; i < whole.count; i++) {
        mr_sort_entry *place = &to[next[from[i].prefix >> shift & mask]++];
        *place = from[i];
        __builtin_prefetch((char *)place + 64, 1); /* The hardware cannot follow so many streams. */
    }

    /* Small buckets in a row are already in order among themselves, so one pass finishes them. */
    range small = {whole.start, 0, whole.depth, !whole.in_spare};
    for (uint32_t digit = 0, start = whole.start; digit < digits; start = next[digit++]) {
        if (MR_LIKELY(next[digit] - start <= INSERTION_LIMIT)) continue;
        small.count = start - small.start;
        insertion_sort(sort, small);
        small.start = next[digit];
        sort->pending[sort->pending_count++] =
            (range){start, next[digit] - start, whole.depth, !whole.in_spare};
    }
    small.count = whole.start + whole.count - small.start;
    insertion_sort(sort, small);
}

static void refine(sorting *sort, range part) {
    mr_sort_entry *entries = sort->arrays[part.in_spare] + part.start;
    for (;;) {
        uint64_t differing = 0;
        for (size_t i = 1; i < part.count; i++) differing |= entries[i].prefix ^ entries->prefix;
        if (differing) {
            distribute(sort, part, differing);
            return;
        }
        if (!has_more(entries->prefix)) break;
        part.depth = load_prefixes(sort, entries, part.count, part.depth + PREFIX_BYTES);
    }
    if (part.in_spare) memcpy(sort->arrays[0] + part.start, entries, part.count * sizeof *entries);
}

void mr_radix_sort(const char *base, mr_sort_entry *entries, mr_sort_entry *spare, size_t count) {
    if (count < 2) return;
    /* Pending ranges are disjoint, and all but the first are too large for insertion. */
    range *pending = mr_resize(NULL, count / INSERTION_LIMIT + 1, sizeof *pending);
    sorting sort = {base, {entries, spare}, pending, 1};
    pending[0] = (range){0, (uint32_t)count, load_prefixes(&sort, entries, count, 0), false};
    while (sort.pending_count > 0) refine(&sort, pending[--sort.pending_count]);
    free(pending);
}
