#include "runtime/command/mapper_titles.h"

#include "base/file.h"
#include "base/folder.h"
#include "runtime/command/commands.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAX_TITLES_SIZE = MR_MIB };

typedef struct {
    mr_text_sink sink;
    mr_buffer *out;
} collector;

static mr_status collect(mr_text_sink *sink, mr_bytes text, mr_error *err) {
    mr_buffer *out = ((collector *)sink)->out;
    if (out->size <= MAX_TITLES_SIZE) mr_buffer_append(out, text);
    return MR_OK;
}

static mr_status end_collecting(mr_text_sink *sink, mr_error *err) {
    return MR_OK;
}

/* A mapper may open its input by name, so the text is a file too, and of the same name. */
static mr_status run_on(mr_filter *filter, const mr_input_file *like, mr_bytes text,
                        mr_error *err) {
    char *folder = mr_path_join(mr_temporary_folder(), "millrace-titles-XXXXXX");
    const char *slash = strrchr(like->name, '/');
    mr_input_file stand_in = MR__INPUT_FILE__INIT;
    mr_status status = mkdtemp(folder) ? MR_OK : mr_error_errno(err, "make %s", folder);
    stand_in.from_step = true; /* So MILLRACE_INPUT names the copy too. */
    stand_in.copy = mr_path_join(folder, slash ? slash + 1 : like->name);
    filter->input = &stand_in;
    if (status == MR_OK) status = mr_replace_file(stand_in.copy, text, false, err);
    if (status == MR_OK) status = mr_filter_write(filter, text, err);
    if (status == MR_OK) status = mr_filter_finish(filter, err);
    mr_filter_free(filter);
    filter->input = NULL;
    mr_remove_tree(folder);
    free(stand_in.copy);
    free(folder);
    return status;
}

/* Appends what the filter prints for the reader's titles and then `records`. */
static void probe(mr_filter *filter, const mr_reader *reader, mr_bytes records, mr_buffer *out) {
    collector printed = {.sink = {.put = collect, .end = end_collecting}, .out = out};
    mr_buffer text = {0};
    mr_error ignored;
    mr_buffer_append(&text, mr_buffer_bytes(&reader->header));
    mr_buffer_append(&text, mr_record_ending(&reader->file_format));
    mr_buffer_append(&text, records);
    filter->to = (mr_emit_target){.text = &printed.sink};
    filter->trial_deadline_ms = INT64_MAX; /* The helper that runs this has the time limit. */
    if (run_on(filter, reader->input, mr_buffer_bytes(&text), &ignored) != MR_OK) out->size = 0;
    if (out->size > 0 && out->data[out->size - 1] != '\n') mr_buffer_append(out, mr_str("\n"));
    mr_buffer_free(&text);
}

void mr_find_mapper_titles(const mr_commands *commands, mr_account *account,
                           const mr_reader *reader, mr_bytes records) {
    const Mr__MapperRule rule = account->job->mapper_rule;
    if (reader->header.size == 0 || rule == MR__MAPPER_RULE__NEVER_TITLES) return;
    mr_buffer *titles = &account->mapper_titles;
    mr_command_log log = {.account = account};
    mr_filter filter = mr_filter_new(commands, mr_commands_mapper(commands, account->input),
                                     MR_MAPPER, &log, (mr_emit_target){0});
    probe(&filter, reader, mr_str(""), titles);
    if (titles->size > MAX_TITLES_SIZE) titles->size = 0;
    if (titles->size > 0 || rule != MR__MAPPER_RULE__ALWAYS_TITLES) return;
    /* It prints its titles only with its first record. */
    probe(&filter, reader, records, titles);
    const char *end = titles->size > 0 ? memchr(titles->data, '\n', titles->size) : NULL;
    if (end) titles->size = (size_t)(end + 1 - titles->data);
}
