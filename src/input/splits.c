#include "input/splits.h"

#include "base/hash.h"
#include "base/memory.h"

enum {
    MIN_DEFAULT_SIZE = MR_MIB,
    MAX_DEFAULT_SIZE = 256 * MR_MIB,
    SPLITS_PER_SLOT = 4,
    OPEN_COST_BYTES = 2 * MR_KIB, /* Opening a file takes about as long as mapping this much. */
    MAX_PACKED_FILES = 4096,
};

uint64_t mr_default_split_size(const mr_inputs *inputs, uint32_t slots) {
    uint64_t work = mr_inputs_size(inputs) + inputs->count * OPEN_COST_BYTES;
    uint64_t size = MIN_DEFAULT_SIZE;
    while (size < MAX_DEFAULT_SIZE && size * slots * SPLITS_PER_SLOT < work) size *= 2;
    return size;
}

/* Whether a pack ends after this file. It depends on the file alone, with a chance that follows
 * its size, so adding or removing a file regroups only its neighbours. */
static bool ends_pack(const mr_input_file *file, uint64_t split_size) {
    return mr_hash(0, mr_str(file->name)) % split_size < file->size + OPEN_COST_BYTES;
}

static mr_split_plan pack_from(const mr_inputs *inputs, size_t first, uint64_t split_size) {
    mr_split_plan pack = {(uint32_t)first, 1, 0, inputs->files[first].size};
    for (size_t next = first + 1; next < inputs->count && pack.file_count < MAX_PACKED_FILES;
         next++, pack.file_count++) {
        uint64_t length = pack.length + inputs->files[next].size;
        if (ends_pack(&inputs->files[next - 1], split_size) ||
            length + (uint64_t)pack.file_count * OPEN_COST_BYTES > split_size)
            break;
        pack.length = length;
    }
    return pack;
}

mr_status mr_splits_plan(const mr_inputs *inputs, mr_split_rules rules, mr_splits *out,
                         mr_error *err) {
    *out = (mr_splits){0};
    if (inputs->count == 0) MR_PUSH(out->items, out->count, (mr_split_plan){0});
    for (size_t first = 0; first < inputs->count;) {
        mr_split_plan pack = pack_from(inputs, first, rules.lone_files ? 1 : rules.size);
        first += pack.file_count;
        uint64_t size = pack.length;
        uint64_t pieces = rules.whole_files ? 1 : MR_MAX(mr_divide_up(size, rules.size), 1);
        if (pieces > MR_MAX_SPLITS - out->count)
            return mr_error_set(err, MR_USAGE,
                                "the input makes more than the limit of %d map tasks; give a "
                                "larger --split-size",
                                MR_MAX_SPLITS);
        for (; pieces > 0; pieces--, pack.offset += pack.length) {
            pack.length = (size - pack.offset) / pieces;
            MR_PUSH(out->items, out->count, pack);
        }
    }
    return MR_OK;
}

mr_split mr_split_expand(const mr_inputs *inputs, const mr_split_plan *plan) {
    mr_split split = MR__SPLIT__INIT;
    split.n_files = plan->file_count;
    split.files = mr_alloc(split.n_files, sizeof(mr_input_file *));
    for (size_t i = 0; i < split.n_files; i++)
        split.files[i] = &inputs->files[plan->first_file + i];
    split.offset = plan->offset;
    split.length = plan->length;
    return split;
}
