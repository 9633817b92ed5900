#include "runtime/c/cell_calls.h"

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "format/cell_key.h"
#include "format/titles.h"

void mr_note_named(mr_app_input *input, const char *text) {
    for (size_t i = 0; i < input->named.count; i++)
        if (strcmp(input->named.items[i], text) == 0) return;
    MR_PUSH(input->named.items, input->named.count, mr_strdup(text));
}

/* Outside the preview a name may yet turn out to be a title, and with a dot, until a file shows. */
mr_status mr_judge_field(mr_context *context, const char *name) {
    mr_app_input *input = &context->input;
    const bool can_tell = input->preview.data && (*input->fields.path || *name != '.');
    const bool is_number = *name && mr_field_is_numbered(name);
    if (!can_tell && !is_number && !mr_names_json(&input->format, name)) return MR_OK;
    return mr_check_field(&input->fields, name, input->preview, context->err);
}

/* Misuse is MR_BAD_INPUT, so that no record is skipped for it. */
static mr_status check_in_setup(mr_context *context) {
    MR_TRY(context->err->code);
    if (context->progress->callback == MR_IN_SETUP) return MR_OK;
    return mr_error_set(context->err, MR_BAD_INPUT, "mr_use_field and mr_use_key are for setup");
}

int mr_call_use_field(mr_task *task, const char *name, int flags, size_t *column) {
    mr_context *context = mr_context_of(task);
    if (check_in_setup(context) != MR_OK) return (int)context->err->code;
    mr_note_named(&context->input, name);
    *column = mr_row_cutter_add_field(&context->input.cutter, name, flags);
    return (int)mr_judge_field(context, name);
}

int mr_call_use_key(mr_task *task, const char *text, int flags, mr_key *key) {
    mr_context *context = mr_context_of(task);
    const char *const *names;
    size_t count;
    if (check_in_setup(context) != MR_OK || mr_call_key_names(task, text, &names, &count))
        return (int)context->err->code;
    mr_note_named(&context->input, text);
    mr_row_cutter_add_key(&context->input.cutter, names, count, flags, key);
    for (size_t i = 0; i < count && context->err->code == MR_OK; i++)
        mr_judge_field(context, names[i]);
    return (int)context->err->code;
}

static mr_table table_of(mr_task *task) {
    return mr_input_table(task, mr_input_number(task));
}

int mr_call_key_names(mr_task *task, const char *text, const char *const **names, size_t *count) {
    mr_app_input *input = &mr_context_of(task)->input;
    const mr_table table = table_of(task);
    const mr_strings split = mr_split_key(text, table.titles, table.width);
    MR_PUSH(input->key_names, input->key_name_count, split);
    *names = (const char *const *)split.items;
    *count = split.count;
    for (size_t i = 0; i < split.count && split.count > 1; i++)
        if (!*split.items[i] && input->preview.data)
            return mr_fail(task, "the key %s has a field with no name",
                           mr_quote(mr_str(text)).text);
    return (int)mr_context_of(task)->err->code;
}

mr_bytes mr_call_column_title(mr_task *task, size_t column) {
    const char *name = mr_row_cutter_name(&mr_context_of(task)->input.cutter, column);
    const mr_table table = table_of(task);
    mr_error ignored;
    const mr_shape *shape =
        table.titles ? mr_context_of(task)->account->job->input_shapes[mr_input_number(task)]
                     : NULL;
    if (shape && (!table.is_json || shape->schema)) {
        size_t place;
        uint64_t number;
        if (mr_match_title(table.titles, table.width, mr_str(name), &place) > 0)
            return table.titles[place];
        if (mr_parse_count(name, 1, table.width, &number, &ignored) == MR_OK)
            return table.titles[number - 1];
    }
    mr_json_path path;
    if (mr_json_path_parse(name, &path, &ignored) == MR_OK && path.length == 1 &&
        path.steps[0].name.data)
        return path.steps[0].name;
    return mr_str(name + (*name == '.' && name[1]));
}

int mr_call_cells(mr_task *task, mr_bytes record, const mr_cell **cells, const mr_bytes **titles,
                  size_t *count) {
    mr_context *context = mr_context_of(task);
    mr_app_input *input = &context->input;
    mr_cell_list *list = &input->cells;
    list->count = 0;
    const bool is_json = mr_format_holds_json(&input->format) || input->fields.in_json ||
                         input->cutter.finder.in_json;
    if (context->err->code == MR_OK)
        mr_list_cells(&input->fields, record.data ? record : mr_str(""), is_json, list,
                      context->err);
    *cells = list->cells;
    if (titles) *titles = list->count > 0 && list->titles->data ? list->titles : NULL;
    *count = list->count;
    return (int)context->err->code;
}

mr_bytes mr_call_make_key(mr_task *task, const mr_cell *cells, size_t count, int flags) {
    mr_buffer *key = &mr_context_of(task)->input.key;
    key->size = 0;
    for (size_t i = 0; i < count; i++)
        mr_key_append_cell(key, cells[i], i == 0, flags & MR_TYPED_KEY);
    return mr_buffer_bytes(key);
}

size_t mr_call_key_cells(mr_task *task, mr_bytes key, const mr_cell **cells) {
    mr_cell_list *list = &mr_context_of(task)->input.key_cells;
    mr_cell_list_start(list, key.size);
    for (mr_bytes rest = key.data ? key : mr_str(""); rest.data;)
        mr_cell_list_add(list, MR_NO_VALUE, mr_key_take_cell(&rest, &list->room));
    *cells = list->cells;
    return list->count;
}

void mr_cell_calls_free(mr_app_input *input) {
    mr_row_cutter_free(&input->cutter);
    mr_strings_free(input->named.items, input->named.count);
    for (size_t i = 0; i < input->key_name_count; i++)
        mr_strings_free(input->key_names[i].items, input->key_names[i].count);
    free(input->key_names);
    mr_cell_list_free(&input->cells);
    mr_cell_list_free(&input->key_cells);
    mr_buffer_free(&input->key);
}
