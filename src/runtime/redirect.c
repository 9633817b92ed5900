#include "runtime/redirect.h"

#include "base/memory.h"
#include "base/words.h"
#include "runtime/command/commands.h"

#include <stdlib.h>

static const char WORD_ENDS[] = " \t\n'\"=<|&;()`";

/* Whether `path` is a whole word at `at`. */
static bool is_named_at(const char *text, const char *at, const char *path) {
    return (at == text || strchr(WORD_ENDS, at[-1])) && strchr(WORD_ENDS, at[strlen(path)]);
}

static bool prefix_each(char **text, const char *path, const char *root) {
    mr_buffer changed = {0};
    const char *copied = *text;
    for (const char *at = *text; (at = strstr(at, path)); at++) {
        if (!is_named_at(*text, at, path)) continue;
        mr_buffer_printf(&changed, "%.*s%s", (int)(at - copied), copied, root);
        copied = at;
    }
    if (changed.size == 0) return false;
    mr_buffer_printf(&changed, "%s", copied);
    mr_message_set_text(text, changed.data);
    mr_buffer_free(&changed);
    return true;
}

/* A program that is named alone was found in the coordinator's PATH. */
static bool prefix_program(char **text, const char *path, const char *root) {
    const char *name = strrchr(path, '/') + 1;
    mr_words words = mr_words_split(*text);
    bool is_run = false;
    for (size_t i = 0; i < words.count; i++)
        is_run |= words.items[i].role == MR_WORD_PROGRAM && strcmp(words.items[i].text, name) == 0;
    mr_words_free(&words);
    if (!is_run) return false;
    char *longer = mr_sprintf("PATH=%s%.*s:$PATH; %s", root, (int)(name - path), path, *text);
    mr_message_set_text(text, longer);
    free(longer);
    return true;
}

static mr_status check_plain(const char *text, size_t length, mr_error *err) {
    char *start = mr_strndup(text, length);
    mr_buffer word = {0};
    mr_buffer_append_word(&word, start);
    mr_status status = MR_OK;
    if (word.size != length || strchr(start, ':'))
        status =
            mr_error_set(err, MR_FAILED,
                         "%s would have to be written into a command, and a shell would misread "
                         "it; use a path without spaces or punctuation",
                         start);
    mr_buffer_free(&word);
    free(start);
    return status;
}

static mr_status redirect_command(char **text, const char *path, bool on_path, const char *root,
                                  mr_error *err) {
    bool changed = prefix_each(text, path, root);
    if (on_path && prefix_program(text, path, root)) {
        MR_TRY(check_plain(path, (size_t)(strrchr(path, '/') + 1 - path), err));
        changed = true;
    }
    return changed && *root ? check_plain(root, strlen(root), err) : MR_OK;
}

mr_status mr_redirect_file(mr_job *job, const char *path, bool on_path, const char *root,
                           mr_error *err) {
    prefix_each(&job->plugin, path, root);
    for (size_t i = 0; i < job->n_params; i++) prefix_each(&job->params[i], path, root);
    mr_command_list commands = mr_commands_list(job->commands);
    mr_status status = redirect_command(&job->format->decode, path, on_path, root, err);
    for (size_t i = 0; i < commands.count && status == MR_OK; i++)
        status = redirect_command(&commands.items[i]->text, path, on_path, root, err);
    free(commands.items);
    return status;
}

void mr_redirect_working_folder(mr_job *job, const char *root) {
    char *mirrored = mr_sprintf("%s%s", root, job->working_folder);
    mr_message_set_text(&job->working_folder, mirrored);
    mr_message_set_text(&job->mirror_root, root);
    free(mirrored);
}
