/* The interface of a record format: how a file is divided into splits, how a split is read as
 * chunks of whole records, and what a writer puts after a record.
 *
 * An mr_format_spec holds the user's options, and mr_format_of gives the implementation that
 * they choose. Code outside this folder asks about its properties, never which one it is. */
#pragma once

#include "base/memory.h"
#include "base/suffix.h"
#include "format/line_counter.h"
#include "job/record.h"

typedef struct mr_reader mr_reader;

/* Where a file can be cut into splits. */
typedef enum {
    MR_DIVIDE_ANYWHERE,    /* A reader can work out where a range's first record starts. */
    MR_DIVIDE_BY_LANDMARK, /* Anywhere too: a reader searches for the bytes that end a record. */
    MR_DIVIDE_BY_BLOCKS,   /* Anywhere too, but a range gets whole blocks, which may be large. */
    MR_DIVIDE_BY_SCAN,     /* Only at records, which a scan from the file's start must find. */
    MR_DIVIDE_NEVER,       /* The file is one record. */
} mr_division;

/* The sizes of records that their text alone cannot tell apart. */
typedef struct {
    mr_bytes table; /* For each record, a varint key size and a varint value tag. */
    uint32_t count, separator_size, ending_size;
} mr_record_sizes;

enum { MR_MAX_SUFFIXES = 3 };

/* This many bytes after a chunk may be read, though they mean nothing. */
enum { MR_CHUNK_PADDING = 32 };

/* One field of some rows, already cut. Cell i is the padded text from ends[i] to ends[i + 1]. */
typedef struct {
    const char *text;
    const uint32_t *ends;
    const uint8_t *kinds;
    const uint32_t *codes; /* If set, which cell each row has. */
    uint32_t count;        /* Of the cells, if there are codes. */
    bool is_constant;      /* Every row has the first cell. */
    /* If set, there are only these: each row's decimal, or MR_MISSING_SCALE for a null. */
    const int64_t *units;
    const uint8_t *scales;
} mr_cell_column;

/* Rows that are no text in their file, so that a row's offset is its number from 0. */
typedef struct {
    uint64_t first, count;
    uint64_t weight; /* Their share of the file's bytes. */
    /* If set, one for each of the reader's `only_fields`, and the chunk has no bytes. */
    const mr_cell_column *columns;
} mr_numbered_rows;

/* Some whole records with their endings, or one record that mr_chunk_take has taken from those. */
typedef struct {
    mr_bytes bytes;  /* Lent until the reader's next call. `data` is NULL after the last chunk. */
    uint64_t offset; /* In the content. */
    mr_record_sizes sizes; /* Zeroed unless the file is framed. */
    mr_record pair; /* The key and value of one framed record, within `bytes`; else zeroed. */
    const mr_numbered_rows *numbered; /* NULL if offsets count bytes. */
} mr_chunk;

/* Where a record seems to start, in text from the middle of a file. */
typedef struct {
    bool is_found;
    bool is_sure; /* More text would not change it. */
    size_t offset;
} mr_start_guess;

/* How rows of cells are written. It borrows everything. */
typedef struct {
    const mr_format_spec *format;
    const mr_bytes *titles; /* A cell that has none is called by its number. */
    size_t title_count;
} mr_row_style;

/* How records that are not JSON are seen as objects, wherever their fields are wanted. */
typedef struct {
    const char *const *fields; /* The names of the members. No name within has a capital. */
    size_t field_count;
    uint32_t numbers, maps; /* A bit for each field that is a number; an object of any names. */
    uint32_t bytes;         /* Likewise, for each that is no text. */
    bool is_for_user_code;  /* Commands and C jobs get the objects, and not the records. */
    /* Appends the object, with the fields that have their bits in `wanted`. A record that does not
     * give those is MR_APP_FAILED. */
    mr_status (*write)(mr_bytes record, uint32_t wanted, mr_buffer *out, mr_error *err);
} mr_json_view;

typedef struct {
    const char *name;     /* As --format spells it. NULL if it cannot be asked for. */
    const char *argument; /* What help calls the text that follows the name and a colon, if any. */
    mr_suffix suffixes[MR_MAX_SUFFIXES]; /* A file whose name ends so is of this format. */
    uint32_t revision; /* Raised when its records change. --resume compares that of --format. */

    bool is_text;          /* A byte order mark at a file's start is no part of a record. */
    bool is_per_file;      /* Each file is one record. */
    bool is_lines;         /* Each line is one record. */
    bool is_made_of_lines; /* A record is a set number of lines. */
    bool ends_at_lf;       /* Every LF ends a record. */
    bool ends_anywhere;    /* A record need not be followed by its `ending`. */
    bool holds_json;       /* Each record is one JSON value, or its `view` is. */
    bool can_be_marked;    /* mr_mark_rows finds its records, unless sizes say otherwise. */
    bool has_rows;         /* --header and --skip-rows make sense. */
    bool often_has_header; /* A first record that fails may well be a header. */
    bool has_fixed_size;   /* Every record has the spec's `size` in bytes. */
    bool drops_cr;         /* The CR of a CRLF is no part of a record. */
    bool allows_chunks;    /* An app that asks for chunks gets them, and not single records. */
    bool allows_pieces;    /* A record is a file's content, which a command may get in pieces. */
    bool ignores_content;  /* The file is never read, so it cannot be decoded either. */
    bool is_numbered_by_record; /* Messages count its records, and not its lines. */
    bool has_schema; /* A file is typed columns and no text, and its reader makes the records. */

    bool compresses_itself; /* --compress applies within its files, which get no further suffix. */

    const mr_json_view *view; /* NULL if a record's fields are cut from its own text. */

    /* Reads the argument after the name's colon into `format`. It may alter and borrow the text. */
    mr_status (*parse)(char *argument, mr_format_spec *format, mr_error *err);

    /* Fails if this machine lacks something that reading takes. It may be lacking. */
    mr_status (*check)(mr_error *err);

    /* Estimates what reading the open file takes in a companion, or gives 0. It may be lacking. */
    uint64_t (*memory)(mr_reader *reader);

    /* Says where a file with this much plain content can be cut. */
    mr_division (*division)(const mr_format_spec *format, uint64_t size);
    /* Gives what a writer puts after a record, for it to be read again in this format. */
    mr_bytes (*ending)(const mr_format_spec *format);

    /* Starts on a range of the reader's input. */
    mr_status (*open)(mr_reader *reader, uint64_t offset, uint64_t length, mr_error *err);
    /* Sets *out to the range's next chunk, or leaves it zeroed if there is none. */
    mr_status (*next)(mr_reader *reader, mr_chunk *out, mr_error *err);
    /* Finds the number, from 1, by which a person knows the record at `offset`; 0 if it cannot. */
    uint64_t (*number)(mr_line_counter *counter, const mr_input_file *input,
                       const mr_format_spec *format, uint64_t offset);

    /* Measures the first record with whatever ends it; 0 if it is not all there. With `is_last`,
     * nothing follows the text, which may end a record too. */
    size_t (*extent)(const mr_format_spec *format, mr_bytes text, bool is_last);
    /* Measures the run of whole and well-formed records at the front. A format that has no more to
     * check than `extent` does, and no faster way, lacks this. */
    size_t (*measure)(const mr_format_spec *format, mr_bytes text, bool is_last);
    /* Follows one record through more of its text, from a *state that starts as 0. Returns whether
     * it has ended or proved wrong. A format whose records cannot hold their `ending` lacks this.
     */
    bool (*follow)(const mr_format_spec *format, mr_bytes more, int *state);
    /* Says what is wrong with a first record that could not be measured, and sets *at to its place
     * in the text. Gives NULL if nothing is, or if more text could mend it. It may be lacking. */
    const char *(*fault)(const mr_format_spec *format, mr_bytes text, bool is_last, size_t *at);
    /* Measures a first record that has a fault, by finding the one after it. Gives 0 if that is not
     * certain, and sets *needs_more if more text could make it so. It may be lacking. */
    size_t (*damaged_extent)(mr_bytes text, bool is_last, bool *needs_more);
    /* Guesses where any one record starts in text that begins and ends anywhere. Only a format that
     * needs a scan has this, and it may be lacking. */
    mr_start_guess (*guess_start)(const mr_format_spec *format, mr_bytes text);
    /* Takes the ending off one record. Gives no value for a record that is to be passed over. */
    mr_bytes (*trim)(const mr_format_spec *format, mr_bytes whole);

    /* Tells whether a chunk is just its records, each followed by `ending`. A format whose chunks
     * must always be taken apart lacks this and `count`. */
    bool (*is_verbatim)(mr_bytes chunk);
    /* Counts the records that start in such a chunk. */
    uint64_t (*count)(const mr_format_spec *format, const mr_chunk *chunk);

    /* Appends a row of cells, with no ending. A format without this holds rows as plain text. */
    mr_status (*write_row)(const mr_row_style *style, const mr_cell *cells, size_t count,
                           mr_buffer *out, mr_error *err);
    /* What --output-format puts after a part's number; NULL if it cannot ask for this format. */
    const char *part_suffix;
} mr_format;

/* The implementation that a spec chooses. */
const mr_format *mr_format_of(const mr_format_spec *format);

/* As mr_format_of, but for a framed file that of the text which its records would make. */
const mr_format *mr_text_format_of(const mr_format_spec *format);

/* The job's format, with the app's choice in place of MR__FRAMING__AS_APP. It borrows from `given`,
 * which may be NULL.
 */
mr_format_spec mr_format_spec_for(const mr_format_spec *given, mr_input input);

/* How one of a step's files is read, given the step's format. A part of a step or of a result is
 * read as it was written, and takes from `format` only what its shape leaves open. It borrows from
 * both arguments. */
mr_format_spec mr_format_spec_of_file(const mr_format_spec *format, const mr_input_file *file);

/* Whether each file is one record. */
static inline bool mr_format_is_per_file(const mr_format_spec *format) {
    return mr_format_of(format)->is_per_file;
}

/* Whether each line is one record. */
static inline bool mr_format_is_lines(const mr_format_spec *format) {
    return mr_format_of(format)->is_lines;
}

/* Whether it is CSV or TSV. */
static inline bool mr_format_is_table(const mr_format_spec *format) {
    return format->framing == MR__FRAMING__CSV || format->framing == MR__FRAMING__TSV;
}

/* Whether a field may be in quotes, as in CSV. */
static inline bool mr_format_quotes_fields(const mr_format_spec *format) {
    return format->framing == MR__FRAMING__CSV || format->quotes_fields;
}

/* Whether each record is one JSON value. */
static inline bool mr_format_holds_json(const mr_format_spec *format) {
    return mr_text_format_of(format)->holds_json;
}

/* How the records are seen as JSON, or NULL if they need no view. */
static inline const mr_json_view *mr_format_view(const mr_format_spec *format) {
    return mr_text_format_of(format)->view;
}

/* Whether commands and C jobs get the records' views, as JSON Lines. */
static inline bool mr_format_is_shown_as_json(const mr_format_spec *format) {
    const mr_json_view *view = mr_format_view(format);
    return view && view->is_for_user_code;
}

/* The byte between fields. Under `blanks` it is a space, which stands for any run of them. */
static inline char mr_format_separator(const mr_format_spec *format) {
    if (format->separator.len > 0) return (char)*format->separator.data;
    return mr_format_quotes_fields(format) ? ',' : '\t';
}

/* What to write after a record, for it to be read again in this format. */
static inline mr_bytes mr_record_ending(const mr_format_spec *format) {
    return mr_format_of(format)->ending(format);
}

/* Reads the value of --format into `format`, whose delimiter then borrows from `text` and alters
 * it. */
mr_status mr_format_parse(char *text, mr_format_spec *format, mr_error *err);
/* Reads the value of --output-format. */
mr_status mr_output_format_parse(const char *name, Mr__Framing *out, mr_error *err);
/* The values of --format, as in "csv, tsv or fixed:N". The caller frees the text. */
char *mr_format_names(void);
/* The values of --output-format, likewise. */
char *mr_output_format_names(void);
/* The format that a file's last suffix stands for, or MR__FRAMING__AS_APP. */
Mr__Framing mr_framing_of_suffix(const mr_suffix *suffix);
/* The size of the `part_suffix` of any format that `text` starts with, or 0. */
size_t mr_part_suffix_size(const char *text);

/* Where a file of a step with this format can be cut as it is stored. */
mr_division mr_input_division(const mr_input_file *input, const mr_format_spec *format);

/* Whether a file can be cut at any byte, with no unpacking and no scan. */
bool mr_input_is_divisible(const mr_input_file *input, const mr_format_spec *format);

/* The byte before a number's decimals. */
static inline char mr_format_point(const mr_format_spec *format) {
    return format->decimal_comma ? ',' : '.';
}
