#include "runtime/command/diagnose.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/words.h"

#include <stdlib.h>
#include <unistd.h>

enum { FIRST_LINE_SIZE = 256 };

static mr_status check_interpreter(const char *name, const char *line, bool has_run,
                                   mr_error *err) {
    mr_words words = mr_words_split(line);
    const char *missing = NULL;
    if (words.count > 0 && access(words.items[0].text, X_OK) != 0) {
        missing = words.items[0].text;
    } else if (has_run && words.count == 2 && mr_has_suffix(words.items[0].text, "/env")) {
        char *found = mr_find_program(words.items[1].text);
        if (!found) missing = words.items[1].text;
        free(found);
    }
    if (missing)
        mr_error_set(err, MR_APP_FAILED,
                     "the interpreter %s, which the first line of %s names, is missing", missing,
                     name);
    mr_words_free(&words);
    return missing ? MR_APP_FAILED : MR_OK;
}

static mr_status check_first_line(const char *name, const char *path, bool has_run, mr_error *err) {
    char head[FIRST_LINE_SIZE + 1];
    size_t size = 0;
    mr_file file;
    mr_error ignored;
    if (mr_file_open(&file, path, O_RDONLY, &ignored) == MR_OK)
        mr_file_read(&file, head, FIRST_LINE_SIZE, &size, &ignored);
    mr_file_close(&file);
    head[size] = '\0';
    head[strcspn(head, "\n")] = '\0';
    if (!mr_bytes_start_with(mr_without_bom(mr_str(head)), mr_str("#!"))) return MR_OK;
    if (*head != '#')
        return mr_error_set(
            err, MR_APP_FAILED,
            "%s starts with a byte order mark, which hides its #! line; save it without one", name);
    if (mr_has_suffix(head, "\r"))
        return mr_error_set(
            err, MR_APP_FAILED,
            "the #! line of %s ends in CRLF, as Windows saves it; save it with LF line ends", name);
    return check_interpreter(name, head + 2, has_run, err);
}

static mr_status check_program(const char *name, const char *folder, bool has_run, mr_error *err) {
    char *on_path = strchr(name, '/') ? NULL : mr_find_program(name);
    char *path = on_path ? on_path : *folder ? mr_path_from(folder, name) : mr_strdup(name);
    struct stat info;
    mr_status status = MR_OK;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        status = MR_OK; /* The shell's "not found" says it all. */
    else if (!on_path && !strchr(name, '/'))
        status = has_run
                     ? mr_error_set(err, MR_APP_FAILED, "%s is not on PATH; write ./%s", name, name)
                     : MR_OK;
    else if (access(path, X_OK) != 0)
        status = mr_error_set(err, MR_APP_FAILED,
                              "%s is not executable; give it the run bit with chmod +x, or name "
                              "its interpreter before it",
                              name);
    else
        status = check_first_line(name, path, has_run, err);
    free(path);
    return status;
}

mr_status mr_diagnose_command(const mr_command *command, const char *folder, bool has_run,
                              mr_error *err) {
    if (command->n_argv > 0) return check_program(command->argv[0], folder, has_run, err);
    mr_words words = mr_words_split(command->text);
    mr_status status = MR_OK;
    for (size_t i = 0; i < (has_run ? words.count : MR_MIN(words.count, 1)) && status == MR_OK; i++)
        if (words.items[i].role == MR_WORD_PROGRAM)
            status = check_program(words.items[i].text, folder, has_run, err);
    mr_words_free(&words);
    return status;
}
