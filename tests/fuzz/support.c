#include "support.h"

#include "base/file.h"
#include "base/folder.h"

#include <stdio.h>
#include <unistd.h>

mr_error fuzz_error;

static int report_fd; /* libFuzzer may be told to close standard error. */
static char *folder;
static void **owned;
static size_t owned_count;

void fail_at(const char *file, int line, const char *what) {
    dprintf(report_fd, "%s:%d: failed: %s\n", file, line, what);
    abort();
}

void *temp_own(void *from_heap) {
    MR_PUSH(owned, owned_count, from_heap);
    return from_heap;
}

mr_bytes temp_copy(mr_bytes bytes) {
    if (bytes.size == 0) return bytes.data ? mr_str("") : MR_NO_VALUE;
    char *copy = temp_own(mr_resize(NULL, bytes.size, 1));
    return (mr_bytes){memcpy(copy, bytes.data, bytes.size), bytes.size};
}

char *temp_string(mr_bytes bytes) {
    return temp_own(mr_allocated(strndup(bytes.data, bytes.size)));
}

uint8_t take_byte(mr_bytes *input) {
    if (input->size == 0) return 0;
    *input = mr_bytes_after(*input, 1);
    return (uint8_t)input->data[-1];
}

mr_bytes take_until(mr_bytes *input, const char *ending) {
    mr_bytes all = *input;
    const char *found = mr_bytes_find(all, mr_str(ending));
    *input = mr_bytes_after(all, found ? (size_t)(found - all.data) + strlen(ending) : all.size);
    return found ? mr_bytes_between(all.data, found) : all;
}

char *take_line(mr_bytes *input) {
    return temp_string(take_until(input, "\n"));
}

const char *temp_folder(void) {
    return folder;
}

char *temp_path(const char *name) {
    return temp_own(mr_path_join(folder, name));
}

char *temp_file(const char *name, mr_bytes content) {
    char *path = temp_path(name);
    mr_file file;
    unlink(path); /* Truncating it instead would make ext4 write it to disk. */
    require_ok(mr_file_open(&file, path, O_WRONLY | O_CREAT | O_EXCL, &fuzz_error));
    require_ok(mr_file_write(&file, content, &fuzz_error));
    mr_file_close(&file);
    return path;
}

static void remove_folder(void) {
    mr_remove_tree(folder);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    report_fd = dup(STDERR_FILENO);
    char *pattern = mr_path_join(mr_temporary_folder(), "millrace-fuzz-XXXXXX");
    require(mkdtemp(pattern) && (folder = realpath(pattern, NULL)));
    free(pattern);
    return atexit(remove_folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_one((mr_bytes){(const char *)data, size});
    while (owned_count > 0) free(owned[--owned_count]);
    free(owned);
    owned = NULL;
    return 0;
}
