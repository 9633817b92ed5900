#include "cluster/spark/bundle.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/memory.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

__asm__(".pushsection .rodata\n"
        "driver_text: .incbin \"" MR_SPARK_DRIVER_SOURCE "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char driver_text[] __attribute__((visibility("hidden")));

/* Two files of the job's code have one name if they have the same bytes. */
static mr_status add_link(const char *folder, const char *name, const char *target, mr_error *err) {
    char *path = mr_path_join(folder, name);
    mr_status status = MR_OK;
    if (symlink(target, path) != 0 && errno != EEXIST)
        status = mr_error_errno(err, "cannot make %s", path);
    free(path);
    return status;
}

/* These must match the loader of the machine that runs them. */
static bool is_part_of_glibc(const char *name) {
    static const char *const STEMS[] = {"ld-",        "ld64.",   "libc.",    "libm.",
                                        "libmvec.",   "libdl.",  "librt.",   "libpthread.",
                                        "libresolv.", "libanl.", "libutil.", "libnss_"};
    for (size_t i = 0; i < MR_COUNT(STEMS); i++)
        if (strncmp(name, STEMS[i], strlen(STEMS[i])) == 0) return true;
    return strncmp(name, "lib", 3) != 0; /* Such as iconv's modules. */
}

static int note_library(struct dl_phdr_info *library, size_t size, void *list) {
    mr_strings *paths = list;
    const char *slash = strrchr(library->dlpi_name, '/');
    if (slash && !is_part_of_glibc(slash + 1))
        MR_PUSH(paths->items, paths->count, mr_strdup(library->dlpi_name));
    return 0;
}

static mr_status add_libraries(const char *folder, const char *working_folder, mr_error *err) {
    mr_strings paths = {0};
    dl_iterate_phdr(note_library, &paths);
    mr_status status = mr_make_folder(folder, err);
    for (size_t i = 0; i < paths.count && status == MR_OK; i++) {
        char *target = mr_path_from(working_folder, paths.items[i]);
        status = add_link(folder, strrchr(target, '/') + 1, target, err);
        free(target);
    }
    mr_strings_free(paths.items, paths.count);
    return status;
}

static mr_status add_program(const char *folder, const char *working_folder, mr_error *err) {
    char *libraries = mr_path_join(folder, "lib");
    char *program = mr_sprintf("/proc/%d/exe", getpid());
    mr_status status = add_libraries(libraries, working_folder, err);
    if (status == MR_OK) status = add_link(folder, "millrace", program, err);
    free(program);
    free(libraries);
    return status;
}

mr_status mr_spark_bundle_set_code(const char *folder, const mr_stage_setup *setup, mr_error *err) {
    char *code = mr_path_join(folder, "code");
    mr_remove_tree(code);
    mr_status status = mr_make_folder(code, err);
    for (size_t i = 0; i < setup->n_code && status == MR_OK; i++) {
        char *name = mr_code_file_name(setup->code[i]);
        status = add_link(code, name, setup->code[i]->path, err);
        free(name);
    }
    free(code);
    return status;
}

mr_status mr_spark_bundle_make(const char *working_folder, char **folder, mr_error *err) {
    char *made = mr_path_join(mr_temporary_folder(), "millrace-spark-XXXXXX");
    if (!mkdtemp(made)) {
        mr_error_errno(err, "cannot make a temporary folder in %s", mr_temporary_folder());
        free(made);
        return mr_error_append(err, "; set TMPDIR");
    }
    *folder = made;
    char *driver = mr_path_join(made, MR_SPARK_DRIVER), *program = mr_path_join(made, "program");
    mr_status status = mr_replace_file(driver, mr_str(driver_text), false, err);
    if (status == MR_OK) status = add_program(program, working_folder, err);
    free(program);
    free(driver);
    return status;
}
