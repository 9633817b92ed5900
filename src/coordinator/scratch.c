#include "coordinator/scratch.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"
#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SCRATCH_VERSION = 1 };

static const char FILE_NAME[] = "scratch";

static char *real_path(const char *path) {
    char *real = realpath(path, NULL);
    return real ? real : mr_strdup(path);
}

char *mr_scratch_name(const char *output) {
    char *real = real_path(output);
    char *name = mr_sprintf(MR_SCRATCH_PREFIX "%016" PRIx64, mr_hash(0, mr_str(real)));
    free(real);
    return name;
}

char *mr_scratch_path(const char *root, const char *output) {
    char *name = mr_scratch_name(output), *path = mr_path_join(root, name);
    free(name);
    return path;
}

mr_scratch_record *mr_scratch_read(const char *state_folder) {
    char *path = mr_path_join(state_folder, FILE_NAME);
    mr_buffer packed = {0};
    mr_error ignored;
    mr_read_file(path, &packed, &ignored);
    mr_scratch_record *record =
        mr_message_unpack(&mr__scratch_record__descriptor, mr_buffer_bytes(&packed));
    mr_buffer_free(&packed);
    free(path);
    const char *name = record ? strrchr(record->folder, '/') : NULL;
    if (name && record->version == SCRATCH_VERSION &&
        mr_bytes_start_with(mr_str(name + 1), mr_str(MR_SCRATCH_PREFIX)))
        return record;
    mr_message_free(record);
    return NULL;
}

bool mr_scratch_is_owned(const mr_scratch_record *record, const char *state_folder) {
    char *home = real_path(state_folder);
    mr_scratch_record *rival =
        strcmp(home, record->home) != 0 ? mr_scratch_read(record->home) : NULL;
    bool is_owned = !rival || strcmp(rival->folder, record->folder) != 0;
    mr_message_free(rival);
    free(home);
    return is_owned;
}

mr_status mr_scratch_write(const char *state_folder, const char *root, const char *folder,
                           mr_error *err) {
    mr_scratch_record record = MR__SCRATCH_RECORD__INIT;
    record.version = SCRATCH_VERSION;
    record.root = (char *)root;
    record.folder = (char *)folder;
    record.home = real_path(state_folder);
    mr_buffer packed = {0};
    mr_message_pack(&record, &packed);
    char *path = mr_path_join(state_folder, FILE_NAME);
    mr_status status = *root ? mr_replace_file(path, mr_buffer_bytes(&packed), false, err)
                             : mr_remove_file(path, err);
    free(path);
    mr_buffer_free(&packed);
    free(record.home);
    return status;
}
