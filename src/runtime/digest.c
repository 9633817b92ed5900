#include "runtime/digest.h"

#include "base/ancestry.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"
#include "base/words.h"
#include "format/format.h"
#include "observe/files.h"
#include "runtime/c/load.h"
#include "runtime/command/commands.h"
#include "runtime/command/fold_columns.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Python writes its cache beside the modules, and a job may write its result there. */
static bool is_made_by_running(const char *path, const char *name) {
    char *state = mr_path_join(path, MR_STATE_FOLDER);
    bool made = *name == '.' || strcmp(name, "__pycache__") == 0 || mr_exists(state);
    free(state);
    return made;
}

static bool is_dangling(const char *path) {
    return access(path, F_OK) != 0 && errno == ENOENT;
}

static mr_status add_path(mr_code *code, uint64_t *digest, const char *path,
                          const mr_ancestry *above, mr_error *err) {
    struct stat info;
    if (stat(path, &info) != 0) return mr_error_errno(err, "cannot read %s", path);
    if (mr_ancestry_holds(above, &info)) return MR_OK;
    if (S_ISREG(info.st_mode)) MR_PUSH(code->contents.items, code->contents.count, mr_strdup(path));
    mr_buffer content = {0};
    mr_strings names = {0};
    mr_status status = MR_OK;
    if (S_ISDIR(info.st_mode))
        status = mr_list_folder(path, &names.items, &names.count, err);
    else if (S_ISREG(info.st_mode) && info.st_size <= MR_MAX_DIGESTED_SIZE)
        status = mr_read_file(path, &content, err);
    else
        *digest = mr_hash_number(mr_hash_number(*digest, (uint64_t)info.st_size),
                                 mr_nanoseconds(info.st_mtim));
    *digest = mr_hash(*digest, mr_buffer_bytes(&content));
    for (size_t i = 0; i < names.count && status == MR_OK; i++) {
        char *child = mr_path_join(path, names.items[i]);
        if (!is_made_by_running(child, names.items[i]) && !is_dangling(child)) {
            *digest = mr_hash_text(*digest, names.items[i]);
            status = add_path(code, digest, child, &(mr_ancestry){&info, above}, err);
        }
        free(child);
    }
    mr_strings_free(names.items, names.count);
    mr_buffer_free(&content);
    return status;
}

static mr_status add_file(mr_code *code, uint64_t *digest, const char *path, mr_error *err) {
    bool listed = false;
    for (size_t i = 0; i < code->files.count; i++)
        listed = listed || strcmp(code->files.items[i], path) == 0;
    if (!listed) MR_PUSH(code->files.items, code->files.count, mr_strdup(path));
    return add_path(code, digest, path, NULL, err);
}

static bool is_readable_file(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, R_OK) == 0 &&
           strncmp(path, "/proc/", 6) != 0 && strncmp(path, "/dev/", 5) != 0;
}

/* A script of the user's, but not the system's awk. */
static char *find_script(const char *name) {
    char *path = strchr(name, '/') ? NULL : mr_find_program(name), start[2] = "";
    mr_file file = {0};
    mr_error ignored;
    if (path && mr_file_open(&file, path, O_RDONLY, &ignored) == MR_OK)
        mr_file_read_at(&file, 0, start, sizeof start, &ignored);
    mr_file_close(&file);
    if (memcmp(start, "#!", sizeof start) == 0) return path;
    free(path);
    return NULL;
}

/* The search for the files that a job's commands name. */
typedef struct {
    const mr_job *job;
    const mr_number_set *written;
    mr_code *code;
} search;

/* The observer names a file in the working folder by its path from there. */
static bool is_written(const search *self, const char *path) {
    if (!self->written) return false;
    const char *folder = self->job->working_folder;
    char *whole = mr_path_without_dots(folder, path);
    const char *name = mr_path_is_under(whole, folder) ? whole + strlen(folder) + 1 : whole;
    const bool found = mr_number_set_has(self->written, mr_hash_text(0, name)) ||
                       mr_number_set_has(self->written, mr_hash_text(0, path));
    free(whole);
    return found;
}

static mr_status add_word(const search *self, uint64_t *digest, mr_word word, mr_error *err) {
    if (word.role == MR_WORD_OUTPUT) return MR_OK;
    char *script = word.role == MR_WORD_PROGRAM ? find_script(word.text) : NULL;
    const char *value = strchr(word.text, '='); /* As in --model=PATH. */
    const char *path = script;
    if (!path && is_readable_file(word.text)) path = word.text;
    if (!path && value && is_readable_file(value + 1)) path = value + 1;
    mr_status status =
        path && !is_written(self, path) ? add_file(self->code, digest, path, err) : MR_OK;
    free(script);
    return status;
}

static mr_status add_command(const search *self, uint64_t *digest, const mr_command *command,
                             mr_error *err) {
    *digest = mr_hash_message(*digest, command);
    if (!command) return MR_OK;
    mr_words words = mr_words_split(command->text);
    mr_status status = MR_OK;
    for (size_t i = 0; i < words.count && status == MR_OK; i++)
        status = add_word(self, digest, words.items[i], err);
    mr_words_free(&words);
    return status;
}

static mr_status add_mappers(const search *self, mr_error *err) {
    const mr_job *job = self->job;
    mr_code *code = self->code;
    const uint32_t count = 1 + (job->commands ? (uint32_t)job->commands->n_later_maps : 0);
    const uint64_t shared = code->digests[MR_MAP];
    if (count > 1) code->mapper_digests = mr_alloc(count, sizeof *code->mapper_digests);
    for (uint32_t input = 0; input < count; input++) {
        const mr_command *mapper = mr_commands_mapper(job->commands, input);
        uint64_t digest = shared;
        MR_TRY(add_command(self, &digest, mapper, err));
        if (mapper && mr_command_uses_input_path(mapper->text))
            job->commands->mapper_wants_path = !job->commands->shares_mapper;
        if (count > 1) code->mapper_digests[input] = digest;
        code->digests[MR_MAP] = mr_hash_number(code->digests[MR_MAP], digest);
    }
    if (job->commands) job->commands->mapper_has_files = code->files.count > 0;
    return MR_OK;
}

/* What bears on the result of every command. Accepting another status changes no result that has
 * been accepted, and another system's rules come with `environment`, which tells them apart. */
static mr_commands shared_by_commands(const mr_commands *commands) {
    mr_commands shared = *commands;
    shared.map = shared.combine = shared.reduce = NULL;
    shared.n_later_maps = 0;
    shared.folder = "";
    shared.n_ok_statuses = 0;
    shared.shares_mapper = shared.mapper_has_files = shared.mapper_wants_path = false;
    shared.maps_empty_files = shared.ends_records_with_lf = false;
    shared.rejoins_output = shared.combines_by_partition = shared.hides_ok_status = false;
    shared.n_map_variables = shared.n_reduce_variables = 0;
    return shared;
}

/* Its revision may depend on its parameters. If it refuses those, inspecting it will say so. */
static uint64_t digest_builtin(const mr_job *job) {
    const uint64_t digest = mr_hash_text(mr_hash_text(0, job->builtin), MR_VERSION);
    mr_loaded_app loaded;
    mr_error ignored;
    if (!*job->builtin || mr_app_load(job, &loaded, &ignored) != MR_OK) return digest;
    const uint32_t revision = loaded.app.revision;
    mr_app_unload(&loaded);
    return revision ? mr_hash_number(digest, revision) : digest;
}

static uint64_t digest_app(const mr_job *job) {
    uint64_t digest = job->plugin_digest ? job->plugin_digest : digest_builtin(job);
    if (mr_folds_by_columns(job)) digest = mr_hash_text(digest, "binary states");
    uint64_t params = 0; /* A sum, since their order does not matter. */
    for (size_t i = 0; i < job->n_params; i++) {
        char *name = mr_strndup(job->params[i], strcspn(job->params[i], "="));
        params += mr_hash_text(mr_hash_text(0, name), mr_job_param(job, name));
        free(name);
    }
    digest = mr_hash_number(mr_hash_number(digest, params), job->app_stage);
    if (!job->commands) return digest;
    const mr_commands shared = shared_by_commands(job->commands);
    /* The first release cut a table's rows at tabs to group them, so its tasks are of no use. */
    const bool groups_rows = !job->commands->map && (shared.group_fields || *shared.sort_by) &&
                             mr_format_separator(job->format) != '\t';
    if (groups_rows) digest = mr_hash_number(digest, 1);
    return mr_hash_message(digest, &shared);
}

static uint64_t add_format(uint64_t digest, const mr_format_spec *format) {
    const uint32_t revision = mr_format_of(format)->revision;
    digest = mr_hash_message(digest, format);
    return revision ? mr_hash_number(digest, revision) : digest;
}

mr_status mr_code_digest(const mr_job *job, const mr_code_options *options, mr_code *out,
                         mr_error *err) {
    const search self = {.job = job, .written = options->written, .code = out};
    const mr_strings *side_files = options->side_files;
    uint64_t *map = &out->digests[MR_MAP], *reduce = &out->digests[MR_REDUCE];
    *map = digest_app(job);
    for (size_t i = 0; side_files && i < side_files->count; i++)
        if (add_file(out, map, side_files->items[i], err) != MR_OK) return mr_wrap(err, "--file");
    *reduce = out->reduce_digest ? mr_hash_number(*map, out->reduce_digest) : *map;
    *map = add_format(*map, job->format);
    MR_TRY(add_command(&self, map, job->commands ? job->commands->combine : NULL, err));
    if (*job->format->decode) {
        mr_command decoder = MR__COMMAND__INIT;
        decoder.text = job->format->decode;
        MR_TRY(add_command(&self, map, &decoder, err));
    }
    MR_TRY(add_mappers(&self, err));
    return add_command(&self, reduce, job->commands ? job->commands->reduce : NULL, err);
}
