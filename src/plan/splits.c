#include "plan/splits.h"

#include "base/hash.h"
#include "base/memory.h"
#include "format/entered.h"
#include "format/format.h"

enum {
    MIN_DEFAULT_SIZE = MR_MIB,
    MAX_DEFAULT_SIZE = 256 * MR_MIB,
    SPLITS_PER_SLOT = 4,
    SLOW_MAPPER_FACTOR = 4,
    OPEN_COST_BYTES = 2 * MR_KIB, /* Opening a file takes about as long as mapping this much. */
    MAX_PACKED_FILES = 4096,
};

uint64_t mr_inputs_work(const mr_inputs *inputs) {
    return mr_inputs_size(inputs) + inputs->count * OPEN_COST_BYTES;
}

uint64_t mr_default_split_size(const mr_inputs *inputs, uint32_t slots, bool slow_mapper) {
    uint64_t work = mr_inputs_work(inputs);
    uint64_t size = MIN_DEFAULT_SIZE;
    while (size < MAX_DEFAULT_SIZE && size * slots * SPLITS_PER_SLOT < work) size *= 2;
    return slow_mapper ? size / SLOW_MAPPER_FACTOR : size;
}

/* A task reads all of its files as one input, in one format. */
static bool can_share_task(const mr_input_file *a, const mr_input_file *b) {
    if (a->input != b->input) return false;
    if (!a->shape || !b->shape) return !a->shape && !b->shape;
    return mr_bytes_equal(mr_from_binary(a->shape->line_end), mr_from_binary(b->shape->line_end));
}

/* Whether a pack ends after this file. It depends on the file alone, with a chance that follows
 * its size, so adding or removing a file regroups only its neighbours. */
static bool ends_pack(const mr_input_file *file, uint64_t split_size) {
    return mr_hash(0, mr_str(file->name)) % split_size < mr_input_weight(file) + OPEN_COST_BYTES;
}

static mr_split_plan pack_from(const mr_inputs *inputs, size_t first, uint64_t split_size) {
    mr_split_plan pack = {(uint32_t)first, 1, 0, mr_input_weight(&inputs->files[first])};
    for (size_t next = first + 1; next < inputs->count && pack.file_count < MAX_PACKED_FILES;
         next++, pack.file_count++) {
        uint64_t length = pack.length + mr_input_weight(&inputs->files[next]);
        if (ends_pack(&inputs->files[next - 1], split_size) ||
            !can_share_task(&inputs->files[first], &inputs->files[next]) ||
            length + (uint64_t)pack.file_count * OPEN_COST_BYTES > split_size)
            break;
        pack.length = length;
    }
    return pack;
}

static uint64_t count_pieces(const mr_input_file *file, uint64_t size, mr_split_rules rules) {
    if (file->late_splits > 0) return file->late_splits;
    if (file->n_cuts > 0) return file->n_cuts + 1;
    if (rules.whole_files && !file->shape) return 1;
    if (rules.format && !mr_input_is_divisible(file, rules.format)) return 1;
    if (rules.whole_blocks && mr_input_division(file, rules.format) == MR_DIVIDE_BY_BLOCKS)
        return 1;
    return MR_MAX(mr_divide_up(size, rules.size), 1);
}

mr_status mr_splits_plan(const mr_inputs *inputs, mr_split_rules rules, mr_splits *out,
                         mr_error *err) {
    *out = (mr_splits){0};
    if (inputs->count == 0) MR_PUSH(out->items, out->count, (mr_split_plan){0});
    for (size_t first = 0; first < inputs->count;) {
        const mr_input_file *file = &inputs->files[first];
        mr_split_plan pack =
            pack_from(inputs, first, rules.pack_size ? rules.pack_size : rules.size);
        first += pack.file_count;
        uint64_t size = pack.length, pieces = count_pieces(file, size, rules);
        if (pieces > MR_MAX_SPLITS - out->count)
            return mr_error_set(err, MR_USAGE,
                                "the input makes more than the limit of %d map tasks; give a "
                                "larger --split-size",
                                MR_MAX_SPLITS);
        for (uint64_t i = 0; i < pieces; i++, pack.offset += pack.length) {
            pack.length = i < file->n_cuts ? file->cuts[i] - pack.offset
                                           : (size - pack.offset) / (pieces - i);
            MR_PUSH(out->items, out->count, pack);
        }
    }
    return MR_OK;
}

mr_split mr_split_expand(const mr_inputs *inputs, const mr_split_plan *plan) {
    return mr_split_of_windows(inputs, plan, NULL);
}

/* The array is followed by copies of the files, less their cuts, and by parts of their indexes. */
mr_split mr_split_of_windows(const mr_inputs *inputs, const mr_split_plan *plan,
                             Mr__Window **windows) {
    mr_split split = MR__SPLIT__INIT;
    split.n_files = plan->file_count;
    split.files = mr_alloc(split.n_files, sizeof(mr_input_file *) + sizeof(mr_input_file) +
                                              sizeof(mr_content_index));
    mr_input_file *copies = (mr_input_file *)(split.files + split.n_files);
    mr_content_index *indexes = (mr_content_index *)(copies + split.n_files);
    split.windows = windows;
    split.n_windows = windows ? split.n_files : 0;
    for (size_t i = 0; i < split.n_files; i++) {
        copies[i] = inputs->files[plan->first_file + i];
        copies[i].n_cuts = 0;
        split.files[i] = &copies[i];
        const mr_content_index *index = copies[i].content_index;
        if (!index) continue;
        indexes[i] = windows ? mr_index_of_range(index, windows[i]->offset, windows[i]->walk)
                             : mr_index_of_range(index, plan->offset, plan->length);
        copies[i].content_index = &indexes[i];
    }
    mr_inputs_release_pages(inputs);
    split.offset = plan->offset;
    split.length = plan->length;
    return split;
}
