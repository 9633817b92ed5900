#include "parquet/misfit.h"

enum { SHOWN_SIZE = 160 };

/* How much of a text to show, which ends between characters. */
static int shown_size(mr_bytes text) {
    size_t size = MR_MIN(text.size, (size_t)SHOWN_SIZE);
    while (size > 0 && size < text.size && (text.data[size] & 0xc0) == 0x80) size--;
    return (int)size;
}

static void prepend(mr_buffer *path, mr_bytes text) {
    mr_buffer_reserve(path, text.size + 1);
    memmove(path->data + text.size, path->data, path->size);
    mr_put_bytes(path->data, text);
    path->size += text.size;
}

bool mr_misfit_in_member(mr_misfit *misfit, mr_bytes name) {
    prepend(&misfit->path, name);
    prepend(&misfit->path, mr_str("."));
    return false;
}

bool mr_misfit_in_item(mr_misfit *misfit) {
    prepend(&misfit->path, mr_str("[]"));
    return false;
}

mr_status mr_misfit_report(mr_misfit *misfit, mr_bytes record, mr_error *err) {
    const mr_bytes path = mr_bytes_after(mr_buffer_bytes(&misfit->path), misfit->path.size > 0);
    const int size = shown_size(record);
    mr_error_set(err, MR_BAD_INPUT, "the record %.*s%s ", size, record.data,
                 (size_t)size < record.size ? "..." : "");
    if (misfit->problem.size == 0)
        mr_error_append(err, "is not JSON");
    else if (misfit->path.size == 0)
        mr_error_append(err, "%s", misfit->problem.data);
    else
        mr_error_append(err, "does not fit: its field \"%.*s\" %s", shown_size(path), path.data,
                        misfit->problem.data);
    mr_buffer_free(&misfit->problem);
    mr_buffer_free(&misfit->path);
    return MR_BAD_INPUT;
}
