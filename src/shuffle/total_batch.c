#include "shuffle/total_batch.h"

mr_status mr_total_batch_send(mr_total_batch *batch, mr_error *err) {
    const mr_batch full = {batch->records, batch->count, .is_padded = true};
    batch->count = 0;
    return full.count > 0 ? mr_sink_put_batch(batch->sink, full, err) : MR_OK;
}

mr_status mr_total_batch_add_any(mr_total_batch *batch, mr_bytes key, mr_decimal number,
                                 mr_error *err) {
    mr_number_text room;
    const mr_bytes text = mr_decimal_format(number, &room);
    if (text.size > MR_TOTAL_ROOM) {
        MR_TRY(mr_total_batch_send(batch, err));
        return batch->sink->put(batch->sink, key, text, err);
    }
    char *copy = batch->texts + batch->count * MR_TOTAL_ROOM;
    return mr_total_batch_add_text(batch, key, mr_bytes_between(copy, mr_put_bytes(copy, text)),
                                   err);
}
