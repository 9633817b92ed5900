/* The counting is Space-Saving: a new key displaces the lightest candidate, so one with a large
 * share always stays. */
#include "task/key_poll.h"

#include "base/hash.h"
#include "shuffle/grouping.h"
#include "shuffle/ordered.h"

enum {
    FULLY_POLLED_SIZE = MR_MIB,
    ONE_BLOCK_IN = 16, /* After that size. */
    LONGEST_GAP = 32,  /* Gaps are random, so that keys which take turns cannot fool the poll. */
    LEAST_VOTES = 20,
};

static uint64_t own_weight(const mr_poll_candidate *candidate) {
    return candidate->weight - candidate->inherited;
}

static mr_poll_candidate *candidate_for(mr_key_poll *poll, uint64_t hash) {
    mr_poll_candidate *lightest = poll->candidates;
    for (mr_poll_candidate *each = lightest; each < poll->candidates + MR_POLL_CANDIDATES; each++) {
        if (each->hash == hash) return each;
        if (each->weight < lightest->weight) lightest = each;
    }
    *lightest = (mr_poll_candidate){
        .hash = hash, .weight = lightest->weight, .inherited = lightest->weight};
    return lightest;
}

static void vote(mr_key_poll *poll, mr_bytes key, uint64_t weight, mr_progress *progress) {
    mr_poll_candidate *candidate = candidate_for(poll, mr_hash(0, key));
    candidate->weight += weight;
    candidate->votes++;
    poll->total_weight += weight;
    if (candidate->votes < LEAST_VOTES || own_weight(candidate) <= own_weight(&poll->leader))
        return;
    if (candidate->hash != poll->leader.hash) {
        key.size = MR_MIN(key.size, sizeof progress->hot_key);
        mr_put_bytes(progress->hot_key, key);
        progress->hot_key_size = (uint32_t)key.size;
    }
    poll->leader = *candidate;
}

static void poll_block(mr_key_poll *poll, mr_block block, const mr_key_fields *order,
                       mr_progress *progress) {
    const uint64_t weight = poll->unpolled_records / block.records;
    mr_record record;
    mr_error ignored;
    for (const char *at = block.bytes.data, *end = at + block.bytes.size; at < end;) {
        if (!(at = mr_record_decode(at, end, &record))) return;
        if (poll->gap-- > 0) continue;
        poll->gap = (uint32_t)(mr_hash_number(0, ++poll->draws) % LONGEST_GAP);
        if (order && mr_ordered_unwrap(record.value, &record, &ignored) != MR_OK) return;
        vote(poll, mr_key_group(record.key, order ? order->group_fields : 0), weight, progress);
    }
}

void mr_key_poll_add(mr_key_poll *poll, mr_block block, const mr_key_fields *order,
                     mr_progress *progress) {
    if (block.records == 0) return;
    poll->bytes += block.bytes.size;
    poll->unpolled_records += block.records;
    if (poll->polled_bytes <= FULLY_POLLED_SIZE + poll->bytes / ONE_BLOCK_IN) {
        poll_block(poll, block, order, progress);
        poll->polled_bytes += block.bytes.size;
        poll->unpolled_records = 0;
    }
    const double share = (double)own_weight(&poll->leader) / (double)MR_MAX(poll->total_weight, 1);
    progress->records_read += block.records;
    progress->hot_records = (uint64_t)(share * (double)progress->records_read);
}
