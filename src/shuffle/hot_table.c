/* Keys are looked up first and slots changed afterwards. In one loop, the processor would hold each
 * look-up back until it knew that no earlier change touched the same slot. */
#include "shuffle/hot_table.h"

#include "base/cpu.h"

/* Each look-up moves one of these on. */
typedef struct {
    mr_fold_entry **hit, *missed;
    mr_bytes *unfit;
} findings;

MR_HOT_INLINE bool set_aside(mr_bytes key, mr_bytes padded, findings *found) {
    if (MR_LIKELY(mr_key_loads_whole(key, padded))) return false;
    *found->unfit++ = key;
    return true;
}

static void look_up(mr_hot_table hot, const mr_bytes *keys, size_t count, mr_bytes padded,
                    mr_decimal number, findings *found) {
    for (const mr_bytes *key = keys; key < keys + count; key++) {
        if (set_aside(*key, padded, found)) continue;
        *found->missed = mr_short_entry(*key, number);
        *found->hit = mr_hot_slot(hot, found->missed->words[0], found->missed->words[1]);
        bool matches = mr_hot_slot_matches(hot, *found->hit, *found->missed);
        found->hit += matches;
        found->missed += !matches;
    }
}

#ifdef MR_HAVE_AVX2
/* An entry is one vector. */
MR_VECTOR static void look_up_vector(mr_hot_table hot, const mr_bytes *keys, size_t count,
                                     mr_bytes padded, mr_decimal number, findings *found) {
    __m256i tails[MR_INLINE_KEY_SIZE + 1];
    tails[0] = _mm256_set_epi64x(number.units, (int64_t)number.scale << 48 | 1LL << 56, 0, 0);
    for (size_t size = 1; size < MR_COUNT(tails); size++)
        tails[size] = _mm256_add_epi64(tails[size - 1], _mm256_set_epi64x(0, 1LL << 56, 0, 0));
    const __m256i compared = _mm256_set_epi64x(-(int64_t)hot.drops_repeats, -1, -1, -1);

    findings at = *found;
    for (const mr_bytes *key = keys; key < keys + count; key++) {
        if (set_aside(*key, padded, &at)) continue;
        __m256i entry = _mm256_loadu_si256((const void *)key->data) &
                        _mm256_loadu_si256((const void *)mr_key_mask(key->size));
        mr_fold_entry *slot = mr_hot_slot(hot, (uint64_t)entry[0], (uint64_t)entry[1]);
        entry |= tails[key->size];
        size_t matches =
            (size_t)_mm256_testz_si256(entry ^ _mm256_loadu_si256((const void *)slot), compared);
        _mm256_storeu_si256((void *)at.missed, entry);
        *at.hit = slot;
        at.hit += matches;
        at.missed += matches ^ 1;
    }
    *found = at;
}
#endif

#ifdef MR_HAVE_NEON
/* An entry is two vectors: the front of the key, and its rest with the number. */
static void look_up_vector(mr_hot_table hot, const mr_bytes *keys, size_t count, mr_bytes padded,
                           mr_decimal number, findings *found) {
    const uint64x2_t compared = {UINT64_MAX, -(uint64_t)hot.drops_repeats};
    findings at = *found;
    for (const mr_bytes *key = keys; key < keys + count; key++) {
        if (set_aside(*key, padded, &at)) continue;
        const uint8_t *bytes = (const void *)key->data,
                      *mask = (const void *)mr_key_mask(key->size);
        const uint64x2_t tail = {(uint64_t)number.scale << 48 | (uint64_t)(key->size + 1) << 56,
                                 (uint64_t)number.units};
        const uint64x2_t front = vreinterpretq_u64_u8(vld1q_u8(bytes) & vld1q_u8(mask));
        const uint64x2_t back =
            vreinterpretq_u64_u8(vld1q_u8(bytes + 16) & vld1q_u8(mask + 16)) | tail;
        mr_fold_entry *slot = mr_hot_slot(hot, front[0], front[1]);
        uint64x2x2_t held;
        memcpy(&held, slot, sizeof held);
        const uint64x2_t differences = (front ^ held.val[0]) | ((back ^ held.val[1]) & compared);
        const size_t matches = vmaxvq_u32(vreinterpretq_u32_u64(differences)) == 0;
        memcpy(at.missed, &(uint64x2x2_t){{front, back}}, sizeof *at.missed);
        *at.hit = slot;
        at.hit += matches;
        at.missed += matches ^ 1;
    }
    *found = at;
}
#endif

#ifdef MR_VECTOR
#define LOOK_UP (mr_cpu_has_vectors() ? look_up_vector : look_up)
#else
#define LOOK_UP look_up
#endif

size_t mr_hot_table_take_each(mr_hot_table hot, const mr_bytes *keys, size_t count, mr_bytes padded,
                              mr_decimal number, mr_fold_entry **missed, mr_bytes *unfit) {
    assert(count <= MR_HOT_BATCH_SIZE);
    mr_fold_entry *hits[MR_HOT_BATCH_SIZE];
    findings found = {hits, *missed, unfit};
    LOOK_UP(hot, keys, count, padded, number, &found);
    if (hot.drops_repeats) {
        for (const mr_fold_entry *entry = *missed; entry < found.missed; entry++)
            *mr_hot_slot(hot, entry->words[0], entry->words[1]) = *entry;
    } else {
        for (mr_fold_entry **hit = hits; hit < found.hit; hit++) {
            if (MR_LIKELY(mr_hot_slot_add(*hit, true, number.units))) continue;
            *found.missed++ = **hit;
            (*hit)->units = number.units;
        }
    }
    *missed = found.missed;
    return (size_t)(found.unfit - unfit);
}
