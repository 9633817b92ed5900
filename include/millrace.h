/* millrace: the interface for jobs written in C.
 *
 * A job is a few callbacks and one MR_APP(...). `millrace run job.c INPUT...` compiles and runs
 * it; `cc -shared -fPIC job.c -o job.so` builds it by hand, with no library to link.
 *
 * A callback returns 0 to go on. So does every function here that returns int; after one has
 * failed the task has failed, whatever the callback returns. A process runs one task at a time,
 * on one thread, and any task may run more than once.
 *
 * The types come first, and then the functions, under headings. */
#ifndef MILLRACE_H
#define MILLRACE_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Grows whenever mr_app or mr_calls does. millrace loads plugins of its own number or lower. */
#define MR_ABI 5

/* Any bytes, with no terminator. As a value, `data == NULL` means that there is none. */
typedef struct mr_bytes {
    const char *data;
    size_t size;
} mr_bytes;

#define MR_NO_VALUE ((mr_bytes){NULL, 0})

/* One attempt at a map or reduce task. */
typedef struct mr_task {
    const struct mr_calls *calls;
    void *state; /* The app's own: NULL when the task starts. */
} mr_task;

/* The values of one key, in input order. They stream, so they need not fit in memory. */
typedef struct mr_values {
    const struct mr_calls *calls;
} mr_values;

/* What map receives as a record, unless --format is given. The bytes live until map returns. */
typedef enum mr_input {
    MR_INPUT_LINES,    /* A line, less its LF or CRLF, and less a file's byte order mark. */
    MR_INPUT_CHUNKS,   /* Many whole lines, unaltered. A file's last line may lack its LF. */
    MR_INPUT_FILES,    /* A whole file, unaltered. */
    MR_INPUT_RAW_LINES /* A line, less only its LF. */
} mr_input;

/* Reduces each key's values to one exact decimal number, far faster than a combiner can. */
typedef enum mr_fold {
    MR_FOLD_NONE,
    MR_FOLD_SUM,
    MR_FOLD_COUNT, /* Counts the values, whatever they are. */
    MR_FOLD_MIN,
    MR_FOLD_MAX
} mr_fold;

/* Bits of mr_app.flags. */
enum {
    MR_MAP_ONLY = 1,          /* What map emits is the result, in input order. */
    MR_SORTED = 2,            /* Implies --sorted: the parts, joined in order, are sorted by key. */
    MR_IGNORES_REPEATS = 4,   /* Reduce does not need a value that equals the one before it. */
    MR_KEEPS_FORMAT = 8,      /* It outputs input records, which end as --format says, not in LF. */
    MR_ONE_PARTITION = 16,    /* One reduce task sees every key, whatever -r says. */
    MR_USES_POSITION = 32,    /* Map calls mr_position. */
    MR_FIRST_VALUE_ONLY = 64, /* Reduce reads only each key's first value. */
    MR_AGGREGATES = 128,      /* Map calls mr_aggregate_rows, and reduce mr_aggregate_values. */
    MR_READS_TABLES = 256,    /* Without --format, a suffix such as .csv or .jsonl chooses one. */
    MR_FIELDS_ONLY = 512      /* map_rows reads only its columns, so a record may lack the rest. */
};

/* How mr_order_key and mr_order_row read a field. Add MR_REVERSED for the opposite order. */
enum {
    MR_AS_TEXT = 0,
    MR_AS_NUMBER = 1, /* As `sort -n` does: the decimal number that it starts with, or else 0. */
    MR_AS_FLOAT = 2,  /* Just a number, which may have an exponent; anything else fails the task. */
    MR_REVERSED = 4
};

/* A record as a row of a table, with one field moved to the front. */
typedef struct mr_row {
    mr_bytes whole;  /* As it was. */
    mr_bytes key;    /* That field, in quotes only if it is CSV that needs them. */
    mr_bytes others; /* Each other field as written, after a separator. In JSON, the record. */
    mr_bytes blanks; /* The same, were they all empty. */
} mr_row;

/* What a cell holds. The kinds from MR_CELL_EMPTY on are missing values. */
typedef enum mr_cell_kind {
    MR_CELL_TEXT,   /* A table's cell less its quotes, or a JSON string, decoded. */
    MR_CELL_NUMBER, /* A number in JSON, as it is written, or one that an app has computed. */
    MR_CELL_JSON,   /* true, false, an array or an object, as it is written. */
    MR_CELL_EMPTY,  /* Text that is empty, or that --null names. */
    MR_CELL_NULL,   /* JSON's null, whose text is empty, or NaN, whose text is that. */
    MR_CELL_ABSENT  /* The record has no such field. The text is empty. */
} mr_cell_kind;

/* One field of one record. */
typedef struct mr_cell {
    mr_bytes text;
    mr_cell_kind kind;
} mr_cell;

/* What one of the step's inputs holds, going by its first file. It lives as long as the task. */
typedef struct mr_table {
    bool is_json;
    const mr_bytes *titles; /* NULL if it has none. For JSON, the names in its first objects. */
    size_t width;           /* How many titles it has, or else how many cells its first row has. */
    bool has_quotes;        /* It is CSV, so equal rows may differ in their bytes. */
    char plain_separator; /* If its rows are lines, and just their cells with this between; or 0. */
    const uint32_t *number_columns; /* The places, from 0, of those that a step computed. */
    size_t number_column_count;
    bool is_viewed; /* It has the fields of JSON, but records of another kind, as WARC has. */
} mr_table;

/* This many bytes may be read after any text in an mr_column, though they mean nothing. */
#define MR_CELL_PADDING 32

/* One field, or one key, of each record in a batch. */
typedef struct mr_column {
    const mr_bytes *texts;
    const uint8_t *kinds; /* Each is an mr_cell_kind. */
} mr_column;

/* The most records in a batch. */
#define MR_MAX_ROWS 512

/* A batch of records, in input order and from one file. It lives until map_rows returns. */
typedef struct mr_rows {
    size_t count;
    const mr_bytes *records;  /* Each as map would get it. */
    const mr_column *columns; /* By the numbers that mr_use_field and mr_use_key gave. */
} mr_rows;

/* How mr_use_field and mr_use_key treat records. A blank line is never a bad record. */
enum {
    MR_REQUIRED = 1,         /* A record that lacks the field is a bad record. */
    MR_REQUIRED_IN_ROWS = 2, /* So is a table's row that lacks it, but JSON may. */
    MR_SKIP_BLANK_LINES = 4, /* Lines of nothing but spaces and tabs are left out of batches. */
    MR_TYPED_KEY = 8         /* The key keeps JSON's types, so 1 and "1" are different keys. */
};

/* The fields that a KEY such as "shop,day" names. It lives as long as the task. */
typedef struct mr_key {
    size_t count;
    const char *const *names;
    const size_t *columns; /* Of each field. */
    size_t column; /* Of the keys that mr_make_key would make. Their kind is the fields' highest. */
} mr_key;

/* A statistic of an app's own. Each key has a state of `size` bytes, which starts as zeros and is
 * aligned for an int64_t. It crosses the shuffle as it is, so it holds no pointers. The result must
 * not depend on how the rows were divided among states. */
typedef struct mr_aggregate {
    size_t size;
    /* Adds each cell, missing or not, to the state in the same place. States may repeat. */
    int (*add)(mr_task *task, void *const *states, mr_column cells, size_t count);
    /* Takes in a state whose rows came later in the input. `state` may still be zeros. */
    int (*merge)(mr_task *task, void *state, const void *later);
    /* Sets *result, which is null at first. Its text must live until the next callback. */
    int (*finish)(mr_task *task, void *state, mr_cell *result);
} mr_aggregate;

/* For the statistic "count": the rows, whatever they hold. */
#define MR_NO_COLUMN SIZE_MAX

/* The room that mr_format_number needs. */
#define MR_NUMBER_SIZE 32

/* How things stand with a side input. */
typedef enum mr_side_state {
    MR_SIDE_NONE,    /* No key will be found. */
    MR_SIDE_FILLING, /* Map is given the side input, and what it emits goes into the table. */
    MR_SIDE_READY,   /* Map is given another input, and can look up keys. */
    MR_SIDE_LARGE    /* It is better shuffled, which configure may arrange. Otherwise as NONE. */
} mr_side_state;

/* The most values that an mr_partners holds. */
#define MR_MAX_PARTNERS 16

/* The values that the other of two inputs has for a key, in input order. */
typedef struct mr_partners {
    const mr_bytes *values;
    size_t count;
    bool has_more; /* It has too many, or too large ones, and some or all are left out. */
} mr_partners;

typedef struct mr_app {
    uint32_t size, abi; /* Set by MR_APP. */
    const char *name;
    mr_input input;
    mr_fold fold; /* If there is a reduce too, it gets the folded number as its only value. */
    uint32_t flags;
    const char *params; /* The names that -p may set, as "a,b,c". NULL allows any. */

    /* Called for each record. An app needs this or map_rows, and no other callback. */
    int (*map)(mr_task *task, mr_bytes record);
    /* Called once for each key, in byte order. Without it, every value is output as it is. */
    int (*reduce)(mr_task *task, mr_bytes key, mr_values *values);
    /* Shrinks adjacent values before the shuffle. It runs zero or more times, may emit only
     * `key`, and must not change what reduce makes of the values. */
    int (*combine)(mr_task *task, mr_bytes key, mr_values *values);
    /* Returns the key's partition, below `partitions`. The default is a hash of the key. */
    uint32_t (*partition)(mr_task *task, mr_bytes key, uint32_t partitions);
    /* Called before and after each task, and before the job: so that setup can refuse its
     * parameters, and around the sample that --sorted maps. Teardown follows every setup that
     * succeeded, and may emit. */
    int (*setup)(mr_task *task);
    int (*teardown)(mr_task *task);

    /* Adapts this description to the parameters. It runs when a process loads the app, and must
     * decide alike every time. */
    int (*configure)(mr_task *task, struct mr_app *app);
    /* A further stage, defined with MR_STAGE, whose input is the lines that this one outputs. It
     * has the same parameters. */
    const struct mr_app *then;
    /* If not 0, the job takes just so many INPUT arguments, which mr_input_number tells apart. */
    uint32_t inputs;
    /* Secondary sort, for keys that are fields with tabs between. Keys that agree in their first
     * `group_fields` go to one call of reduce, whose key is those fields. Its values come in the
     * order of their whole keys, or of the fields that `sort_by` lists, as in "2n,3r". */
    uint32_t group_fields;
    const char *sort_by;
    /* Named outputs, as "rejects,stats": folders in DIR, which mr_emit_to writes to. */
    const char *outputs;
    /* For a built-in: raised whenever its tasks' output changes, so that --resume redoes them. */
    uint32_t revision;
    /* Takes the place of map, and gets many records at a time, cut into the fields that setup has
     * asked for. After a failure the task may run again with batches of one, to find the record. */
    int (*map_rows)(mr_task *task, const mr_rows *rows);
    /* For a stage between two others: it runs again, on its own output, until a run leaves the
     * counter of this name at 0. */
    const char *until;
    /* If not 0, the number of a side input among the `.inputs`. What map emits for its records goes
     * only into a table, which each slot builds once, and in which map finds keys for the rest. */
    uint32_t side_input;
    /* A bit for each input that may serve so too, if it is much the smallest and fits in memory.
     * Its records still reach reduce, and the result must be the same whether or not it serves. */
    uint32_t optional_sides;
    /* For an app of two `.inputs`: does a hot key's work in the maps. If a sample finds a key in a
     * large share of one input, all that map emits for it there comes here, in batches, in order.
     * What it emits is shuffled in their place, and must not change what reduce outputs. */
    int (*spread)(mr_task *task, mr_bytes key, mr_values *values, const mr_partners *partners);
} mr_app;

#ifndef MR_APP_SYMBOL
#define MR_APP_SYMBOL millrace_app
#endif

/* Describes a later stage: static const mr_app second = MR_STAGE(.map = map_again); */
#define MR_STAGE(...)                                                                              \
    { .size = sizeof(mr_app), .abi = MR_ABI, __VA_ARGS__ }

/* Defines the job: MR_APP(.name = "mine", .map = map, .reduce = reduce); */
#define MR_APP(...)                                                                                \
    __attribute__((visibility("default"))) const mr_app MR_APP_SYMBOL = MR_STAGE(__VA_ARGS__)

/* How a plugin reaches the engine without importing a symbol. It only ever grows at its end.
 * Call the functions below instead. */
struct mr_calls {
    size_t size;
    int (*emit)(mr_task *task, mr_bytes key, mr_bytes value);
    int (*emit_int)(mr_task *task, mr_bytes key, int64_t value);
    bool (*values_next)(mr_values *values, mr_bytes *value);
    int (*fail)(mr_task *task, const char *format, va_list arguments);
    const char *(*input_path)(mr_task *task);
    const char *(*param)(mr_task *task, const char *name);
    int (*count)(mr_task *task, const char *name, int64_t amount);
    size_t (*split_words)(mr_task *task, mr_bytes *text, mr_bytes *words, size_t capacity);
    int (*fields)(mr_task *task, mr_bytes record, const char *const *names, mr_bytes *fields,
                  size_t count);
    mr_bytes (*header)(mr_task *task);
    bool (*maps_chunks)(mr_task *task);
    mr_bytes (*values_key)(mr_values *values);
    uint32_t (*input_number)(mr_task *task);
    int (*part_number)(mr_task *task);
    mr_bytes (*position)(mr_task *task);
    int (*choice_param)(mr_task *task, const char *name, const char *choices, int *choice);
    int (*field_param)(mr_task *task, const char *name, const char **field);
    int (*field)(mr_task *task, mr_bytes record, const char *name, mr_bytes *field);
    int (*cut_row)(mr_task *task, mr_bytes record, const char *name, mr_row *row);
    int (*cut_header)(mr_task *task, uint32_t input, const char *name, mr_row *row);
    int (*order_key)(mr_task *task, const mr_bytes *fields, const int *orders, size_t count,
                     mr_bytes *key);
    int (*temporary_file)(mr_task *task, int *descriptor);
    int (*emit_to)(mr_task *task, const char *output, mr_bytes key, mr_bytes value);
    int (*emit_each)(mr_task *task, const mr_bytes *keys, size_t count, mr_bytes value);
    mr_table (*input_table)(mr_task *task, uint32_t input);
    int (*set_titles)(mr_task *task, const mr_bytes *titles, size_t count);
    int (*declare_numbers)(mr_task *task, size_t place);
    int (*emit_cells)(mr_task *task, const mr_cell *cells, size_t count);
    int (*use_field)(mr_task *task, const char *name, int flags, size_t *column);
    int (*use_key)(mr_task *task, const char *text, int flags, mr_key *key);
    int (*key_names)(mr_task *task, const char *text, const char *const **names, size_t *count);
    mr_bytes (*column_title)(mr_task *task, size_t column);
    int (*cells)(mr_task *task, mr_bytes record, const mr_cell **cells, const mr_bytes **titles,
                 size_t *count);
    mr_bytes (*make_key)(mr_task *task, const mr_cell *cells, size_t count, int flags);
    size_t (*key_cells)(mr_task *task, mr_bytes key, const mr_cell **cells);
    int (*emit_rows)(mr_task *task, const mr_bytes *keys, const mr_bytes *values, size_t count);
    void (*blame_row)(mr_task *task, size_t row);
    mr_bytes (*row_position)(mr_task *task, size_t row);
    int (*read_number)(mr_task *task, mr_cell cell, double *number);
    mr_bytes (*format_number)(mr_task *task, double number, char *room);
    int (*use_statistic)(mr_task *task, const char *name, size_t column, const char *place);
    int (*use_aggregate)(mr_task *task, const mr_aggregate *aggregate, size_t column);
    int (*aggregate_rows)(mr_task *task, const mr_bytes *keys, const mr_column *columns,
                          size_t count);
    int (*aggregate_values)(mr_task *task, mr_values *values, const mr_cell **results);
    int (*order_row)(mr_task *task, size_t row, const mr_cell *cells, const int *orders,
                     size_t count, mr_bytes *key);
    size_t (*find_column)(mr_task *task, uint32_t input, const char *name);
    mr_bytes (*reference)(mr_task *task, mr_bytes record);
    int (*dereference)(mr_task *task, mr_bytes reference, mr_bytes *record);
    mr_side_state (*side_state)(mr_task *task);
    mr_values *(*look_up)(mr_task *task, mr_bytes key);
    int (*find_keys)(mr_task *task, const mr_bytes *keys, size_t count, bool *found);
    int (*declare_copy)(mr_task *task, size_t place, uint32_t input, mr_bytes field);
    int (*format_cells)(mr_task *task, const mr_cell *cells, size_t count, mr_bytes *row);
};

/* ---- Emitting and reducing ---- */

/* The bytes of a C string; no value for NULL. */
static inline mr_bytes mr_str(const char *text) {
    mr_bytes bytes = {text, text ? strlen(text) : 0};
    return bytes;
}

/* Outputs a record, copying its bytes. Key and value together may hold up to 1 GiB. */
static inline int mr_emit(mr_task *task, mr_bytes key, mr_bytes value) {
    return task->calls->emit(task, key, value);
}

/* As mr_emit, with the number's decimal digits as the value. Folds take it without parsing. */
static inline int mr_emit_int(mr_task *task, mr_bytes key, int64_t value) {
    return task->calls->emit_int(task, key, value);
}

/* As mr_emit for each of `count` keys, all with the same value. It is faster under a fold. */
static inline int mr_emit_each(mr_task *task, const mr_bytes *keys, size_t count, mr_bytes value) {
    return task->calls->emit_each(task, keys, count, value);
}

/* Writes a line to one of the app's `.outputs`, with no shuffle. Not for combine or partition. */
static inline int mr_emit_to(mr_task *task, const char *output, mr_bytes key, mr_bytes value) {
    return task->calls->emit_to(task, output, key, value);
}

/* Gets the next value, which lives until the next call. Returns false at the end. */
static inline bool mr_values_next(mr_values *values, mr_bytes *value) {
    return values->calls->values_next(values, value);
}

/* Under a secondary sort, the whole key of the value that was got last. It lives as long. */
static inline mr_bytes mr_values_key(mr_values *values) {
    return values->calls->values_key(values);
}

/* ---- The task: its parameters, its failure and its resources ---- */

/* The VALUE of `-p NAME=VALUE`, or NULL. It lives as long as the task. */
static inline const char *mr_param(mr_task *task, const char *name) {
    return task->calls->param(task, name);
}

/* Reads a parameter that must be one of `choices`, written as "a,b|other b,c". Sets *choice to its
 * place among them, or to 0 if it is not given. */
static inline int mr_choice_param(mr_task *task, const char *name, const char *choices,
                                  int *choice) {
    return task->calls->choice_param(task, name, choices, choice);
}

/* Reads a parameter that names a field, or sets *field to NULL. If setup does so, a field that
 * the input lacks is refused before the job starts. */
static inline int mr_field_param(mr_task *task, const char *name, const char **field) {
    return task->calls->field_param(task, name, field);
}

/* Fails the task with a message, to which millrace adds the file and line, or the key. */
__attribute__((format(printf, 2, 3))) static inline int mr_fail(mr_task *task, const char *format,
                                                                ...) {
    va_list arguments;
    va_start(arguments, format);
    int result = task->calls->fail(task, format, arguments);
    va_end(arguments);
    return result;
}

/* Adds to a counter in the job's summary. Only the accepted attempt of each task counts. */
static inline int mr_count(mr_task *task, const char *name, int64_t amount) {
    return task->calls->count(task, name, amount);
}

/* The number of the part that this task writes, from 0; or -1 if it writes none. */
static inline int mr_part_number(mr_task *task) {
    return task->calls->part_number(task);
}

/* Opens a file in the job's scratch space, for reading and writing. The caller closes it. It has no
 * name, so nothing is left of it however the task ends. */
static inline int mr_temporary_file(mr_task *task, int *descriptor) {
    return task->calls->temporary_file(task, descriptor);
}

/* ---- The input, and where a record stands in it ---- */

/* The path of the file that map is reading, as the user gave it, or "step:N"; "" outside map. */
static inline const char *mr_input_path(mr_task *task) {
    return task->calls->input_path(task);
}

/* For an app with `.inputs`: which one a map task reads, from 0. Its setup may ask too. */
static inline uint32_t mr_input_number(mr_task *task) {
    return task->calls->input_number(task);
}

/* Describes an input, in any callback. All of its rows reach an app that has `.inputs` or
 * MR_KEEPS_FORMAT in that format and order. It is zeroed until the job's inputs are known. */
static inline mr_table mr_input_table(mr_task *task, uint32_t input) {
    return task->calls->input_table(task, input);
}

/* The place of a FIELD among the columns that mr_input_table gives, from 0; else SIZE_MAX. */
static inline size_t mr_find_column(mr_task *task, uint32_t input, const char *name) {
    return task->calls->find_column(task, input, name);
}

/* Under --header, the header row of the file that map is reading; else no value. */
static inline mr_bytes mr_header(mr_task *task) {
    return task->calls->header(task);
}

/* For an app of MR_INPUT_CHUNKS: false if --format makes map get one record at a time instead. */
static inline bool mr_maps_chunks(mr_task *task) {
    return task->calls->maps_chunks(task);
}

/* For an app of MR_USES_POSITION: a few printable bytes that sort as the records stand in the
 * input, whatever the splits. They live until map returns. */
static inline mr_bytes mr_position(mr_task *task) {
    return task->calls->position(task);
}

/* Gives a few bytes that can cross the shuffle in place of a record that is being mapped, or no
 * value if its file cannot be read again just there. They live until the next call. */
static inline mr_bytes mr_reference(mr_task *task, mr_bytes record) {
    return task->calls->reference(task, record);
}

/* Reads a record by its reference, in any callback or later stage, and fastest in input order. It
 * lives until the next call. */
static inline int mr_dereference(mr_task *task, mr_bytes reference, mr_bytes *record) {
    return task->calls->dereference(task, reference, record);
}

/* ---- A side input ---- */

/* In any callback. It stays the same from setup to teardown. */
static inline mr_side_state mr_side(mr_task *task) {
    return task->calls->side_state(task);
}

/* The values that were emitted with this key for the side input, in input order; there may be none.
 * They can be read until the next call of this or of mr_find_keys. */
static inline mr_values *mr_look_up(mr_task *task, mr_bytes key) {
    return task->calls->look_up(task, key);
}

/* Says of each key whether the side input has it, several times faster than one by one. */
static inline int mr_find_keys(mr_task *task, const mr_bytes *keys, size_t count, bool *found) {
    return task->calls->find_keys(task, keys, count, found);
}

/* ---- One record at a time: its words, fields and cells ---- */

/* Takes up to `capacity` words off the front of `text`, and returns how many: 0 at its end.
 * A word is a Unicode letter, and the letters and combining marks that follow it. Text that is not
 * UTF-8 fails the task. */
static inline size_t mr_split_words(mr_task *task, mr_bytes *text, mr_bytes *words,
                                    size_t capacity) {
    return task->calls->split_words(task, text, words, capacity);
}

/* Finds `count` fields, up to 64, of the record that map was given, as --format, --separator and
 * --header describe it; by default they are separated by tabs. Each name is a column's, a number
 * from 1, or a path into JSON such as .a.b[0]. With NULL names the record must be just those
 * fields, in order, though outside CSV the last may hold separators. The fields live until the next
 * call of this, mr_field, mr_cut_row or mr_cut_header, or until map returns. */
static inline int mr_fields(mr_task *task, mr_bytes record, const char *const *names,
                            mr_bytes *fields, size_t count) {
    return task->calls->fields(task, record, names, fields, count);
}

/* Finds one field, which is empty if the record lacks it. A NULL name is the whole record. */
static inline int mr_field(mr_task *task, mr_bytes record, const char *name, mr_bytes *field) {
    *field = record;
    return name ? task->calls->field(task, record, name, field) : 0;
}

/* Cuts a record around a field that it must have. */
static inline int mr_cut_row(mr_task *task, mr_bytes record, const char *name, mr_row *row) {
    return task->calls->cut_row(task, record, name, row);
}

/* For an app with `.inputs`, in any callback: cuts the header of an input likewise. Without
 * --header the row has only `blanks`, which are those of the input's first record. */
static inline int mr_cut_header(mr_task *task, uint32_t input, const char *name, mr_row *row) {
    return task->calls->cut_header(task, input, name, row);
}

/* Cuts a record into all of its cells, or a JSON object into its members. *titles has as many, or
 * is NULL if they have no names. They live until the next call. */
static inline int mr_cells(mr_task *task, mr_bytes record, const mr_cell **cells,
                           const mr_bytes **titles, size_t *count) {
    return task->calls->cells(task, record, cells, titles, count);
}

/* ---- Batches of rows, for map_rows ---- */

/* In setup: asks for a FIELD in every batch, and sets *column to its place in mr_rows.columns. A
 * FIELD is a title, a number from 1, or a path into JSON such as .a.b[0]; `text` and `.text` are
 * the same. One that the input lacks is refused before the job starts. `flags` is 0, MR_REQUIRED,
 * etc. */
static inline int mr_use_field(mr_task *task, const char *name, int flags, size_t *column) {
    return task->calls->use_field(task, name, flags, column);
}

/* In setup: asks for the fields of a KEY, and for a column of keys made from them. */
static inline int mr_use_key(mr_task *task, const char *text, int flags, mr_key *key) {
    return task->calls->use_key(task, text, flags, key);
}

/* Splits a KEY at its commas, unless a title of the input matches the whole text. The names live as
 * long as the task. */
static inline int mr_key_names(mr_task *task, const char *text, const char *const **names,
                               size_t *count) {
    return task->calls->key_names(task, text, names, count);
}

/* A used field's title in mr_input_table, or else its name less a leading dot. It lives as long as
 * the task. */
static inline mr_bytes mr_column_title(mr_task *task, size_t column) {
    return task->calls->column_title(task, column);
}

/* One cell of a batch. */
static inline mr_cell mr_cell_at(const mr_rows *rows, size_t column, size_t row) {
    mr_cell cell = {rows->columns[column].texts[row],
                    (mr_cell_kind)rows->columns[column].kinds[row]};
    return cell;
}

/* In map_rows: as mr_emit for each of the batch's first `count` rows. NULL `values` means none. */
static inline int mr_emit_rows(mr_task *task, const mr_bytes *keys, const mr_bytes *values,
                               size_t count) {
    return task->calls->emit_rows(task, keys, values, count);
}

/* In map_rows: as mr_fail, for one row of the batch. */
__attribute__((format(printf, 3, 4))) static inline int mr_fail_row(mr_task *task, size_t row,
                                                                    const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    task->calls->blame_row(task, row);
    int result = task->calls->fail(task, format, arguments);
    va_end(arguments);
    return result;
}

/* In map_rows: as mr_position, for one row of the batch. It lives until the next call. */
static inline mr_bytes mr_row_position(mr_task *task, size_t row) {
    return task->calls->row_position(task, row);
}

/* ---- Keys, and their order ---- */

/* Makes one key of some cells, which lives until the next call. Keys sort cell by cell, and hold no
 * tab or newline. Null and absent cells are equal, and differ from empty text. The key of one plain
 * text is that text. `flags` is 0 or MR_TYPED_KEY. */
static inline mr_bytes mr_make_key(mr_task *task, const mr_cell *cells, size_t count, int flags) {
    return task->calls->make_key(task, cells, count, flags);
}

/* Takes such a key apart again, and returns how many cells it has. They live as long as the key,
 * and until the next call. */
static inline size_t mr_key_cells(mr_task *task, mr_bytes key, const mr_cell **cells) {
    return task->calls->key_cells(task, key, cells);
}

/* Makes a key whose bytes sort as the fields do, each in its order: MR_AS_NUMBER | MR_REVERSED,
 * say. Numbers of any length compare exactly. The key lives until the next call. */
static inline int mr_order_key(mr_task *task, const mr_bytes *fields, const int *orders,
                               size_t count, mr_bytes *key) {
    return task->calls->order_key(task, fields, orders, count, key);
}

/* As mr_order_key for some cells of a batch's row, with a shorter key. A number may have a sign and
 * an exponent, and follows --decimal. A missing one sorts last, reversed or not. A failure is that
 * row's; outside map_rows, `row` is 0. */
static inline int mr_order_row(mr_task *task, size_t row, const mr_cell *cells, const int *orders,
                               size_t count, mr_bytes *key) {
    return task->calls->order_row(task, row, cells, orders, count, key);
}

/* ---- Numbers ---- */

/* Whether a cell that should hold a number is missing, or has only spaces. */
static inline bool mr_cell_is_missing_number(mr_cell cell) {
    if (cell.kind >= MR_CELL_EMPTY) return true;
    for (size_t i = 0; i < cell.text.size; i++)
        if (cell.text.data[i] != ' ' && cell.text.data[i] != '\r') return false;
    return cell.text.data != NULL;
}

/* Reads a cell as the built-ins do: with a sign, an exponent and --decimal. A missing one gives
 * NaN, and anything else that is no number fails the task. */
static inline int mr_read_number(mr_task *task, mr_cell cell, double *number) {
    return task->calls->read_number(task, cell, number);
}

/* Writes the fewest digits that give this double, as 5 or 2.25, in MR_NUMBER_SIZE bytes of room. */
static inline mr_bytes mr_format_number(mr_task *task, double number, char *room) {
    return task->calls->format_number(task, number, room);
}

/* ---- Statistics for each key ---- */

/* In the setup of an app of MR_AGGREGATES: asks for an exact statistic of a column, for each key.
 * `name` is count, sum, mean, min, max, stddev, distinct, median, first, last, or a percentile such
 * as p99. The message for any other starts with `place`, unless that is NULL. */
static inline int mr_use_statistic(mr_task *task, const char *name, size_t column,
                                   const char *place) {
    return task->calls->use_statistic(task, name, column, place);
}

/* Likewise for a statistic of the app's own, which must outlive the task. */
static inline int mr_use_aggregate(mr_task *task, const mr_aggregate *aggregate, size_t column) {
    return task->calls->use_aggregate(task, aggregate, column);
}

/* In map_rows: adds each row to the statistics of its key, in place of emitting it. An app with a
 * .fold folds columns[0] instead. Keys and texts need MR_CELL_PADDING, as those of mr_rows have. */
static inline int mr_aggregate_rows(mr_task *task, const mr_bytes *keys, const mr_column *columns,
                                    size_t count) {
    return task->calls->aggregate_rows(task, keys, columns, count);
}

/* In reduce: reads all the values, and gives the key's statistics in the order in which setup asked
 * for them. They live until the next call. NULL `values` gives those of no rows. */
static inline int mr_aggregate_values(mr_task *task, mr_values *values, const mr_cell **results) {
    return task->calls->aggregate_values(task, values, results);
}

/* ---- Writing a table ---- */

/* In setup: says that the app outputs rows with these titles, which it copies, or with none if
 * `titles` is NULL. The rows have the first input's format. The call in the setup that precedes the
 * job decides the titles. A later call, outside setup, names the members of the JSON objects that
 * follow it. */
static inline int mr_set_titles(mr_task *task, const mr_bytes *titles, size_t count) {
    return task->calls->set_titles(task, titles, count);
}

/* In setup: says that the output's column at `place`, from 0, holds computed numbers. They then
 * stay numbers if a later step's rows become JSON. */
static inline int mr_declare_numbers(mr_task *task, size_t place) {
    return task->calls->declare_numbers(task, place);
}

/* In setup: says that the output's column at `place` repeats a field of an input, given by its
 * title or as a FIELD. If that came from Parquet, it then keeps its type. */
static inline int mr_declare_copy(mr_task *task, size_t place, uint32_t input, mr_bytes field) {
    return task->calls->declare_copy(task, place, input, field);
}

/* Whether an earlier step declared that of a table's column. */
static inline bool mr_holds_numbers(const mr_table *table, size_t place) {
    for (size_t i = 0; i < table->number_column_count; i++)
        if (table->number_columns[i] == place) return true;
    return false;
}

/* Outputs a row: of CSV or TSV, or as a JSON object, which leaves out absent cells. */
static inline int mr_emit_cells(mr_task *task, const mr_cell *cells, size_t count) {
    return task->calls->emit_cells(task, cells, count);
}

/* Gives the row that mr_emit_cells would output, so that another task of the stage can pass it to
 * mr_emit; or no value if the result must be made from the cells. It lives until the next call. */
static inline int mr_format_cells(mr_task *task, const mr_cell *cells, size_t count,
                                  mr_bytes *row) {
    return task->calls->format_cells(task, cells, count, row);
}

#endif
