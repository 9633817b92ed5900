/* join LEFT RIGHT: a line for each pair of rows that agree in a field: that field, the left row's
 * others, and the right row's. A key's values arrive in input order, so its left rows come first.
 */
#include <millrace.h>

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { LEFT, RIGHT };
enum { INNER_JOIN, LEFT_JOIN, FULL_JOIN, ANTI_JOIN };
enum { BLOCK_SIZE = 128 << 10 };

typedef struct {
    char *data;
    size_t size, capacity;
} buffer;

/* One side's rows of one key. Each is stored after its size, and so is each full block of them,
 * which goes to a file. */
typedef struct {
    size_t count;
    buffer block, loaded;
    int file;
    off_t file_size;
} row_list;

typedef struct {
    row_list *list;
    off_t offset; /* Of the next block. Beyond the file's end once the last has been reached. */
    mr_bytes rest;
} cursor;

typedef struct {
    int how;
    const char *fields[2];
    buffer blanks[2], line;
    row_list rows[2];
} joiner;

static inline int reserve(mr_task *task, buffer *to, size_t size) {
    if (size < to->capacity) return 0;
    char *data = realloc(to->data, size + size / 2 + 1);
    if (!data) return mr_fail(task, "out of memory");
    *to = (buffer){data, to->size, size + size / 2 + 1};
    return 0;
}

static inline int append(mr_task *task, buffer *to, mr_bytes first, mr_bytes second) {
    if (reserve(task, to, to->size + first.size + second.size)) return 1;
    if (first.size > 0) memcpy(to->data + to->size, first.data, first.size);
    if (second.size > 0) memcpy(to->data + to->size + first.size, second.data, second.size);
    to->size += first.size + second.size;
    return 0;
}

static mr_bytes bytes_of(const buffer *text) {
    return (mr_bytes){text->data, text->size};
}

/* Writes or reads `size` bytes of the list's file, and moves *offset past them. */
static int transfer(mr_task *task, row_list *list, bool writes, void *data, size_t size,
                    off_t *offset) {
    for (char *at = data, *end = at + size; at < end;) {
        ssize_t done = writes ? pwrite(list->file, at, (size_t)(end - at), *offset)
                              : pread(list->file, at, (size_t)(end - at), *offset);
        if (done <= 0)
            return mr_fail(task, "cannot keep rows in scratch space: %s", strerror(errno));
        at += done;
        *offset += done;
    }
    return 0;
}

static int add_row(mr_task *task, row_list *list, mr_bytes row) {
    buffer *block = &list->block;
    list->count++;
    if (block->size >= BLOCK_SIZE) {
        if ((list->file < 0 && mr_temporary_file(task, &list->file)) ||
            transfer(task, list, true, &block->size, sizeof block->size, &list->file_size) ||
            transfer(task, list, true, block->data, block->size, &list->file_size))
            return 1;
        block->size = 0;
    }
    return append(task, block, (mr_bytes){(const char *)&row.size, sizeof row.size}, row);
}

static bool next_block(mr_task *task, cursor *at) {
    row_list *list = at->list;
    buffer *loaded = &list->loaded;
    if (at->offset >= list->file_size) {
        if (at->offset++ == list->file_size) at->rest = bytes_of(&list->block);
    } else if (!transfer(task, list, false, &loaded->size, sizeof loaded->size, &at->offset) &&
               !reserve(task, loaded, loaded->size) &&
               !transfer(task, list, false, loaded->data, loaded->size, &at->offset)) {
        at->rest = bytes_of(loaded);
    }
    return at->rest.size > 0;
}

static bool next_row(mr_task *task, cursor *at, mr_bytes *row) {
    if (at->rest.size == 0 && !next_block(task, at)) return false;
    memcpy(&row->size, at->rest.data, sizeof row->size);
    row->data = at->rest.data + sizeof row->size;
    at->rest = (mr_bytes){row->data + row->size, at->rest.size - sizeof row->size - row->size};
    return true;
}

static int emit_row(mr_task *task, mr_bytes key, mr_bytes left, mr_bytes right) {
    buffer *line = &((joiner *)task->state)->line;
    line->size = 0;
    return append(task, line, key, left) || append(task, line, right, MR_NO_VALUE) ||
           mr_emit(task, bytes_of(line), MR_NO_VALUE);
}

/* A value is a byte for the side, and then what is to be printed of the row. */
static int map(mr_task *task, mr_bytes record) {
    joiner *join = task->state;
    const char side = (char)mr_input_number(task);
    mr_row row;
    if (record.size == 0) return 0;
    if (mr_cut_row(task, record, join->fields[side == RIGHT], &row)) return 1;
    mr_bytes kept = join->how != ANTI_JOIN ? row.others : side == LEFT ? record : MR_NO_VALUE;
    join->line.size = 0;
    return append(task, &join->line, (mr_bytes){&side, 1}, kept) ||
           mr_emit(task, row.key, bytes_of(&join->line));
}

/* Copies the values to a list for as long as they are of its side. Leaves *value at the next. */
static int gather(mr_task *task, mr_values *values, mr_bytes *value, char side, row_list *list) {
    list->block.size = list->count = 0;
    list->file_size = 0;
    while (value->data && *value->data == side) {
        if (add_row(task, list, (mr_bytes){value->data + 1, value->size - 1})) return 1;
        if (!mr_values_next(values, value)) *value = MR_NO_VALUE;
    }
    return 0;
}

static int reduce(mr_task *task, mr_bytes key, mr_values *values) {
    joiner *join = task->state;
    row_list *lefts = &join->rows[LEFT], *rights = &join->rows[RIGHT];
    mr_bytes value, left = bytes_of(&join->blanks[LEFT]), right = bytes_of(&join->blanks[RIGHT]);
    if (!mr_values_next(values, &value) || gather(task, values, &value, LEFT, lefts)) return 1;
    cursor each_left = {lefts};
    if (!value.data) { /* There is no right row. */
        while (join->how != INNER_JOIN && next_row(task, &each_left, &left))
            if (join->how == ANTI_JOIN ? mr_emit(task, left, MR_NO_VALUE)
                                       : emit_row(task, key, left, right))
                return 1;
        return 0;
    }
    if (join->how == ANTI_JOIN || (lefts->count == 0 && join->how != FULL_JOIN)) return 0;
    if (lefts->count <= 1) { /* The right rows are needed only once, so they can stream. */
        next_row(task, &each_left, &left);
        do {
            if (emit_row(task, key, left, (mr_bytes){value.data + 1, value.size - 1})) return 1;
        } while (mr_values_next(values, &value));
        return 0;
    }
    if (gather(task, values, &value, RIGHT, rights)) return 1;
    while (next_row(task, &each_left, &left))
        for (cursor each_right = {rights}; next_row(task, &each_right, &right);)
            if (emit_row(task, key, left, right)) return 1;
    return 0;
}

/* Learns what stands in for a missing row of each side, and starts the first part with the titles.
 */
static int read_headers(mr_task *task, joiner *join) {
    bool has_titles = false;
    for (uint32_t side = LEFT; side <= RIGHT; side++) {
        mr_row row;
        if (mr_cut_header(task, side, join->fields[side], &row) ||
            append(task, &join->blanks[side], row.blanks, MR_NO_VALUE))
            return 1;
        if (!row.key.data || (join->how == ANTI_JOIN && side == RIGHT)) continue;
        append(task, &join->line, has_titles || join->how == ANTI_JOIN ? MR_NO_VALUE : row.key,
               join->how == ANTI_JOIN ? row.whole : row.others);
        has_titles = true;
    }
    bool prints = has_titles && mr_part_number(task) == 0;
    return prints ? mr_emit(task, bytes_of(&join->line), MR_NO_VALUE) : 0;
}

static int setup(mr_task *task) {
    static joiner join; /* Its memory serves every task. */
    task->state = &join;
    join.line.size = 0;
    for (uint32_t side = LEFT; side <= RIGHT; side++) {
        const char *name = side == LEFT ? "left" : "right", *field;
        if (!mr_param(task, name)) name = "key";
        if (side == mr_input_number(task) && mr_field_param(task, name, &field)) return 1;
        join.fields[side] = mr_param(task, name) ? mr_param(task, name) : "1";
        join.blanks[side].size = 0;
        join.rows[side].file = -1;
    }
    return mr_choice_param(task, "how", "inner,left,full|outer,anti", &join.how) ||
           (mr_part_number(task) >= 0 && read_headers(task, &join));
}

static int teardown(mr_task *task) {
    joiner *join = task->state;
    for (int side = LEFT; side <= RIGHT; side++)
        if (join->rows[side].file >= 0) close(join->rows[side].file);
    return 0;
}

MR_APP(.name = "join", .inputs = 2, .params = "how,key,left,right", .setup = setup, .map = map,
       .reduce = reduce, .teardown = teardown);
