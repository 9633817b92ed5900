#include "shuffle/ordered.h"

#include "shuffle/key_fields.h"

mr_record mr_ordered_wrap(const mr_key_fields *order, mr_bytes key, mr_bytes value,
                          mr_buffer *room) {
    if (!order) return (mr_record){key, value};
    room->size = 0;
    mr_key_order_encode(order, key, room);
    char *start = mr_buffer_reserve(room, mr_record_size_bound(key, value));
    return (mr_record){mr_buffer_bytes(room),
                       mr_bytes_between(start, mr_record_encode(start, key, value))};
}

mr_status mr_ordered_unwrap(mr_bytes stored, mr_record *out, mr_error *err) {
    bool decoded = stored.data && mr_record_decode(stored.data, stored.data + stored.size, out);
    return decoded ? MR_OK : mr_malformed_block(err);
}

static mr_status unwrap_batch(mr_iter *iter, mr_batch *out, mr_error *err) {
    mr_unwrapper *self = (mr_unwrapper *)iter;
    MR_TRY(self->coded->next(self->coded, out, err));
    assert(out->count <= MR_BATCH_SIZE);
    for (size_t i = 0; i < out->count; i++)
        MR_TRY(mr_ordered_unwrap(out->records[i].value, &self->batch[i], err));
    out->records = self->batch;
    return MR_OK;
}

static void leave_open(mr_iter *iter) {
}

void mr_unwrapper_start(mr_unwrapper *unwrapper, mr_iter *coded) {
    unwrapper->iter = (mr_iter){unwrap_batch, leave_open};
    unwrapper->coded = coded;
}
