/* top -p n=N: of lines key<TAB>number, the N with the largest numbers, and ties by key; with
 * -p per=KEY, N for each value of that. The shuffle sorts them; map only holds back those that it
 * has already seen N better than. */
#include <millrace.h>

#include "buffer.h"
#include "switches.h"
#include "totals.h"

enum { MAX_RANKS = 1 << 17, MAX_HEAPS = 1 << 13, MAX_PROBES = 4, MAX_OWNER_SIZE = 62 };

static uint64_t wanted, given;
static int wants_smallest, wants_rows;
static bool names_fields;
static mr_key groups, keys; /* Either may have no fields. */
static size_t number_column;

/* A heap has a group's best ranks so far, with the worst of them first. It belongs to the first
 * group that asks for it. Groups that find none are not held back. */
static uint64_t ranks[MAX_RANKS];
static struct {
    bool is_taken;
    unsigned char size;
    char group[MAX_OWNER_SIZE];
} owners[MAX_HEAPS];
static size_t heap_count;

static int read_count(mr_task *task) {
    const char *n = mr_param(task, "n");
    wanted = n ? strtoull(n, NULL, 10) : 10;
    if (n && (!*n || n[strspn(n, "0123456789")]))
        return mr_fail(task, "-p n=\"%s\": give how many lines to print, such as 10", n);
    return 0;
}

static int setup(mr_task *task) {
    const char *per = mr_param(task, "per"), *key = mr_param(task, "key"),
               *value = mr_param(task, "value");
    if (read_count(task)) return 1;
    given = 0;
    heap_count = wanted > 0 ? MAX_RANKS / wanted : 0;
    if (heap_count > MAX_HEAPS) heap_count = MAX_HEAPS;
    memset(owners, 0, heap_count * sizeof *owners);
    groups = keys = (mr_key){0};
    names_fields = key || value;
    if (value && !key && !wants_rows) key = "1";
    return (per && mr_use_key(task, per, MR_REQUIRED, &groups)) ||
           (key && mr_use_key(task, key, MR_REQUIRED, &keys)) ||
           mr_use_field(task, value ? value : "2", names_fields ? MR_REQUIRED_IN_ROWS : 0,
                        &number_column);
}

/* Returns NULL if there is none for the group. */
static uint64_t *heap_of(mr_bytes group) {
    if (heap_count == 0 || group.size > MAX_OWNER_SIZE) return NULL;
    uint32_t hash = 0;
    for (size_t i = 0; i < group.size; i++)
        hash = (hash ^ (unsigned char)group.data[i]) * 0x9e3779b1;
    size_t at = (uint64_t)hash * heap_count >> 32;
    for (int probe = 0; probe < MAX_PROBES; probe++, at = (at + 1) % heap_count) {
        uint64_t *heap = ranks + at * wanted;
        if (!owners[at].is_taken) {
            owners[at].is_taken = true;
            owners[at].size = (unsigned char)group.size;
            memcpy(owners[at].group, group.data, group.size);
            memset(heap, 0xff, wanted * sizeof *heap);
        }
        if (bytes_equal(group, (mr_bytes){owners[at].group, owners[at].size})) return heap;
    }
    return NULL;
}

/* The start of an order key, as a number: lower is better, and equal may be either. */
static uint64_t rank_of(mr_bytes order) {
    uint64_t rank = 0;
    for (size_t i = 0; i < sizeof rank; i++)
        rank = rank << 8 | (i < order.size ? (unsigned char)order.data[i] : 0);
    return rank;
}

static bool may_be_wanted(mr_bytes group, uint64_t rank) {
    uint64_t *heap = heap_of(group);
    if (!heap) return wanted > 0;
    if (rank > heap[0]) return false;
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < wanted; at = child) {
        child += child + 1 < wanted && heap[child + 1] > heap[child];
        if (heap[child] <= rank) break;
        heap[at] = heap[child];
    }
    heap[at] = rank;
    return true;
}

/* Returns the text after the last tab, and leaves that before it. With no tab, it is no value. */
static mr_bytes cut_last_field(mr_bytes *line) {
    size_t start = line->size;
    while (start > 0 && line->data[start - 1] != '\t') start--;
    if (start == 0) return MR_NO_VALUE;
    const mr_bytes field = {line->data + start, line->size - start};
    line->size = start - 1;
    return field;
}

/* With no fields named, the number follows the last tab: a key from uniq may hold others.
 * *number starts as the second cell, which is the one to say what is missing if it is the same. */
static int cut_pair(mr_task *task, mr_bytes line, mr_bytes *key, mr_cell *number) {
    mr_bytes pair[2] = {line};
    pair[1] = cut_last_field(&pair[0]);
    if (!pair[1].data && mr_fields(task, line, NULL, pair, 2)) return 1;
    *key = pair[0];
    if (!bytes_equal(pair[1], number->text))
        *number = (mr_cell){pair[1], pair[1].size > 0 ? MR_CELL_TEXT : MR_CELL_EMPTY};
    return 0;
}

static int append_cell(mr_task *task, buffer *cells, mr_cell cell) {
    return append(task, cells, (mr_bytes){(const char *)&cell, sizeof cell});
}

static bool is_in_key(const char *name) {
    for (size_t i = 0; i < keys.count; i++)
        if (strcmp(keys.names[i], name) == 0) return true;
    return false;
}

/* The group's fields and then the key's, and a tab, in an empty line. */
static int append_fields(mr_task *task, buffer *line, const mr_rows *rows, size_t row) {
    static buffer listed;
    listed.size = 0;
    for (size_t i = 0; i < groups.count; i++)
        if (!is_in_key(groups.names[i]) &&
            append_cell(task, &listed, mr_cell_at(rows, groups.columns[i], row)))
            return 1;
    for (size_t i = 0; i < keys.count; i++)
        if (append_cell(task, &listed, mr_cell_at(rows, keys.columns[i], row))) return 1;
    const mr_cell *cells = (const mr_cell *)listed.data;
    const size_t count = listed.size / sizeof *cells;
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += 2 * cells[i].text.size + MOST_ADDED;
    if (reserve(task, line, size)) return 1;
    line->size = (size_t)(put_fields(line->data, cells, count) - line->data);
    return append_byte(task, line, '\t');
}

static mr_bytes key_at(const mr_rows *rows, const mr_key *key, size_t row) {
    return key->count > 0 ? rows->columns[key->column].texts[row] : mr_str("");
}

static int map_row(mr_task *task, const mr_rows *rows, size_t row) {
    static buffer shuffled, line;
    const int orders[] = {wants_smallest ? MR_AS_FLOAT : MR_AS_FLOAT | MR_REVERSED, MR_AS_TEXT};
    const mr_bytes group = key_at(rows, &groups, row);
    mr_bytes record = rows->records[row], key = key_at(rows, &keys, row), order;
    mr_cell number = mr_cell_at(rows, number_column, row);
    if (record.size == 0) return 0;
    if (!names_fields && cut_pair(task, record, &key, &number)) return 1;
    if (mr_cell_is_missing_number(number)) return mr_count(task, "missing_values", 1);
    if (mr_order_row(task, row, (mr_cell[]){number, {key}}, orders, 2, &order)) return 1;
    if (!may_be_wanted(group, rank_of(order))) return 0;

    shuffled.size = line.size = 0;
    if (append(task, &shuffled, group) || append_byte(task, &shuffled, '\t') ||
        append(task, &shuffled, order))
        return 1;
    if (wants_rows) return mr_emit(task, bytes_of(&shuffled), record);
    if (names_fields ? append_fields(task, &line, rows, row)
                     : append(task, &line, key) || append_byte(task, &line, '\t'))
        return 1;
    return append(task, &line, number.text) || mr_emit(task, bytes_of(&shuffled), bytes_of(&line));
}

static int map_rows(mr_task *task, const mr_rows *rows) {
    for (size_t row = 0; row < rows->count; row++)
        if (map_row(task, rows, row)) return 1;
    return 0;
}

/* With groups, one call has a whole group. Without, it has the lines that tie. */
static int reduce(mr_task *task, mr_bytes key, mr_values *lines) {
    if (groups.count > 0) given = 0;
    for (mr_bytes line; given < wanted && mr_values_next(lines, &line); given++) {
        const mr_bytes number = wants_rows ? MR_NO_VALUE : cut_last_field(&line);
        mr_emit(task, line, number);
    }
    return 0;
}

static int configure(mr_task *task, mr_app *app) {
    if (read_switch(task, "reverse", &wants_smallest) || read_switch(task, "rows", &wants_rows))
        return 1;
    if (wants_rows)
        app->flags |= MR_KEEPS_FORMAT;
    else if (mr_param(task, "key") || mr_param(task, "value"))
        app->flags |= MR_FIELDS_ONLY;
    if (mr_param(task, "per"))
        app->group_fields = 1;
    else
        app->flags |= MR_ONE_PARTITION;
    return 0;
}

MR_APP(.name = "top", .flags = MR_READS_TABLES, .params = "n,key,value,per,reverse,rows",
       .revision = 1, .configure = configure, .setup = setup, .map_rows = map_rows,
       .reduce = reduce);
