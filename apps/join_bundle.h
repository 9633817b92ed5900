/* Records of a join that were made in a map, and cross the shuffle many to a value. */
#pragma once

#include "joined_row.h"

enum { BUNDLE_SIZE = 32 << 10 }; /* One is sent on once it has reached this. */

/* Each item of a bundle is stored after its size. Leaves room for that, and says where. */
static int begin_item(mr_task *task, buffer *bundle, size_t *start) {
    *start = bundle->size;
    bundle->size += sizeof(uint32_t);
    return reserve(task, bundle, bundle->size);
}

static void end_item(buffer *bundle, size_t start) {
    const uint32_t size = (uint32_t)(bundle->size - start - sizeof size);
    memcpy(bundle->data + start, &size, sizeof size);
}

static int copy_item(mr_task *task, buffer *bundle, mr_bytes item) {
    const uint32_t size = (uint32_t)item.size;
    return append(task, bundle, (mr_bytes){(const char *)&size, sizeof size}) ||
           append(task, bundle, item);
}

static bool take_item(mr_bytes *items, mr_bytes *item) {
    uint32_t size;
    if (items->size == 0) return false;
    memcpy(&size, items->data, sizeof size);
    *item = (mr_bytes){items->data + sizeof size, size};
    *items = bytes_after(*items, sizeof size + size);
    return true;
}

/* As pack_draft, for a reduce of this stage, which should have as little as possible left to do. */
static int pack_formatted(mr_task *task, buffer *out) {
    mr_bytes row = MR_NO_VALUE;
    if (draft.form == AS_MEMBERS && mr_set_titles(task, draft_names(), name_count())) return 1;
    if (draft.form != AS_TEXT && mr_format_cells(task, draft_cells(), cell_count(), &row)) return 1;
    if (!row.data) return pack_draft(task, out);
    return append_byte(task, out, AS_TEXT) || append(task, out, row);
}

static inline int emit_packed(mr_task *task, mr_bytes packed) {
    if (*packed.data == AS_TEXT) return mr_emit(task, bytes_after(packed, 1), MR_NO_VALUE);
    return unpack_draft(task, packed) || emit_draft(task);
}

/* Each item is a packed draft. */
static int emit_all_packed(mr_task *task, mr_bytes items) {
    for (mr_bytes packed; take_item(&items, &packed);)
        if (emit_packed(task, packed)) return 1;
    return 0;
}
