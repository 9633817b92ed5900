/* dedup: the first record of each kind, or of each -p key=FIELD. One shuffle brings equal records
 * together, the first in front. A second puts those back in input order, unless -p order=key. */
#include <millrace.h>

#include <stdlib.h>

enum { INPUT_ORDER, KEY_ORDER };

static const char *field;

/* Room that lives until the next call. */
static char *room(mr_task *task, size_t size) {
    static char *data;
    static size_t capacity;
    if (size < capacity) return data;
    free(data);
    data = malloc(2 * size + 1);
    capacity = data ? 2 * size + 1 : 0;
    if (!data) mr_fail(task, "out of memory");
    return data;
}

static int setup(mr_task *task) {
    return mr_field_param(task, "key", &field);
}

/* A record that lacks the field is an error, or all such would pass for copies of one another. */
static int find_key(mr_task *task, mr_bytes record, mr_bytes *key) {
    *key = record;
    return field && record.size > 0 ? mr_fields(task, record, &field, key, 1) : 0;
}

/* In key order, a value is the record, or nothing if that is the key. */

static int map_record(mr_task *task, mr_bytes record) {
    mr_bytes key;
    return find_key(task, record, &key) || mr_emit(task, key, field ? record : MR_NO_VALUE);
}

static int print_first(mr_task *task, mr_bytes key, mr_values *records) {
    mr_bytes first;
    return mr_values_next(records, &first) ? mr_emit(task, field ? first : key, MR_NO_VALUE) : 0;
}

/* In input order, it is the position, and then a tab and the record unless that is the key. */

static int map_position(mr_task *task, mr_bytes record) {
    mr_bytes key, position = mr_position(task);
    if (!field) return mr_emit(task, record, position);
    char *value = room(task, position.size + 1 + record.size);
    if (!value || find_key(task, record, &key)) return 1;
    memcpy(value, position.data, position.size);
    value[position.size] = '\t';
    memcpy(value + position.size + 1, record.data, record.size);
    return mr_emit(task, key, (mr_bytes){value, position.size + 1 + record.size});
}

/* Takes the position and its tab off the front. */
static mr_bytes take_position(mr_bytes *text) {
    const char *tab = memchr(text->data, '\t', text->size);
    mr_bytes position = {text->data, tab ? (size_t)(tab - text->data) : text->size};
    if (tab) *text = (mr_bytes){tab + 1, text->size - position.size - 1};
    return position;
}

static int pass_first_on(mr_task *task, mr_bytes key, mr_values *values) {
    mr_bytes first;
    if (!mr_values_next(values, &first)) return 0;
    mr_bytes position = take_position(&first);
    return mr_emit(task, position, field ? first : key);
}

/* Between the stages, a record is position<TAB>record. */
static int map_line(mr_task *task, mr_bytes line) {
    mr_bytes position = take_position(&line);
    return mr_emit(task, position, line);
}

static int print(mr_task *task, mr_bytes position, mr_values *records) {
    mr_bytes record;
    return mr_values_next(records, &record) ? mr_emit(task, record, MR_NO_VALUE) : 0;
}

static const mr_app restore_order = MR_STAGE(.input = MR_INPUT_RAW_LINES, .map = map_line,
                                             .reduce = print, .flags = MR_SORTED | MR_KEEPS_FORMAT);

static int configure(mr_task *task, mr_app *app) {
    int order;
    if (mr_choice_param(task, "order", "input,key", &order)) return 1;
    if (order == INPUT_ORDER) return 0;
    app->flags = MR_FIRST_VALUE_ONLY | MR_SORTED | MR_KEEPS_FORMAT;
    app->map = map_record;
    app->reduce = print_first;
    app->then = NULL;
    return 0;
}

MR_APP(.name = "dedup", .flags = MR_FIRST_VALUE_ONLY | MR_USES_POSITION, .params = "key,order",
       .configure = configure, .setup = setup, .map = map_position, .reduce = pass_first_on,
       .then = &restore_order);
