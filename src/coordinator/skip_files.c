#include "coordinator/skip_files.h"

#include "base/folder.h"
#include "base/process.h"
#include "job/skip_list.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define FOLDER "skips"

char *mr_skip_file_path(const char *state, uint64_t number) {
    return mr_sprintf("%s/" FOLDER "/%016" PRIx64, state, number);
}

mr_status mr_skip_file_save(const char *state, bool sync, mr_task_result *result, mr_error *err) {
    const mr_bytes frames = mr_from_binary(result->skip_list);
    result->skip_list = (ProtobufCBinaryData){0};
    result->skip_file = frames.size > 0 ? mr_random() | 1 : 0;
    if (!result->skip_file) return MR_OK;
    char *folder = mr_path_join(state, FOLDER), *path = mr_skip_file_path(state, result->skip_file);
    mr_file file = {0};
    mr_status status = mr_make_folder(folder, err);
    if (status == MR_OK) status = mr_file_open(&file, path, MR_CREATE, err);
    if (status == MR_OK) status = mr_skip_list_write(frames, &file, err);
    if (status == MR_OK) status = mr_file_finish(&file, sync, err);
    if (status != MR_OK) unlink(path);
    mr_file_close(&file);
    free(path);
    free(folder);
    return status;
}

bool mr_skip_file_exists(const char *state, uint64_t number) {
    if (number == 0) return true;
    char *path = mr_skip_file_path(state, number);
    const bool exists = mr_exists(path);
    free(path);
    return exists;
}

void mr_skip_files_sweep(const char *state, uint64_t *kept, size_t count) {
    if (count > 0) qsort(kept, count, sizeof *kept, mr_numbers_compare);
    char *folder = mr_path_join(state, FOLDER);
    mr_strings paths = mr_folder_children(folder);
    for (size_t i = 0; i < paths.count; i++) {
        const uint64_t number = strtoull(strrchr(paths.items[i], '/') + 1, NULL, 16);
        if (count == 0 || !bsearch(&number, kept, count, sizeof *kept, mr_numbers_compare))
            unlink(paths.items[i]);
    }
    if (count == 0) rmdir(folder);
    mr_strings_free(paths.items, paths.count);
    free(folder);
}
