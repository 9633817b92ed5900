/* select -p fields=a,NAME=b -p where='a > 1 and b ~ "^x"': some fields of some records, in input
 * order. With no fields named, the records are unaltered. */
#include <millrace.h>

#include "buffer.h"
#include "pattern.h"
#include "where.h"

#include <stdio.h>

enum { MAX_FIELDS = 1024, SHOWN_SIZE = 40 };

/* What a comparison needs at run time. */
typedef struct {
    size_t column;
    buffer value; /* A text, or a number's order key. */
    pattern sought;
} operand;

/* These are kept until the next setup: with a teardown, skipping a bad record would cost a task. */
static condition where;
static operand *operands;
static size_t field_count, columns[MAX_FIELDS];

static const int AS_NUMBER = MR_AS_FLOAT;

/* Shows the text around the place, with a mark under that. */
static int refuse_where(mr_task *task, size_t place, const char *fault, const char *meant) {
    const char *text = mr_param(task, "where"), *shown = text + place;
    int indent = 0, characters = 0;
    for (size_t i = 0; i < place; i++) characters += (text[i] & 0xc0) != 0x80;
    while (shown > text && shown[-1] != '\n' && indent < SHOWN_SIZE)
        indent += (*--shown & 0xc0) != 0x80;
    const size_t rest = strcspn(text + place, "\n");
    const int size = (int)(text + place - shown) + (rest < SHOWN_SIZE ? (int)rest : SHOWN_SIZE);
    char advice[32] = "";
    if (meant) snprintf(advice, sizeof advice, "\n  did you mean \"%s\"?", meant);
    return mr_fail(task, "-p where=, at character %d: %s\n    %.*s\n    %*s^%s", characters + 1,
                   fault, size, shown, indent, "", advice);
}

static int prepare_operand(mr_task *task, const comparison *test, operand *out) {
    mr_bytes value = mr_str(test->value);
    if (mr_use_field(task, test->field, 0, &out->column)) return 1;
    if (test->holds_for & (MATCH | MISMATCH))
        return compile_pattern(task, test->value, 0, &out->sought);
    const mr_cell number = {value, MR_CELL_NUMBER};
    if (test->is_number && mr_order_row(task, 0, &number, &AS_NUMBER, 1, &value)) return 1;
    return append(task, &out->value, value);
}

static void forget_where(void) {
    for (int i = 0; operands && i < where.count; i++) {
        free(operands[i].value.data);
        free_pattern(&operands[i].sought);
    }
    free(operands);
    operands = NULL;
    free_condition(&where);
}

static int prepare_where(mr_task *task, const char *text) {
    if (!parse_condition(text, &where))
        return refuse_where(task, where.fault_place, where.fault, where.meant);
    operands = calloc((size_t)where.count, sizeof *operands);
    if (!operands) return mr_fail(task, "out of memory");
    for (int i = 0; i < where.count; i++)
        if (prepare_operand(task, &where.comparisons[i], &operands[i])) return 1;
    return 0;
}

/* Takes NAME= off the front of an item and returns the NAME, or no value. A path into JSON may hold
 * an equals sign of its own. */
static mr_bytes take_title(const char **item) {
    const char *equals = **item == '.' ? NULL : strchr(*item, '=');
    if (!equals || equals == *item) return MR_NO_VALUE;
    mr_bytes title = {*item, (size_t)(equals - *item)};
    while (title.size > 0 && title.data[title.size - 1] == ' ') title.size--;
    *item = equals + 1 + strspn(equals + 1, " ");
    return title;
}

static int check_titles(mr_task *task, const mr_bytes *titles) {
    for (size_t i = 0; i < field_count; i++)
        for (size_t other = 0; other < i; other++)
            if (bytes_equal(titles[i], titles[other]))
                return mr_fail(task, "-p fields= has \"%.*s\" twice; rename one, as in NAME=FIELD",
                               (int)titles[i].size, titles[i].data);
    return 0;
}

static int prepare_fields(mr_task *task, const char *list) {
    static mr_bytes titles[MAX_FIELDS];
    const mr_table table = mr_input_table(task, 0);
    const char *const *items;
    bool has_titles = table.titles || table.is_json;
    if (mr_key_names(task, list, &items, &field_count)) return 1;
    if (field_count > MAX_FIELDS)
        return mr_fail(task, "-p fields= names more than %d fields", MAX_FIELDS);
    for (size_t i = 0; i < field_count; i++) {
        const char *field = items[i];
        const mr_bytes given = take_title(&field);
        if (mr_use_field(task, field, 0, &columns[i])) return 1;
        titles[i] = given.data ? given : mr_column_title(task, columns[i]);
        if (mr_holds_numbers(&table, mr_find_column(task, 0, field)) && mr_declare_numbers(task, i))
            return 1;
        if (mr_declare_copy(task, i, 0, mr_str(field))) return 1;
        has_titles |= given.data != NULL;
    }
    if (has_titles && check_titles(task, titles)) return 1;
    return mr_set_titles(task, has_titles ? titles : NULL, field_count);
}

static int setup(mr_task *task) {
    const char *fields = mr_param(task, "fields"), *text = mr_param(task, "where");
    forget_where();
    field_count = 0;
    return (text && prepare_where(task, text)) || (fields && prepare_fields(task, fields));
}

static int compare_bytes(mr_bytes a, mr_bytes b) {
    const int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
    if (order != 0) return order < 0 ? LESS : GREATER;
    if (a.size != b.size) return a.size < b.size ? LESS : GREATER;
    return EQUAL;
}

/* Sets *outcome to how a row's cell stands to a comparison's value, or to 0 if it is missing. */
static int compare(mr_task *task, const mr_rows *rows, size_t row, int index, int *outcome) {
    const bool is_number = where.comparisons[index].is_number;
    const operand *with = &operands[index];
    const mr_cell cell = mr_cell_at(rows, with->column, row);
    mr_bytes text = cell.text;
    *outcome = 0;
    if (is_number ? mr_cell_is_missing_number(cell) : cell.kind >= MR_CELL_EMPTY) return 0;
    if (with->sought.code) {
        const int result = match_pattern(&with->sought, text);
        *outcome = result >= 0 ? MATCH : MISMATCH;
        return check_match(task, row, result);
    }
    if (is_number && mr_order_row(task, row, &cell, &AS_NUMBER, 1, &text)) return 1;
    *outcome = compare_bytes(text, bytes_of(&with->value));
    return 0;
}

static int emit_fields(mr_task *task, const mr_rows *rows, size_t row) {
    static mr_cell cells[MAX_FIELDS];
    if (field_count == 0) return mr_emit(task, rows->records[row], MR_NO_VALUE);
    if (rows->records[row].size == 0) return 0;
    for (size_t i = 0; i < field_count; i++) cells[i] = mr_cell_at(rows, columns[i], row);
    return mr_emit_cells(task, cells, field_count);
}

static int map_rows(mr_task *task, const mr_rows *rows) {
    for (size_t row = 0; row < rows->count; row++) {
        int next = where.count > 0 ? 0 : ACCEPT;
        for (int outcome; next >= 0;) {
            const comparison *test = &where.comparisons[next];
            if (compare(task, rows, row, next, &outcome)) return 1;
            next = outcome & test->holds_for ? test->if_true : test->if_false;
        }
        if (next == ACCEPT && emit_fields(task, rows, row)) return 1;
    }
    return 0;
}

static int configure(mr_task *task, mr_app *app) {
    app->flags |= mr_param(task, "fields") ? MR_FIELDS_ONLY : MR_KEEPS_FORMAT;
    return 0;
}

MR_APP(.name = "select", .flags = MR_MAP_ONLY | MR_READS_TABLES, .params = "fields,where",
       .configure = configure, .setup = setup, .map_rows = map_rows);
