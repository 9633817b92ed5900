#include "runtime/command/row_keys.h"

#include "base/log.h"
#include "base/numeral.h"
#include "format/cell_key.h"
#include "format/cells.h"
#include "job/lines.h"
#include "runtime/c/context.h"

#include <ctype.h>

/* One item of --sort-by. */
typedef struct {
    mr_bytes field, letters;
    bool is_title;
} sort_item;

/* After the last, *list is NULL. Whatever is no title is left for mr_grouping_order to judge. */
static sort_item take_item(const char **list) {
    const char *start = *list + strspn(*list, " "), *end = start + strcspn(start, ",");
    *list = *end ? end + 1 : NULL;
    const char *colon = memrchr(start, ':', (size_t)(end - start));
    if (colon && colon + 1 + strspn(colon + 1, "ngr") == end)
        return (sort_item){mr_bytes_between(start, colon), mr_bytes_between(colon + 1, end),
                           start + strspn(start, "0123456789") < colon};
    return (sort_item){mr_bytes_between(start, end), mr_str(""),
                       start < end && !isdigit((unsigned char)*start)};
}

char *mr_number_sort_titles(const char *sort_by, uint32_t group_by, mr_strings *titles) {
    unsigned long last = MR_MAX(group_by, 1);
    for (const char *list = sort_by; list;) {
        const sort_item item = take_item(&list);
        if (!item.is_title) last = MR_MAX(last, strtoul(item.field.data, NULL, 10));
    }
    mr_buffer numbered = {0};
    for (const char *list = sort_by; list;) {
        const sort_item item = take_item(&list);
        if (item.is_title) {
            MR_PUSH(titles->items, titles->count,
                    mr_sprintf("%.*s", (int)item.field.size, item.field.data));
            mr_buffer_printf(&numbered, "%lu", ++last);
        } else {
            mr_buffer_append(&numbered, item.field);
        }
        mr_buffer_printf(&numbered, "%.*s%s", (int)item.letters.size, item.letters.data,
                         list ? "," : "");
    }
    return numbered.data;
}

bool mr_maps_rows(mr_task *task) {
    const mr_context *context = mr_context_of(task);
    const mr_commands *commands = context->account->job->commands;
    const mr_format_spec *format = &context->input.format;
    if (!commands->group_fields && !*commands->sort_by) return false;
    return commands->n_sort_titles > 0 || mr_format_separator(format) != '\t' || format->blanks ||
           mr_format_quotes_fields(format) || mr_format_holds_json(format) ||
           format->decimal_comma || format->n_nulls > 0;
}

static bool sorts_as_number(const mr_key_fields *order, size_t field) {
    for (size_t i = 0; order && i < order->n_ranges; i++) {
        const mr_key_range *range = order->ranges[i];
        if (range->first_field == field && (range->as_value || range->exponents)) return true;
    }
    return false;
}

/* A number is written with a point, and a missing one as nothing. */
static mr_status append_number(const mr_context *context, mr_buffer *key, mr_cell cell) {
    const bool has_comma = context->input.format.decimal_comma && cell.kind != MR_CELL_NUMBER;
    const char point = has_comma ? ',' : '.';
    if (mr_cell_is_missing_number(cell)) return MR_OK;
    if (!mr_numeral_read(cell.text, point, &(mr_numeral){0}))
        return mr_numeral_refuse(cell.text, point, context->err);
    for (const char *at = cell.text.data; at < cell.text.data + cell.text.size; at++)
        if (!isspace((unsigned char)*at))
            mr_buffer_append(key, (mr_bytes){*at == ',' ? "." : at, 1});
    return MR_OK;
}

static mr_status append_to_key(const mr_context *context, mr_buffer *key, size_t field,
                               mr_cell cell) {
    if (sorts_as_number(context->account->job->order, field))
        MR_TRY(append_number(context, key, cell));
    else
        mr_key_append_cell(key, cell, true, false);
    mr_buffer_append(key, mr_str("\t"));
    return MR_OK;
}

/* A field of the group is alike within it, so sorting by that last would do nothing. */
static int find_titled_cell(mr_task *task, mr_bytes record, const char *name, mr_cell *out) {
    const mr_context *context = mr_context_of(task);
    const mr_format_spec *format = &context->input.format;
    const size_t column = mr_find_column(task, 0, name);
    mr_bytes text;
    if (column < MR_MAX(context->account->job->commands->group_fields, 1))
        return (int)mr_error_set(context->err, MR_BAD_INPUT,
                                 "--sort-by: %s is one of the fields that make a group; to order "
                                 "the groups, list it first and by its number, %zu",
                                 mr_quote(mr_str(name)).text, column + 1);
    if (mr_field(task, record, name, &text)) return 1;
    *out = mr_text_cell(text);
    if (mr_is_null_text(format, text)) out->kind = MR_CELL_EMPTY;
    return 0;
}

/* A fold prints its key, so that is the cells themselves, and its value is the other cells. */
static int emit_as_line(mr_task *task, const mr_cell *cells, size_t count, mr_buffer *line) {
    for (size_t i = 0; i < count; i++) {
        if (memchr(cells[i].text.data, '\t', cells[i].text.size) ||
            memchr(cells[i].text.data, '\n', cells[i].text.size))
            return mr_fail(task, "--fold prints lines, which cannot hold the cell %s; use group",
                           mr_quote(cells[i].text).text);
        if (i > 0) mr_buffer_append(line, mr_str("\t"));
        mr_buffer_append(line, cells[i].text);
    }
    const mr_line_syntax *syntax = mr_context_of(task)->account->job->commands->input;
    mr_bytes value, key = mr_cut_line(syntax, mr_buffer_bytes(line), &value);
    return mr_emit(task, key, value);
}

int mr_map_row(mr_task *task, mr_bytes record) {
    static mr_buffer key; /* Its memory serves every row. */
    const mr_context *context = mr_context_of(task);
    const mr_commands *commands = context->account->job->commands;
    const size_t numbered = commands->input->key_fields - commands->n_sort_titles;
    const mr_cell *cells;
    size_t count;
    if (commands->combine)
        return (int)mr_error_set(context->err, MR_BAD_INPUT,
                                 "--combine takes lines whose fields end at tabs; to group a table "
                                 "for it, give a --map that prints such lines");
    key.size = 0;
    if (mr_cells(task, record, &cells, NULL, &count)) return 1;
    if (commands->n_folds > 0) return emit_as_line(task, cells, count, &key);
    for (size_t i = 0; i < numbered; i++)
        MR_TRY_AS_INT(
            append_to_key(context, &key, i + 1, i < count ? cells[i] : mr_text_cell(mr_str(""))));
    for (size_t i = 0; i < commands->n_sort_titles; i++) {
        mr_cell cell;
        if (find_titled_cell(task, record, commands->sort_titles[i], &cell)) return 1;
        MR_TRY_AS_INT(append_to_key(context, &key, numbered + i + 1, cell));
    }
    mr_buffer_append(&key, mr_str("\n"));
    return mr_emit(task, mr_buffer_bytes(&key), record);
}

int mr_reduce_rows(mr_task *task, mr_bytes key, mr_values *values) {
    for (mr_bytes value; mr_values_next(values, &value);) {
        const mr_bytes whole_key = mr_values_key(values);
        const bool is_row = mr_is_row_key(whole_key) && value.data;
        if (is_row ? mr_emit(task, value, MR_NO_VALUE) : mr_emit(task, whole_key, value)) return 1;
    }
    return 0;
}
