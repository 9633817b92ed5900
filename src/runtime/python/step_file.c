#include "runtime/python/step_file.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"

#include <jansson.h>
#include <stdlib.h>

enum { FORMAT_VERSION = 1, READ_SIZE = 16 * MR_KIB, MAX_HEADER_SIZE = 4 * MR_MIB };

bool mr_is_python_step(const char *path) {
    return mr_has_suffix(path, ".pystep");
}

/* The pickle after it may be large. */
static mr_status read_first_line(const char *path, mr_buffer *line, mr_error *err) {
    mr_file file;
    MR_TRY(mr_file_open(&file, path, O_RDONLY, err));
    mr_status status = MR_OK;
    const char *end = NULL;
    for (size_t got = 1; status == MR_OK && got > 0 && !end && line->size < MAX_HEADER_SIZE;) {
        char *piece = mr_buffer_reserve(line, READ_SIZE);
        status = mr_file_read(&file, piece, READ_SIZE, &got, err);
        if (status != MR_OK) break;
        end = memchr(piece, '\n', got);
        line->size += end ? (size_t)(end - piece) : got;
    }
    mr_file_close(&file);
    return status;
}

static const char *text_of(const json_t *header, const char *name) {
    const char *text = json_string_value(json_object_get(header, name));
    return text ? text : "";
}

static bool is_set(const json_t *header, const char *name) {
    return json_is_true(json_object_get(header, name));
}

static mr_strings list_of(const json_t *header, const char *name) {
    const json_t *array = json_object_get(header, name);
    mr_strings list = {0};
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (text) MR_PUSH(list.items, list.count, mr_strdup(text));
    }
    return list;
}

static void take_parts(json_t *parts, mr_python_step *out) {
    const char *name;
    json_t *digest;
    json_object_foreach(parts, name, digest) {
        Mr__CodePart part = MR__CODE_PART__INIT;
        part.name = (char *)name;
        part.digest = mr_hash_text(0, text_of(parts, name));
        MR_PUSH(out->parts, out->part_count, mr_message_copy(&part));
    }
}

static mr_status find_fold(const char *name, mr_fold *out, mr_error *err) {
    static const char *const NAMES[] = {[MR_FOLD_NONE] = "",
                                        [MR_FOLD_SUM] = "sum",
                                        [MR_FOLD_COUNT] = "count",
                                        [MR_FOLD_MIN] = "min",
                                        [MR_FOLD_MAX] = "max"};
    for (size_t i = 0; i < MR_COUNT(NAMES); i++) {
        *out = (mr_fold)i;
        if (strcmp(name, NAMES[i]) == 0) return MR_OK;
    }
    return mr_error_set(err, MR_BAD_INPUT, "its fold is not sum, count, min or max");
}

static mr_status take_header(const json_t *header, mr_python_step *out, mr_error *err) {
    const json_int_t version = json_integer_value(json_object_get(header, "version"));
    if (version == 0 || !*text_of(header, "interpreter") || !*text_of(header, "map_digest"))
        return mr_error_set(err, MR_BAD_INPUT, "it is no step that the Python package wrote");
    if (version != FORMAT_VERSION)
        return mr_error_set(err, MR_BAD_INPUT,
                            "its format has version %lld, and this millrace reads %d; use the "
                            "program that came with the Python package",
                            (long long)version, FORMAT_VERSION);
    const uint64_t python = mr_hash_text(0, text_of(header, "python"));
    const json_int_t slots = json_integer_value(json_object_get(header, "slots"));
    *out = (mr_python_step){
        .name = mr_strdup(text_of(header, "name")),
        .interpreter = mr_strdup(text_of(header, "interpreter")),
        .python_version = mr_strdup(text_of(header, "python")),
        .path = list_of(header, "path"),
        .map_digest = mr_hash_text(python, text_of(header, "map_digest")),
        .reduce_digest = mr_hash_text(python, text_of(header, "reduce_digest")),
        .reduces = is_set(header, "reduces"),
        .combines = is_set(header, "combines"),
        .sorts = is_set(header, "sorts"),
        .has_batches = is_set(header, "batches"),
        .named_outputs = list_of(header, "named_outputs"),
        .has_columns = json_is_array(json_object_get(header, "columns")),
        .columns = list_of(header, "columns"),
        .slots = (uint32_t)MR_CLAMP(slots, 0, INT32_MAX),
        .modules = list_of(header, "modules"),
        .variables = list_of(header, "variables"),
    };
    take_parts(json_object_get(header, "parts"), out);
    return find_fold(text_of(header, "fold"), &out->fold, err);
}

mr_status mr_python_step_read(const char *path, mr_python_step *out, mr_error *err) {
    *out = (mr_python_step){0};
    mr_buffer line = {0};
    mr_status status = read_first_line(path, &line, err);
    if (status == MR_OK) {
        json_t *header = json_loadb(line.data, line.size, 0, NULL);
        status = take_header(header, out, err);
        if (status != MR_OK) mr_wrap(err, "%s", path);
        json_decref(header);
    }
    mr_buffer_free(&line);
    return status;
}

mr_status mr_python_step_copy(const char *path, const char *folder, char **copy, mr_error *err) {
    *copy = mr_path_join(folder, "step.pystep");
    MR_TRY(mr_make_folder(folder, err));
    /* What the functions capture may be secret. Until the rename, `path` may be the old copy. */
    char *draft = mr_path_join(folder, "step.draft");
    mr_file from = {0}, to = {0};
    mr_status status = mr_file_open(&from, path, O_RDONLY, err);
    if (status == MR_OK) status = mr_file_create_private(&to, draft, err);
    if (status == MR_OK) status = mr_file_copy(&from, &to, err);
    if (status == MR_OK) status = mr_file_finish(&to, false, err);
    if (status == MR_OK) status = mr_rename(draft, *copy, err);
    mr_file_close(&from);
    mr_file_close(&to);
    free(draft);
    return status;
}

static bool holds_module(const mr_python_step *step, const char *folder) {
    for (size_t i = 0; i < step->modules.count; i++)
        if (mr_path_is_under(step->modules.items[i], folder)) return true;
    return false;
}

/* A relative folder needs nothing, since tasks run in the mirror. */
void mr_python_step_redirect(mr_python_step *step, const char *root) {
    for (size_t i = 0; i < step->path.count; i++) {
        char **entry = &step->path.items[i];
        char *folder = mr_path_without_dots("/", *entry);
        if (**entry == '/' && holds_module(step, folder)) {
            free(*entry);
            *entry = mr_sprintf("%s%s", root, folder);
        }
        free(folder);
    }
}

void mr_python_step_free(mr_python_step *step) {
    mr_strings_free(step->modules.items, step->modules.count);
    mr_strings_free(step->variables.items, step->variables.count);
    mr_messages_free(step->parts, step->part_count);
    free(step->name);
    free(step->interpreter);
    free(step->python_version);
    mr_strings_free(step->path.items, step->path.count);
    mr_strings_free(step->named_outputs.items, step->named_outputs.count);
    mr_strings_free(step->columns.items, step->columns.count);
}
