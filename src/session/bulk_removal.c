#include "session/bulk_removal.h"

#include "base/folder.h"
#include "base/machine.h"
#include "base/parallel.h"

#include <sys/stat.h>

enum {
    MAX_PROCESSES = 16,
    BYTES_PER_PROCESS = 8 * MR_MIB, /* Fewer are freed sooner than it starts. */
    BLOCK_SIZE = 512,
};

static mr_status remove_one(const void *context, size_t index, mr_error *err) {
    const mr_strings *paths = context;
    mr_remove_tree(paths->items[index]);
    return MR_OK;
}

/* It stops looking once it has seen enough for the `most`. */
static size_t count_processes(const mr_strings *paths, uint64_t most) {
    uint64_t size = 0;
    for (size_t i = 0; i < paths->count && size < most * BYTES_PER_PROCESS; i++) {
        struct stat info;
        if (lstat(paths->items[i], &info) == 0) size += (uint64_t)info.st_blocks * BLOCK_SIZE;
    }
    return MR_MIN(MR_MIN(size / BYTES_PER_PROCESS, most), paths->count);
}

void mr_empty_work_folder(const char *folder, const mr_settings *settings) {
    struct stat info;
    if (lstat(folder, &info) != 0 || !S_ISDIR(info.st_mode)) return; /* No link is followed. */
    const uint64_t slots = settings->slots ? settings->slots : mr_machine_limits().cpus;
    mr_strings paths = mr_folder_children(folder);
    mr_error ignored; /* What is left goes with the folder. */
    mr_parallel_each(paths.count, count_processes(&paths, MR_MIN(slots, MAX_PROCESSES)), remove_one,
                     &paths, &ignored);
    mr_strings_free(paths.items, paths.count);
}
