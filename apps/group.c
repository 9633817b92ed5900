/* group: a row of exact statistics for each -p key=KEY, or one for the whole input.
 * -p show= lists them, as in count,total=sum(units),p99(price). */
#include <millrace.h>

#include "buffer.h"
#include "typed_key.h"

#include <stdio.h>
#include <stdlib.h>

/* One of show's list: [NAME=]STATISTIC[(FIELD)]. A part that it lacks has no data. */
typedef struct {
    mr_bytes name, statistic, field;
    size_t column;
    char *default_title;
} item;

typedef struct {
    const char *show;
    mr_key key; /* Of no fields for a grand total. */
    item *items;
    size_t item_count;
    mr_bytes *titles; /* The key's and then the items', as is `row`. */
    mr_cell *row;
    /* Keys are respelt, so the first of each field follows the items, to be shown. */
    bool is_typed;
    bool has_printed;
} grouping;

static mr_bytes trimmed(const char *start, const char *end) {
    while (start < end && *start == ' ') start++;
    while (start < end && end[-1] == ' ') end--;
    return (mr_bytes){start, (size_t)(end - start)};
}

typedef struct {
    char text[64];
} place;

static place place_of(const grouping *self, const char *at) {
    place where;
    size_t character = 1;
    for (const char *byte = self->show; byte < at; byte++) character += (*byte & 0xc0) != 0x80;
    snprintf(where.text, sizeof where.text, "-p show=, at character %zu", character);
    return where;
}

static int refuse(mr_task *task, const char *at, const char *problem) {
    return mr_fail(task, "%s: %s\n  write a list such as count,total=sum(units),p99(price)",
                   place_of(task->state, at).text, problem);
}

/* A title may hold brackets of its own, and anything in quotes. Returns NULL if there is none. */
static const char *find_closing(const char *opening) {
    bool is_quoted = false;
    size_t depth = 0;
    for (const char *at = opening; *at; at++) {
        if (*at == '"' && (is_quoted || strchr(at + 1, '"'))) is_quoted = !is_quoted;
        if (!is_quoted && *at == '(') depth++;
        if (!is_quoted && *at == ')' && --depth == 0) return at;
    }
    return NULL;
}

/* Moves *text to the comma or the end that follows the item. */
static int read_item(mr_task *task, const char **text, item *out) {
    const char *start = *text, *end = start + strcspn(start, "=(,");
    if (*end == '=') {
        out->name = trimmed(start, end);
        if (out->name.size == 0) return refuse(task, end, "a name must come before =");
        start = end + 1;
        end = start + strcspn(start, "(,");
    }
    out->statistic = trimmed(start, end);
    if (out->statistic.size == 0) return refuse(task, end, "a statistic is missing");
    if (*end == '(') {
        const char *closing = find_closing(end);
        if (!closing) return refuse(task, end, "this ( is never closed");
        out->field = trimmed(end + 1, closing);
        if (out->field.size == 0) return refuse(task, closing, "a field is missing");
        if (bytes_equal(out->statistic, mr_str("count")) && bytes_equal(out->field, mr_str("*")))
            out->field = MR_NO_VALUE;
        end = closing + 1 + strspn(closing + 1, " ");
    }
    *text = end;
    return *end && *end != ',' ? refuse(task, end, "a comma must come between statistics") : 0;
}

/* Items that name one field share its column, and so the reading of its numbers. */
static int use_field(mr_task *task, const item *earlier, item *wanted) {
    wanted->column = MR_NO_COLUMN;
    if (!wanted->field.data) return 0;
    for (; earlier < wanted; earlier++) {
        wanted->column = earlier->column;
        if (earlier->field.data && bytes_equal(earlier->field, wanted->field)) return 0;
    }
    char *name = strndup(wanted->field.data, wanted->field.size);
    const int failed =
        name ? mr_use_field(task, name, MR_REQUIRED_IN_ROWS | MR_SKIP_BLANK_LINES, &wanted->column)
             : mr_fail(task, "out of memory");
    free(name);
    return failed;
}

static int use_statistic(mr_task *task, const item *wanted) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)wanted->statistic.size, wanted->statistic.data);
    return mr_use_statistic(task, name, wanted->column,
                            place_of(task->state, wanted->statistic.data).text);
}

static int find_title(mr_task *task, item *wanted, mr_bytes *title) {
    *title = wanted->name.data ? wanted->name : wanted->statistic;
    if (wanted->name.data || !wanted->field.data) return 0;
    const mr_bytes field = mr_column_title(task, wanted->column);
    char *text = wanted->default_title = malloc(title->size + 1 + field.size);
    if (!text) return mr_fail(task, "out of memory");
    memcpy(text, title->data, title->size);
    text[title->size] = '_';
    memcpy(text + title->size + 1, field.data, field.size);
    *title = (mr_bytes){text, title->size + 1 + field.size};
    return 0;
}

/* Declares the output's column at `column`, which repeats a field, to be of that field's type. */
static int inherit_type(mr_task *task, size_t column, mr_bytes field) {
    const mr_table table = mr_input_table(task, 0);
    char *name = strndup(field.data, field.size);
    if (!name) return mr_fail(task, "out of memory");
    const bool holds_numbers = mr_holds_numbers(&table, mr_find_column(task, 0, name));
    free(name);
    return (holds_numbers && mr_declare_numbers(task, column)) ||
           mr_declare_copy(task, column, 0, field);
}

static int declare_columns(mr_task *task, const grouping *self) {
    for (size_t i = 0; i < self->key.count; i++)
        if (inherit_type(task, i, mr_str(self->key.names[i]))) return 1;
    for (size_t i = 0; i < self->item_count; i++) {
        const item *shown = &self->items[i];
        const size_t column = self->key.count + i;
        const bool repeats_field = bytes_equal(shown->statistic, mr_str("first")) ||
                                   bytes_equal(shown->statistic, mr_str("last"));
        if (repeats_field ? inherit_type(task, column, shown->field)
                          : mr_declare_numbers(task, column))
            return 1;
    }
    return mr_set_titles(task, self->titles, self->key.count + self->item_count);
}

/* Whether a column repeats an earlier one's values, and not only its title. */
static bool is_repeat(const grouping *self, size_t column, size_t earlier) {
    if (earlier < self->key.count) return false;
    const item *a = &self->items[column - self->key.count];
    const item *b = &self->items[earlier - self->key.count];
    return a->column == b->column && bytes_equal(a->statistic, b->statistic);
}

/* Whoever reads a JSON object keeps one member of each name. */
static int check_titles(mr_task *task, const grouping *self) {
    if (!mr_input_table(task, 0).is_json) return 0;
    for (size_t column = self->key.count; column < self->key.count + self->item_count; column++) {
        const mr_bytes title = self->titles[column];
        for (size_t earlier = 0; earlier < column; earlier++)
            if (bytes_equal(title, self->titles[earlier]) && !is_repeat(self, column, earlier))
                return mr_fail(task,
                               "two fields would be called \"%.*s\"; name the statistic, as in "
                               "-p show=NAME=count",
                               (int)title.size, title.data);
    }
    return 0;
}

static int use_first_keys(mr_task *task, grouping *self) {
    if (read_typed_parameter(task, &self->is_typed)) return 1;
    for (size_t i = 0; self->is_typed && i < self->key.count; i++)
        if (mr_use_statistic(task, "first", self->key.columns[i], "-p key=")) return 1;
    return 0;
}

static int read_parameters(mr_task *task, grouping *self) {
    const char *key = mr_param(task, "key"), *show = mr_param(task, "show");
    if (key &&
        mr_use_key(task, key, MR_REQUIRED_IN_ROWS | MR_SKIP_BLANK_LINES | MR_TYPED_KEY, &self->key))
        return 1;
    self->show = show ? show : "count";
    size_t most_items = 1;
    for (const char *at = self->show; *at; at++) most_items += *at == ',';
    self->items = calloc(most_items, sizeof *self->items);
    self->titles = calloc(self->key.count + most_items, sizeof *self->titles);
    self->row = calloc(self->key.count + most_items, sizeof *self->row);
    if (!self->items || !self->titles || !self->row) return mr_fail(task, "out of memory");

    mr_bytes *title = self->titles;
    for (size_t i = 0; i < self->key.count; i++)
        *title++ = mr_column_title(task, self->key.columns[i]);
    for (const char *at = self->show;; at++) {
        item *next = &self->items[self->item_count++];
        if (read_item(task, &at, next) || use_field(task, self->items, next) ||
            use_statistic(task, next) || find_title(task, next, title++))
            return 1;
        if (!*at) break;
    }
    return check_titles(task, self) || use_first_keys(task, self) || declare_columns(task, self);
}

static void free_grouping(grouping *self) {
    for (size_t i = 0; i < self->item_count; i++) free(self->items[i].default_title);
    free(self->items);
    free(self->titles);
    free(self->row);
    free(self);
}

static int setup(mr_task *task) {
    task->state = calloc(1, sizeof(grouping));
    if (!task->state) return mr_fail(task, "out of memory");
    const int failed = read_parameters(task, task->state);
    if (failed) free_grouping(task->state);
    return failed;
}

static const char padding[MR_CELL_PADDING];

static int map_typed_rows(mr_task *task, const grouping *self, const mr_rows *rows) {
    static buffer texts;
    mr_bytes keys[MR_MAX_ROWS];
    texts.size = 0;
    for (size_t row = 0; row < rows->count; row++) {
        for (size_t i = 0; i < self->key.count; i++)
            self->row[i] = mr_cell_at(rows, self->key.columns[i], row);
        if (respell_cells(task, row, self->row, self->key.count)) return 1;
        keys[row] = mr_make_key(task, self->row, self->key.count, MR_TYPED_KEY);
        if (append(task, &texts, keys[row])) return 1;
    }
    if (append(task, &texts, (mr_bytes){padding, sizeof padding})) return 1;
    const char *next = texts.data;
    for (size_t row = 0; row < rows->count; next += keys[row++].size) keys[row].data = next;
    return mr_aggregate_rows(task, keys, rows->columns, rows->count);
}

static int map_rows(mr_task *task, const mr_rows *rows) {
    const grouping *self = task->state;
    if (self->key.count > 0 && self->is_typed) return map_typed_rows(task, self, rows);
    if (self->key.count > 0)
        return mr_aggregate_rows(task, rows->columns[self->key.column].texts, rows->columns,
                                 rows->count);
    mr_bytes keys[MR_MAX_ROWS];
    for (size_t row = 0; row < rows->count; row++) keys[row] = (mr_bytes){padding, 0};
    return mr_aggregate_rows(task, keys, rows->columns, rows->count);
}

static int reduce(mr_task *task, mr_bytes key, mr_values *values) {
    grouping *self = task->state;
    const mr_cell *results, *key_cells;
    if (mr_aggregate_values(task, values, &results)) return 1;
    if (self->key.count > 0 && mr_key_cells(task, key, &key_cells) == self->key.count)
        memcpy(self->row, key_cells, self->key.count * sizeof *self->row);
    for (size_t i = 0; self->is_typed && i < self->key.count; i++)
        if (is_respelt(self->row[i])) self->row[i] = results[self->item_count + i];
    memcpy(self->row + self->key.count, results, self->item_count * sizeof *self->row);
    self->has_printed = true;
    return mr_emit_cells(task, self->row, self->key.count + self->item_count);
}

/* A grand total has its row even if there is no input. */
static int teardown(mr_task *task) {
    grouping *self = task->state;
    const bool lacks_row = self->key.count == 0 && !self->has_printed && mr_part_number(task) == 0;
    const int failed = lacks_row && reduce(task, mr_str(""), NULL);
    free_grouping(self);
    return failed;
}

static int configure(mr_task *task, mr_app *app) {
    app->flags |= mr_param(task, "key") ? MR_SORTED : MR_ONE_PARTITION;
    return 0;
}

MR_APP(.name = "group", .params = "key,show,typed",
       .flags = MR_READS_TABLES | MR_AGGREGATES | MR_FIELDS_ONLY, .configure = configure,
       .setup = setup, .map_rows = map_rows, .reduce = reduce, .teardown = teardown);
