#include "format/local_copy.h"

#include "base/folder.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/words.h"
#include "format/content.h"
#include "format/snapshot.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

enum { BLOCK_SIZE = 256 * MR_KIB };

bool mr_input_needs_local_copy(const mr_input_file *input, const mr_format_spec *format) {
    const char *decoder = format->decode;
    return !mr_input_store(input)->is_local &&
           (format->framing == MR__FRAMING__PATHS || mr_command_uses_input_path(decoder));
}

static mr_status download(const mr_input_file *input, mr_file *to, mr_error *err) {
    mr_stream *stored;
    MR_TRY(mr_stored_open(input, 0, input->size, &stored, err));
    char *block = mr_resize(NULL, BLOCK_SIZE, 1);
    mr_status status = MR_OK;
    for (size_t got = 1; got > 0 && status == MR_OK;) {
        status = stored->read(stored, block, BLOCK_SIZE, &got, err);
        if (status == MR_OK) status = mr_file_write(to, (mr_bytes){block, got}, err);
    }
    free(block);
    mr_stream_close(stored);
    return status == MR_OK ? mr_file_finish(to, false, err) : status;
}

/* Programs go by a name's end, so that is what a long one keeps. Not every key can be a name. */
static const char *last_name(const char *url) {
    const char *name = strrchr(url, '/') + 1;
    if (strlen(name) > NAME_MAX) name += strlen(name) - NAME_MAX;
    return name[strspn(name, ".")] ? name : "object";
}

mr_status mr_local_copy_make(const mr_input_file *input, const char *folder, mr_input_file *out,
                             mr_error *err) {
    char *own_folder = mr_sprintf("%s/copy-%016" PRIx64, folder, mr_random());
    *out = *input;
    char *named = mr_strndup(input->name, mr_path_without_query(input->name).size);
    out->copy = mr_path_join(own_folder, last_name(named));
    free(named);
    mr_file file = {0};
    mr_status status = mr_make_folder(own_folder, err);
    if (status == MR_OK) status = mr_file_create_private(&file, out->copy, err);
    if (status == MR_OK) status = download(input, &file, err);
    if (status == MR_OK) status = mr_input_take_snapshot_of_copy(out, err);
    mr_file_close(&file);
    free(own_folder);
    return status;
}

void mr_local_copy_remove(mr_input_file *copy) {
    if (!copy->copy) return;
    *strrchr(copy->copy, '/') = '\0';
    mr_remove_tree(copy->copy);
    free(copy->copy);
    *copy = (mr_input_file){0};
}
