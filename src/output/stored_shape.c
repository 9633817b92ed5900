#include "output/stored_shape.h"

#include "base/folder.h"
#include "output/part_name.h"
#include "store/small_file.h"

#include <stdlib.h>

static const char SHAPE_NAME[] = MR_STATE_FOLDER "/shape", LIST_NAME[] = MR_STATE_FOLDER "/parts";
static const char HEADER[] = "millrace shape 1\n";
static const mr_shape BLANK = MR__SHAPE__INIT;

mr_status mr_stored_shape_put(const mr_destination *to, mr_error *err) {
    const mr_shape *shape = to->shape;
    const mr_store *store = mr_store_for(to->folder);
    char *path = mr_path_join(to->folder, SHAPE_NAME);
    mr_buffer content = {0};
    mr_buffer_append(&content, mr_str(HEADER));
    if (shape) mr_message_pack(shape, &content);
    mr_status status = shape ? store->put(path, mr_buffer_bytes(&content), to->sync, err)
                             : store->remove(path, err);
    if (status == MR_OK && to->sync && store->is_local) status = store->sync_folder(to->state, err);
    mr_buffer_free(&content);
    free(path);
    return status;
}

static mr_status load(const char *folder, mr_shape **out, mr_error *err) {
    char *path = mr_path_join(folder, SHAPE_NAME);
    mr_buffer content = {0};
    mr_status status = mr_store_read_file(path, &content, err);
    const mr_bytes text = mr_buffer_bytes(&content), header = mr_str(HEADER);
    if (status == MR_OK && mr_bytes_start_with(text, header))
        *out = mr_message_unpack(&mr__shape__descriptor, mr_bytes_after(text, header.size));
    if (status == MR_OK && !*out)
        status = mr_error_set(err, MR_BAD_INPUT,
                              "%s is damaged, or from a newer millrace; remove it, and give "
                              "--format and --header as the parts need",
                              path);
    mr_buffer_free(&content);
    free(path);
    return status;
}

static mr_status look_at(const char *folder, const char *name, mr_entry *entry, bool *exists,
                         mr_error *err) {
    char *path = mr_path_join(folder, name);
    mr_status status = mr_store_for(path)->stat(path, entry, exists, err);
    free(path);
    return status;
}

mr_status mr_stored_shape_find(const char *folder, const char *part, mr_shape **shape,
                               mr_error *err) {
    const bool marks_files = mr_store_for(folder)->marks_files;
    mr_entry entry;
    bool exists;
    *shape = NULL;
    MR_TRY(look_at(folder, SHAPE_NAME, &entry, &exists, err));
    if (exists) return load(folder, shape, err);
    MR_TRY(look_at(folder, marks_files ? part : LIST_NAME, &entry, &exists, err));
    if (exists && (!marks_files || (entry.stamp && !entry.is_nested)))
        *shape = mr_message_copy(&BLANK);
    return MR_OK;
}

static mr_status look_for_parts(const char *folder, bool *found, mr_error *err) {
    mr_entries entries;
    const mr_status status = mr_store_for(folder)->list(folder, MR_PART_PREFIX, &entries, err);
    *found = false;
    for (size_t i = 0; i < entries.count; i++)
        if (mr_is_part_name(entries.items[i].name)) *found = true;
    mr_entries_free(&entries);
    return status;
}

mr_status mr_stored_shape_find_partitioned(const char *folder, mr_shape **shape, mr_error *err) {
    mr_entry entry;
    bool has_shape, has_list = false, has_parts;
    *shape = NULL;
    MR_TRY(look_at(folder, SHAPE_NAME, &entry, &has_shape, err));
    if (!has_shape) MR_TRY(look_at(folder, LIST_NAME, &entry, &has_list, err));
    if (!has_shape && !has_list) return MR_OK;
    MR_TRY(look_for_parts(folder, &has_parts, err));
    if (has_parts) return MR_OK;
    if (has_shape) return load(folder, shape, err);
    *shape = mr_message_copy(&BLANK);
    return MR_OK;
}
