#include "runtime/command/run_folder.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <unistd.h>

enum { HEAD_SIZE = 64 };

static bool link_entries(const char *shipped_folder, const char *folder) {
    mr_strings names = {0};
    mr_error ignored;
    bool linked = mr_list_folder(shipped_folder, &names.items, &names.count, &ignored) == MR_OK;
    for (size_t i = 0; i < names.count && linked; i++) {
        if (mr_bytes_start_with(mr_str(names.items[i]), mr_str(MR_RUN_FOLDER_PREFIX))) continue;
        char *target = mr_path_join("..", names.items[i]);
        char *link = mr_path_join(folder, names.items[i]);
        linked = symlink(target, link) == 0;
        free(link);
        free(target);
    }
    mr_strings_free(names.items, names.count);
    return linked;
}

static char *make_own_folder(const char *shipped_folder) {
    char *folder = mr_path_join(shipped_folder, MR_RUN_FOLDER_PREFIX "XXXXXX");
    if (mkdtemp(folder)) {
        if (link_entries(shipped_folder, folder)) return folder;
        mr_remove_tree(folder);
    }
    free(folder);
    return NULL;
}

/* Executable text with no #! line, which a shell would hand to sh. */
static bool is_bare_script(const char *program, const char *folder) {
    char *path = strchr(program, '/') ? mr_path_from(folder, program) : mr_find_program(program);
    char start[HEAD_SIZE];
    mr_bytes head = {start, 0};
    mr_file file = {0};
    mr_error ignored;
    bool was_read = path && access(path, X_OK) == 0 &&
                    mr_file_open(&file, path, O_RDONLY, &ignored) == MR_OK &&
                    mr_file_read(&file, start, sizeof start, &head.size, &ignored) == MR_OK;
    mr_file_close(&file);
    free(path);
    return was_read && !memchr(head.data, '\0', head.size) &&
           !mr_bytes_start_with(mr_without_bom(head), mr_str("#!"));
}

mr_run_folder mr_run_folder_make(const mr_command *command, const char *shipped_folder) {
    mr_run_folder run = {.argv = mr_alloc(command->n_argv + 2, sizeof(char *)),
                         .own_folder = make_own_folder(shipped_folder)};
    run.folder = run.own_folder ? run.own_folder : shipped_folder;
    char **next = run.argv;
    /* env finds the program as execvp does, and so falls back on sh. */
    if (is_bare_script(command->argv[0], shipped_folder)) *next++ = "env";
    for (size_t i = 0; i < command->n_argv; i++) *next++ = command->argv[i];
    return run;
}

void mr_run_folder_remove(mr_run_folder *run) {
    if (run->own_folder) mr_remove_tree(run->own_folder);
    free(run->own_folder);
    free(run->argv);
    *run = (mr_run_folder){0};
}
