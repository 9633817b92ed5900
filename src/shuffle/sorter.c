#include "shuffle/sorter.h"

static mr_status spill(mr_sorter *sorter, mr_error *err) {
    if (sorter->buffer.count == 0) return MR_OK;
    MR_TRY(mr_sort_buffer_order(&sorter->buffer, err));
    MR_TRY(mr_run_set_spill(&sorter->runs, &sorter->buffer.iter, sorter->spill_memory, err));
    mr_iter_close(&sorter->buffer.iter);
    return MR_OK;
}

static mr_status add_record(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_sorter *sorter = (mr_sorter *)sink;
    while (MR_UNLIKELY(!mr_sort_buffer_add(&sorter->buffer, key, value))) {
        if (sorter->buffer.count == 0) /* It is larger than the whole buffer. */
            return mr_run_set_spill_record(&sorter->runs, (mr_record){key, value},
                                           sorter->spill_memory, err);
        MR_TRY(spill(sorter, err));
    }
    return MR_OK;
}

static mr_status add_padded(mr_sink *sink, mr_batch batch, mr_error *err) {
    if (mr_sort_buffer_add_padded(&((mr_sorter *)sink)->buffer, batch)) return MR_OK;
    for (size_t i = 0; i < batch.count; i++)
        MR_TRY(add_record(sink, batch.records[i].key, batch.records[i].value, err));
    return MR_OK;
}

void mr_sorter_start(mr_sorter *sorter, mr_arena memory, const char *spill_folder) {
    sorter->sink = (mr_sink){add_record, add_padded};
    sorter->memory = memory;
    sorter->spill_memory = mr_arena_take(&memory, MR_SPILL_MEMORY);
    sorter->runs = (mr_run_set){.folder = spill_folder};
    mr_sort_buffer_start(&sorter->buffer, memory);
}

mr_status mr_sorter_add_block(mr_sorter *sorter, mr_block block, mr_error *err) {
    if (mr_sort_buffer_add_block(&sorter->buffer, block)) return MR_OK;
    return mr_block_drain(block, &sorter->sink, err);
}

mr_status mr_sorter_finish(mr_sorter *sorter, mr_iter **out, mr_error *err) {
    if (sorter->runs.count == 0) {
        *out = &sorter->buffer.iter;
        return mr_sort_buffer_order(&sorter->buffer, err);
    }
    MR_TRY(spill(sorter, err));
    return mr_run_set_merge(&sorter->runs, sorter->memory, out, err);
}

void mr_sorter_clear(mr_sorter *sorter) {
    mr_iter_close(&sorter->buffer.iter);
    mr_run_set_free(&sorter->runs);
}
