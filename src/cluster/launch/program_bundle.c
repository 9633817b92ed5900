#include "cluster/launch/program_bundle.h"

#include "base/folder.h"
#include "base/sha256.h"
#include "cluster/launch/template.h"
#include "runtime/python/step_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/utsname.h>

__asm__(".pushsection .rodata\n"
        "receive_text: .incbin \"" MR_RECEIVE_SOURCE "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char receive_text[] __attribute__((visibility("hidden")));

enum { ID_LENGTH = 32 };

/* Under the folder that holds bin/. */
static const char RUNTIME[] = "lib/millrace/runtime";
static const char *const PARQUET[] = {"libexec/millrace", "lib/millrace/parquet"};

/* What a task's interpreter imports, whatever the job. */
static const char *const PYTHON_PACKAGES[] = {"millrace", "cloudpickle"};

static char *in_prefix(const char *program, const char *name) {
    return mr_sprintf("%.*s/../%s", (int)(strrchr(program, '/') - program), program, name);
}

bool mr_is_portable(const char *program) {
    char *runtime = in_prefix(program, RUNTIME);
    const bool found = mr_exists(runtime);
    free(runtime);
    return found;
}

static mr_status add_file(mr_program_bundle *self, const char *path, const char *name,
                          mr_error *err) {
    mr_file file;
    MR_TRY(mr_file_open(&file, path, O_RDONLY, err));
    struct stat info = {0};
    const mr_status status = mr_file_stat(&file, &info, err);
    MR_PUSH(self->files, self->count,
            (mr_bundled_file){mr_strdup(name), file, (uint64_t)info.st_size});
    return status;
}

/* Adds the files that lie directly in a folder, if there is one. */
static mr_status add_folder(mr_program_bundle *self, const char *path, const char *name,
                            mr_error *err) {
    mr_strings children = mr_folder_children(path);
    mr_status status = MR_OK;
    for (size_t i = 0; i < children.count && status == MR_OK; i++) {
        const char *child = children.items[i];
        struct stat info;
        if (stat(child, &info) != 0 || !S_ISREG(info.st_mode)) continue;
        char *child_name = mr_path_join(name, strrchr(child, '/') + 1);
        status = add_file(self, child, child_name, err);
        free(child_name);
    }
    mr_strings_free(children.items, children.count);
    return status;
}

static mr_status add_own_folder(mr_program_bundle *self, const char *program, const char *name,
                                mr_error *err) {
    char *path = in_prefix(program, name);
    const mr_status status = add_folder(self, path, name, err);
    free(path);
    return status;
}

static mr_status add_package(mr_program_bundle *self, const mr_strings *search_path,
                             const char *package, mr_error *err) {
    /* By this name, what a task reads there is known not to be the user's own code. */
    char *name = mr_path_join("site-packages", package);
    mr_status status = MR_OK;
    bool found = false;
    for (size_t i = 0; i < search_path->count && !found; i++) {
        const char *entry = search_path->items[i];
        char *folder = mr_path_join(*entry ? entry : ".", package);
        char *start = mr_path_join(folder, "__init__.py");
        found = mr_exists(start);
        if (found) status = add_folder(self, folder, name, err);
        free(start);
        free(folder);
    }
    free(name);
    return status;
}

/* One interpreter has written all of a job's Python steps. */
static mr_status add_python(mr_program_bundle *self, const mr_settings *settings, mr_error *err) {
    const char *app = NULL;
    for (size_t i = 0; i < settings->step_count; i++)
        if (settings->steps[i].app && mr_is_python_step(settings->steps[i].app))
            app = settings->steps[i].app;
    if (!app) return MR_OK;
    mr_python_step step;
    mr_status status = mr_python_step_read(app, &step, err);
    for (size_t i = 0; i < MR_COUNT(PYTHON_PACKAGES) && status == MR_OK; i++)
        status = add_package(self, &step.path, PYTHON_PACKAGES[i], err);
    mr_python_step_free(&step);
    return status;
}

static mr_status define_each_file(mr_program_bundle *self, mr_error *err) {
    mr_buffer_printf(&self->script, "each_file() {\n");
    for (size_t i = 0; i < self->count; i++) {
        mr_bundled_file *each = &self->files[i];
        mr_sha256 hash;
        MR_TRY(mr_sha256_of_slice((mr_slice){.file = &each->file, .size = each->size}, &hash, err));
        mr_buffer_printf(&self->script, "\"$1\" %zu %" PRIu64 " %s ", i, each->size,
                         mr_sha256_hex(hash).text);
        mr_append_quoted(&self->script, &(mr_strings){&each->name, 1});
        mr_buffer_printf(&self->script, " || return\n");
    }
    mr_buffer_printf(&self->script, "}\n");
    return MR_OK;
}

static mr_status write_script(mr_program_bundle *self, bool lacks_parquet, mr_error *err) {
    MR_TRY(define_each_file(self, err));
    const mr_sha256_text id = mr_sha256_hex(mr_sha256_of(mr_buffer_bytes(&self->script)));
    mr_buffer_printf(&self->script, "lacks_parquet=%s\n", lacks_parquet ? "true" : "false");
    struct utsname system;
    uname(&system);
    mr_buffer_printf(&self->script, "id=%.*s machine='%s %s' version='millrace %s'\n%s", ID_LENGTH,
                     id.text, system.sysname, system.machine, MR_VERSION, receive_text);
    return MR_OK;
}

mr_status mr_program_bundle_make(const char *program, const mr_settings *settings,
                                 bool with_parquet, mr_program_bundle *out, mr_error *err) {
    *out = (mr_program_bundle){0};
    MR_TRY(add_file(out, "/proc/self/exe", "bin/millrace", err));
    MR_TRY(add_own_folder(out, program, RUNTIME, err));
    const size_t core_count = out->count;
    for (size_t i = 0; with_parquet && i < MR_COUNT(PARQUET); i++)
        MR_TRY(add_own_folder(out, program, PARQUET[i], err));
    const bool lacks_parquet = with_parquet && out->count == core_count;
    MR_TRY(add_python(out, settings, err));
    return write_script(out, lacks_parquet, err);
}

void mr_program_bundle_free(mr_program_bundle *bundle) {
    for (size_t i = 0; i < bundle->count; i++) {
        free(bundle->files[i].name);
        mr_file_close(&bundle->files[i].file);
    }
    free(bundle->files);
    mr_buffer_free(&bundle->script);
    *bundle = (mr_program_bundle){0};
}
