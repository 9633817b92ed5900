#include "format/layout.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "format/chunk.h"
#include "format/content.h"
#include "format/csv.h"
#include "format/json_values.h"
#include "format/sniff.h"
#include "format/titles.h"

#include <stdlib.h>

enum { MAX_TITLE_ROWS = 10 };

static const char USUAL_SEPARATORS[] = ";\t|,";

/* Takes one field's name off the front of a key. After the last, key->data is NULL. */
static mr_bytes take_name(mr_bytes *key) {
    const char *comma = memchr(key->data, ',', key->size);
    const mr_bytes name = comma ? mr_bytes_between(key->data, comma) : *key;
    *key = comma ? mr_bytes_after(*key, name.size + 1) : MR_NO_VALUE;
    return mr_trimmed(name);
}

/* The column that a name gives by number, from 1; else 0. */
static size_t column_number(mr_bytes name) {
    size_t number = 0;
    for (size_t i = 0; i < name.size; i++) {
        if (!isdigit((unsigned char)name.data[i]) || number > UINT32_MAX) return 0;
        number = number * 10 + (size_t)(name.data[i] - '0');
    }
    return number;
}

/* How the job names the fields of one input. */
typedef struct {
    bool any, by_path;
    bool by_title;     /* The input must have some title. */
    bool may_by_title; /* It has titles if it has one of these. */
    size_t highest_number;
} naming;

static naming survey_names(const mr_format_spec *format, const mr_input_file *file) {
    const bool has_no_paths = format->header || !mr_format_is_lines(format);
    naming names = {0};
    for (size_t i = 0; i < format->n_named_titles; i++) {
        const mr_named_title *title = format->named_titles[i];
        if (title->input != file->input) continue;
        names.any = true;
        for (mr_bytes key = mr_str(title->name); key.data;) {
            const mr_bytes name = take_name(&key);
            const size_t number = column_number(name);
            if (number > 0) {
                if (!title->may_be_elsewhere)
                    names.highest_number = MR_MAX(names.highest_number, number);
            } else if (mr_bytes_start_with(name, mr_str(".")) && !has_no_paths) {
                names.by_path |= !title->may_be_elsewhere;
                break; /* A path may hold commas. */
            } else {
                names.may_by_title = true;
                names.by_title |= !title->may_be_elsewhere;
            }
        }
    }
    return names;
}

static Mr__Framing framing_by_suffix(const char *path) {
    static const struct {
        const char *suffix;
        Mr__Framing framing;
    } SUFFIXES[] = {
        {".csv", MR__FRAMING__CSV},     {".tsv", MR__FRAMING__TSV},
        {".jsonl", MR__FRAMING__JSONL}, {".ndjson", MR__FRAMING__JSONL},
        {".json", MR__FRAMING__JSON},
    };
    mr_compression codec;
    mr_bytes name = mr_without_codec_suffix(path, &codec);
    /* What decompresses is known by its content, and may go by other names. */
    static const char *const OTHER_CODECS[] = {".bgz", ".gzip", ".zstd", ".bzip2"};
    for (size_t i = 0; i < MR_COUNT(OTHER_CODECS); i++)
        if (mr_ends_in_any_case(name, OTHER_CODECS[i])) name.size -= strlen(OTHER_CODECS[i]);
    for (size_t i = 0; i < MR_COUNT(SUFFIXES); i++)
        if (mr_ends_in_any_case(name, SUFFIXES[i].suffix)) return SUFFIXES[i].framing;
    return MR__FRAMING__AS_APP;
}

/* Lets fields be quoted, and keeps the separator that they have. */
static void allow_quotes(mr_format_spec *format) {
    if (format->separator.len == 0) format->separator = mr_to_binary(mr_str("\t"));
    format->framing = MR__FRAMING__CSV;
}

mr_format_spec mr_layout_by_name(const mr_format_spec *format, const mr_input_file *file) {
    mr_format_spec own = *format;
    if (own.framing_is_default && own.by_suffix) {
        const Mr__Framing named = framing_by_suffix(file->name);
        if (named == MR__FRAMING__CSV && own.blanks)
            own.framing = MR__FRAMING__TSV;
        else if (named != MR__FRAMING__AS_APP)
            own.framing = named;
        else if (survey_names(format, file).by_path)
            own.framing = MR__FRAMING__JSONL;
    }
    if (own.escape.len > 0 && own.framing == MR__FRAMING__TSV) allow_quotes(&own);
    if (own.escape.len > 0 && own.framing_is_default && mr_format_is_lines(&own))
        own.framing = MR__FRAMING__CSV;
    if (mr_format_holds_json(&own)) own.header = false;
    if (own.framing == MR__FRAMING__JSON) own.comment.len = 0;
    return own;
}

static bool is_table(const mr_format_spec *format) {
    return format->framing == MR__FRAMING__CSV || format->framing == MR__FRAMING__TSV;
}

bool mr_layout_needs_rows(const mr_format_spec *format, const mr_input_file *file) {
    if (format->framing == MR__FRAMING__JSON || is_table(format)) return true;
    return mr_format_is_lines(format) && (format->header || survey_names(format, file).any);
}

/* One of the first rows, cut as some format would cut it. */
typedef struct {
    mr_bytes text;
    mr_bytes *cells;
    size_t count, filled;
    bool is_quoted; /* Some cell is, though the format takes quotes for ordinary bytes. */
    mr_buffer room;
} row;

/* Takes the next row that has anything in it off `head`. A row that is not well formed, as a title
 * need not be, is its first line. Returns false if there is none. */
static bool take_row(const mr_format_spec *format, mr_bytes *head, row *out) {
    const mr_format_spec lines = {.framing = MR__FRAMING__LINES, .cr_ends_line = true};
    for (out->filled = 0; out->filled == 0 && head->size > 0;) {
        size_t size = mr_record_extent(format, *head, true);
        if (size == 0) size = mr_record_extent(&lines, *head, true);
        out->text = (mr_bytes){head->data, size};
        *head = mr_bytes_after(*head, size);
        if (mr_starts_with_comment(format, out->text)) continue;
        while (out->text.size > 0 && memchr("\r\n", out->text.data[out->text.size - 1], 2))
            out->text.size--;
        free(out->cells);
        out->cells = NULL;
        out->count = out->room.size = 0;
        out->is_quoted = false;
        mr_buffer_reserve(&out->room, size);
        for (mr_bytes rest = out->text; rest.data;) {
            const mr_bytes cell = mr_take_field(&rest, mr_row_syntax_of(format), &out->room);
            MR_PUSH(out->cells, out->count, cell);
            out->filled += mr_trimmed(cell).size > 0;
            out->is_quoted |= cell.size > 1 && *cell.data == '"' && cell.data[cell.size - 1] == '"';
        }
    }
    return out->filled > 0;
}

static void free_row(row *self) {
    free(self->cells);
    mr_buffer_free(&self->room);
}

/* How many of the named fields a row has as titles. */
static size_t count_titles(const mr_format_spec *format, const mr_input_file *file,
                           const row *titles) {
    size_t found = 0, column;
    for (size_t i = 0; i < format->n_named_titles; i++) {
        if (format->named_titles[i]->input != file->input) continue;
        const mr_bytes whole = mr_str(format->named_titles[i]->name);
        const bool is_one = mr_match_title(titles->cells, titles->count, whole, &column) > 0;
        for (mr_bytes key = whole; key.data;) {
            const mr_bytes name = take_name(&key);
            if (column_number(name) == 0)
                found += is_one || mr_match_title(titles->cells, titles->count, name, &column) > 0;
        }
    }
    return found;
}

/* One way to read a file with titles. */
typedef struct {
    mr_format_spec format;
    mr_preamble above;
    size_t found, width;
} reading;

/* A row of one cell that is a named title may yet be a heading, or have another separator. */
static bool is_better(const reading *a, const reading *b) {
    if (a->found != b->found) return a->found > b->found;
    return a->found > 0 && b->width == 1 && a->width > 1;
}

/* Looks for the titles in the first row, and below it while rows have one filled cell. */
static reading find_titles(mr_format_spec format, const mr_input_file *file, mr_bytes head) {
    reading best = {.format = format};
    row titles = {0};
    mr_bytes rest = head;
    for (size_t above = 0; above <= MAX_TITLE_ROWS && take_row(&format, &rest, &titles); above++) {
        const reading here = {.format = format,
                              .above = {(size_t)(titles.text.data - head.data), above},
                              .found = count_titles(&format, file, &titles),
                              .width = titles.count};
        if (above == 0 || is_better(&here, &best)) best = here;
        if (titles.filled > 1) break;
    }
    free_row(&titles);
    return best;
}

/* Whatever --format did not call lines or TSV may have quotes, unless tabs separate its fields. */
static mr_format_spec with_separator(mr_format_spec format, const char *separator) {
    format.separator = mr_to_binary((mr_bytes){separator, 1});
    if (format.framing_is_default)
        format.framing = *separator == '\t' ? MR__FRAMING__TSV : MR__FRAMING__CSV;
    return format;
}

static reading best_reading(mr_format_spec format, const mr_input_file *file, mr_bytes head) {
    if (format.framing_is_default && mr_format_is_lines(&format)) format.framing = MR__FRAMING__TSV;
    reading best = find_titles(format, file, head);
    for (const char *other = USUAL_SEPARATORS; *other && format.separator.len == 0; other++) {
        if (*other == mr_format_separator(&format)) continue;
        const reading tried = find_titles(with_separator(format, other), file, head);
        if (is_better(&tried, &best)) best = tried;
    }
    return best;
}

/* The format outlives the head, so it cannot borrow a byte of that. */
static const char *lasting_separator(char byte) {
    static const char SEPARATORS[] = ",;\t|:^~# !$%&*+-./=?@\\_";
    return byte ? strchr(SEPARATORS, byte) : NULL;
}

/* Heeds a first line such as "sep=;", which is for Excel, and returns its size; else 0. */
static size_t take_sep_line(mr_format_spec *format, mr_bytes head) {
    const mr_format_spec lines = {.framing = MR__FRAMING__LINES, .cr_ends_line = true};
    mr_bytes rest = head, line = mr_take_record(&lines, &rest);
    if (line.size > 2 && *line.data == '"') line = (mr_bytes){line.data + 1, line.size - 2};
    if (line.size != strlen("sep=;") || strncasecmp(line.data, "sep=", 4) != 0) return 0;
    const char *separator = lasting_separator(line.data[4]);
    if (!separator) return 0;
    if (format->separator.len == 0) *format = with_separator(*format, separator);
    return head.size - rest.size;
}

static bool is_number(mr_bytes cell, bool decimal_comma) {
    cell = mr_trimmed(cell);
    char *text = mr_strndup(cell.data, cell.size), *end, *comma = strchr(text, ',');
    if (comma && decimal_comma) *comma = '.';
    (void)strtod(text, &end);
    const bool is = !*end && strpbrk(text, "0123456789");
    free(text);
    return is;
}

static mr_status check_width(const mr_format_spec *format, const mr_input_file *file,
                             const row *first, size_t needed, mr_error *err) {
    if (first->count >= needed || format->separator.len > 0) return MR_OK;
    for (const char *other = USUAL_SEPARATORS; *other; other++) {
        if (*other == mr_format_separator(format) ||
            !memchr(first->text.data, *other, first->text.size))
            continue;
        mr_error_set(err, MR_BAD_INPUT, "%s has no field %zu in its first row, %s\n  ",
                     mr_input_shown_name(file), needed, mr_quote(first->text).text);
        if (*other == '\t')
            return mr_error_append(err, "if tabs separate its fields, give --separator tab");
        mr_error_append(err, "if \"%c\" separates its fields, give %s--separator '%c'", *other,
                        mr_format_quotes_fields(format) ? "" : "--format csv ", *other);
        if (mr_format_separator(format) != '\t') return err->code;
        return mr_error_append(err, "; if tabs do, --separator tab");
    }
    return MR_OK;
}

/* Titles and a record that holds only text look alike. */
static mr_status check_is_record(const mr_format_spec *format, const mr_input_file *file,
                                 const row *first, mr_error *err) {
    for (size_t i = 0; i < first->count; i++)
        if (is_number(first->cells[i], format->decimal_comma)) return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT,
                        "the first row of %s, %s, may be titles or a record; give --header or "
                        "--no-header",
                        mr_input_shown_name(file), mr_quote(first->text).text);
}

static mr_status check_first_row(mr_format_spec *format, const mr_input_file *file, mr_bytes head,
                                 size_t needed, mr_error *err) {
    row first = {0};
    mr_status status = MR_OK;
    if (take_row(format, &head, &first) && format->by_suffix && !mr_input_is_output(file)) {
        status = check_width(format, file, &first, needed, err);
        const bool is_csv_by_suffix =
            format->framing_is_default && framing_by_suffix(file->name) == MR__FRAMING__CSV;
        if (status == MR_OK && is_csv_by_suffix && !format->header && !format->no_header)
            status = check_is_record(format, file, &first, err);
    }
    if (format->header && first.is_quoted && format->framing == MR__FRAMING__TSV && !format->blanks)
        allow_quotes(format);
    free_row(&first);
    return status;
}

mr_status mr_layout_by_rows(mr_format_spec *format, const mr_input_file *file, mr_bytes head,
                            mr_preamble *out, mr_error *err) {
    *out = (mr_preamble){0};
    if (format->framing == MR__FRAMING__JSON) {
        out->size = mr_json_array_start(head);
        format->in_array = out->size > 0;
        return MR_OK;
    }
    const naming names = survey_names(format, file);
    if (!mr_input_is_output(file) && (is_table(format) || format->header || names.by_title))
        out->size = take_sep_line(format, head);
    out->rows = out->size > 0;
    if (names.may_by_title && !format->no_header) {
        const reading best = best_reading(*format, file, mr_bytes_after(head, out->size));
        if (best.found > 0 || names.by_title) {
            *format = best.format;
            format->header = true;
            out->size += best.above.size;
            out->rows += best.above.rows;
        }
    }
    /* Under titles, a number may be one of them. */
    return check_first_row(format, file, mr_bytes_after(head, out->size),
                           names.by_title ? 0 : names.highest_number, err);
}
