/* dedup: the first record of each kind, or of each -p key=KEY. One shuffle brings equal records
 * together, the first in front. A second puts those back in input order, unless -p order=key.
 *
 * Little of a long record crosses those two: a digest stands for its key, and a reference for the
 * record itself, which the last reduce reads from its file.
 *
 * With -p near=J, the stages of near.h take their place. */
#include <millrace.h>

#include "buffer.h"
#include "near.h"
#include "ordering.h"
#include "typed_key.h"
#include "wrapped.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { INPUT_ORDER, KEY_ORDER };
enum { MAX_FIELDS = 64, LONG_SIZE = 256 };

static size_t field_count, columns[MAX_FIELDS];
static mr_table table;
static bool is_typed;

/* A record that lacks a field is an error, or all such would pass for copies of one another. */
static int setup(mr_task *task) {
    const char *key = mr_param(task, "key"), *const *names = NULL;
    table = mr_input_table(task, 0);
    if (read_typed_parameter(task, &is_typed)) return 1;
    if (mr_param(task, "near") || (!key && table.is_viewed)) is_typed = false;
    field_count = 0;
    if (key && mr_key_names(task, key, &names, &field_count)) return 1;
    if (field_count > MAX_FIELDS)
        return mr_fail(task, "-p key= names more than %d fields", MAX_FIELDS);
    for (size_t i = 0; i < field_count; i++)
        if (mr_use_field(task, names[i], MR_REQUIRED, &columns[i])) return 1;
    return 0;
}

/* With no fields named, a row of CSV counts by its cells, and any other record by its bytes. */
static bool is_own_key(void) {
    return field_count == 0 && !table.has_quotes && !is_typed;
}

static mr_bytes make_key(mr_task *task, const mr_cell *cells, size_t count) {
    return mr_make_key(task, cells, count, is_typed ? MR_TYPED_KEY : 0);
}

/* The cells that tell a record's kind. They live until the next call. */
static int find_cells(mr_task *task, const mr_rows *rows, size_t row, const mr_cell **cells,
                      size_t *count) {
    static mr_cell named[MAX_FIELDS];
    const mr_bytes record = rows->records[row];
    if (field_count == 0 && !is_typed) return mr_cells(task, record, cells, NULL, count);
    *cells = named;
    if (field_count == 0) {
        named[0] = (mr_cell){record, MR_CELL_JSON};
        named[1] = (mr_cell){mr_str(is_wrapped(record) ? "wrapped" : ""), MR_CELL_TEXT};
        *count = 2;
        return respell_cells(task, row, named, 1);
    }
    for (size_t i = 0; i < field_count; i++) {
        named[i] = mr_cell_at(rows, columns[i], row);
        if (named[i].kind == MR_CELL_ABSENT) named[i].kind = MR_CELL_EMPTY; /* A blank line. */
    }
    *count = field_count;
    return is_typed ? respell_cells(task, row, named, field_count) : 0;
}

/* In key order, a value is the record, or nothing if that is the key. */

static int map_records(mr_task *task, const mr_rows *rows) {
    if (is_own_key()) return mr_emit_rows(task, rows->records, NULL, rows->count);
    for (size_t row = 0, count; row < rows->count; row++) {
        const mr_cell *cells;
        if (find_cells(task, rows, row, &cells, &count) ||
            mr_emit(task, make_key(task, cells, count), rows->records[row]))
            return 1;
    }
    return 0;
}

static int print_first(mr_task *task, mr_bytes key, mr_values *records) {
    mr_bytes first;
    return mr_values_next(records, &first) ? mr_emit(task, first.data ? first : key, MR_NO_VALUE)
                                           : 0;
}

/* In input order, it is the position and one of these; then, unless the record is the key, a tab
 * and the record or the reference. */
enum { RECORD = 'r', REFERENCE = 'f' };

/* XXH3's 128 bits, after a newline, which no other key has. It lives until the next call. */
static mr_bytes digest(const mr_cell *cells, size_t count) {
    static struct {
        char newline;
        XXH128_canonical_t hash;
    } key = {'\n'};
    XXH128_hash_t hashes[2] = {{0}}; /* Of the cells so far, and of the next. */
    for (size_t i = 0; i < count; i++) {
        hashes[1] = XXH3_128bits(cells[i].text.data, cells[i].text.size);
        const unsigned kind = is_typed && is_respelt(cells[i]) ? 2 : cells[i].kind >= MR_CELL_NULL;
        hashes[0] = XXH3_128bits_withSeed(hashes, sizeof hashes, kind);
    }
    XXH128_canonicalFromHash(&key.hash, hashes[0]);
    return (mr_bytes){(const char *)&key, sizeof key};
}

static int find_short_key(mr_task *task, const mr_rows *rows, size_t row, mr_bytes *key) {
    const mr_cell whole = {rows->records[row], MR_CELL_TEXT}, *cells = &whole;
    size_t count = 1, size = 0;
    if (!is_own_key() && find_cells(task, rows, row, &cells, &count)) return 1;
    for (size_t i = 0; i < count; i++) size += cells[i].text.size;
    if (size > LONG_SIZE)
        *key = digest(cells, count);
    else
        *key = is_own_key() ? whole.text : make_key(task, cells, count);
    return 0;
}

static int append_record(mr_task *task, buffer *value, mr_bytes record) {
    if (is_own_key() && record.size <= LONG_SIZE) return append_byte(task, value, RECORD);
    const mr_bytes reference = record.size > LONG_SIZE ? mr_reference(task, record) : MR_NO_VALUE;
    const char marks[] = {reference.data ? REFERENCE : RECORD, '\t'};
    return append(task, value, (mr_bytes){marks, sizeof marks}) ||
           append(task, value, reference.data ? reference : record);
}

static int map_positions(mr_task *task, const mr_rows *rows) {
    static buffer value;
    for (size_t row = 0; row < rows->count; row++) {
        mr_bytes key;
        value.size = 0;
        if (append(task, &value, mr_row_position(task, row)) ||
            append_record(task, &value, rows->records[row]) ||
            find_short_key(task, rows, row, &key) || mr_emit(task, key, bytes_of(&value)))
            return 1;
    }
    return 0;
}

static int pass_first_on(mr_task *task, mr_bytes key, mr_values *values) {
    mr_bytes first;
    if (!mr_values_next(values, &first)) return 0;
    const mr_bytes position = take_position(&first);
    return mr_emit(task, position, first.data ? first : key);
}

static int print(mr_task *task, mr_bytes position, mr_values *records) {
    mr_bytes record;
    if (!mr_values_next(records, &record)) return 0;
    if (position.data[position.size - 1] == REFERENCE && mr_dereference(task, record, &record))
        return 1;
    return mr_emit(task, record, MR_NO_VALUE);
}

static const mr_app restore_order =
    MR_STAGE(.input = MR_INPUT_RAW_LINES, .flags = MR_SORTED | MR_KEEPS_FORMAT, .revision = 1,
             .map = map_by_position, .reduce = print);

/* Near-duplicates. */

static int setup_near(mr_task *task) {
    const char *text = mr_param(task, "near");
    char *end;
    const double similarity = strtod(text, &end);
    if (*end || !(similarity > 0 && similarity <= 1))
        return mr_fail(task, "-p near= is a similarity above 0 and at most 1, such as 0.8");
    set_up_minhash(&hasher, similarity);
    return setup(task);
}

static int map_candidates(mr_task *task, const mr_rows *rows) {
    for (size_t row = 0; row < rows->count; row++) {
        const mr_cell whole = {rows->records[row], MR_CELL_TEXT}, *cells = &whole;
        size_t count = 1;
        if (!is_own_key() && find_cells(task, rows, row, &cells, &count)) return 1;
        if (emit_candidate(task, rows, row, cells, count)) return 1;
    }
    return 0;
}

static int configure_near(mr_task *task, mr_app *app, int order) {
    const char *removed = mr_param(task, "removed");
    if (order != INPUT_ORDER)
        return mr_fail(task, "-p near= keeps the input's order; leave out -p order=key");
    if (removed && (!*removed || strpbrk(removed, ", ")))
        return mr_fail(task, "-p removed= is the name of one folder, such as removed");
    app->flags = MR_READS_TABLES | MR_USES_POSITION;
    app->setup = setup_near;
    app->map_rows = map_candidates;
    app->reduce = find_links;
    app->then = &settle_links;
    return 0;
}

static int configure(mr_task *task, mr_app *app) {
    int order;
    if (mr_choice_param(task, "order", "input,key", &order)) return 1;
    if (mr_param(task, "near")) return configure_near(task, app, order);
    if (mr_param(task, "removed")) return mr_fail(task, "-p removed= needs -p near=");
    if (order == INPUT_ORDER) return 0;
    app->flags = MR_READS_TABLES | MR_FIRST_VALUE_ONLY | MR_SORTED | MR_KEEPS_FORMAT;
    app->map_rows = map_records;
    app->reduce = print_first;
    app->then = NULL;
    return 0;
}

MR_APP(.name = "dedup", .flags = MR_READS_TABLES | MR_FIRST_VALUE_ONLY | MR_USES_POSITION,
       .params = "key,order,near,removed,typed", .revision = 1, .configure = configure,
       .setup = setup, .map_rows = map_positions, .reduce = pass_first_on, .then = &restore_order);
