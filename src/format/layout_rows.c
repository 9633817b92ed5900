/* The half of layout.h that looks at a file's first rows: for its separator, its titles, and
 * whatever stands above them. */
#include "format/layout.h"

#include "base/log.h"
#include "base/text.h"
#include "format/chunk.h"
#include "format/content.h"
#include "format/folder_names.h"
#include "format/head_row.h"
#include "format/json_values.h"
#include "format/naming.h"
#include "format/sniff.h"

enum { MAX_TITLE_ROWS = 10 };

static const char USUAL_SEPARATORS[] = ";\t|,";

bool mr_layout_needs_rows(const mr_format_spec *format, const mr_input_file *file) {
    if (format->framing == MR__FRAMING__JSON || mr_format_is_table(format)) return true;
    if (format->framing == MR__FRAMING__JSONL)
        return format->framing_is_default && !mr_input_is_output(file);
    return mr_format_is_lines(format) && (format->header || mr_naming_of(format, file).any);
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
    mr_head_row titles = {0};
    mr_bytes rest = head;
    for (size_t above = 0; above <= MAX_TITLE_ROWS && mr_head_row_take(&format, &rest, &titles);
         above++) {
        const reading here = {.format = format,
                              .above = {(size_t)(titles.text.data - head.data), above},
                              .found = mr_count_named_titles(&format, file, &titles),
                              .width = titles.count};
        if (above == 0 || is_better(&here, &best)) best = here;
        if (titles.filled > 1) break;
    }
    mr_head_row_free(&titles);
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

/* Finds titles that are not named, if they are a full row of words below a heading. */
static mr_preamble find_heading(const mr_format_spec *format, mr_bytes head) {
    mr_preamble above = {0};
    mr_head_row here = {0};
    mr_bytes rest = head;
    size_t rows = 0, first_width = 0;
    while (mr_head_row_take(format, &rest, &here) && here.filled == 1 && rows < MAX_TITLE_ROWS)
        if (rows++ == 0) first_width = here.count;
    /* Two titles of which one is empty are how pandas writes a series. */
    if (rows > 0 && first_width != 2 && here.filled > 1 && here.filled == here.count &&
        !mr_head_row_has_number(format, &here))
        above = (mr_preamble){(size_t)(here.text.data - head.data), rows};
    mr_head_row_free(&here);
    return above;
}

/* The width of the first row, if the second has the same or there is none; else 0. */
static size_t steady_width(const mr_format_spec *format, mr_bytes head) {
    mr_head_row here = {0};
    size_t width = mr_head_row_take(format, &head, &here) ? here.count : 0;
    if (mr_head_row_take(format, &head, &here) && here.count != width) width = 0;
    mr_head_row_free(&here);
    return width;
}

/* Finds the separator of titles that are not named, if the suffix's own is not among them. */
static void find_separator(mr_format_spec *format, mr_bytes head) {
    mr_bytes rest = head;
    mr_head_row titles = {0};
    const bool is_cut = !mr_head_row_take(format, &rest, &titles) || titles.count > 1;
    mr_head_row_free(&titles);
    if (is_cut || format->separator.len > 0 || !format->framing_is_default) return;
    for (const char *other = USUAL_SEPARATORS; *other; other++) {
        const mr_format_spec tried = with_separator(*format, other);
        if (steady_width(&tried, head) < 2) continue;
        *format = tried;
        return;
    }
}

static mr_status check_width(const mr_format_spec *format, const mr_input_file *file,
                             const mr_head_row *first, size_t needed, mr_error *err) {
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
                                 const mr_head_row *first, mr_error *err) {
    if (mr_head_row_has_number(format, first)) return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT,
                        "the first row of %s, %s, may be titles or a record; give --header or "
                        "--no-header",
                        mr_input_shown_name(file), mr_quote(first->text).text);
}

static mr_status check_first_row(mr_format_spec *format, const mr_input_file *file, mr_bytes head,
                                 size_t needed, mr_error *err) {
    mr_head_row first = {0};
    mr_status status = MR_OK;
    if (mr_head_row_take(format, &head, &first) && format->by_suffix && !mr_input_is_output(file)) {
        status = check_width(format, file, &first, needed, err);
        const bool is_csv_by_suffix =
            format->framing_is_default && mr_framing_by_name(file->name) == MR__FRAMING__CSV;
        if (status == MR_OK && is_csv_by_suffix && !format->header && !format->no_header)
            status = check_is_record(format, file, &first, err);
    }
    if (format->header && first.is_quoted && format->framing == MR__FRAMING__TSV && !format->blanks)
        mr_layout_allow_quotes(format);
    mr_head_row_free(&first);
    return status;
}

/* How many of the named fields are columns that the file's folders stand for. */
static size_t count_named_folders(const mr_format_spec *format, const mr_input_file *file) {
    if (file->named_folders == 0 || !format->reads_fields) return 0;
    mr_cell_list columns = {0};
    mr_list_folder_columns(file, &columns);
    const mr_head_row titles = {.cells = columns.titles, .count = columns.count};
    const size_t count = mr_count_named_titles(format, file, &titles);
    mr_cell_list_free(&columns);
    return count;
}

/* Naming only a folder's column does not show that the file has titles, and Spark writes none. */
static mr_status check_is_titles(const mr_format_spec *format, const mr_input_file *file,
                                 mr_bytes head, mr_error *err) {
    mr_head_row first = {0};
    mr_status status = MR_OK;
    if (mr_head_row_take(format, &head, &first) && mr_head_row_has_number(format, &first))
        status = mr_error_set(err, MR_BAD_INPUT,
                              "the first row of %s, %s, may be titles or a record; give --header, "
                              "or give --no-header and name the folders' columns by the numbers "
                              "after the file's own",
                              mr_input_shown_name(file), mr_quote(first.text).text);
    mr_head_row_free(&first);
    return status;
}

/* A first line that is one bracket cannot be JSON Lines. */
static bool opens_indented_json(mr_bytes head) {
    head = mr_trimmed(head);
    const mr_bytes line = mr_trimmed(mr_take_line(&head));
    return line.size == 1 && (*line.data == '[' || *line.data == '{');
}

mr_status mr_layout_by_rows(mr_format_spec *format, const mr_input_file *file, mr_bytes head,
                            mr_preamble *out, mr_error *err) {
    *out = (mr_preamble){0};
    if (format->framing == MR__FRAMING__JSONL) {
        if (!opens_indented_json(head)) return MR_OK;
        format->framing = MR__FRAMING__JSON;
        format->comment.len = 0;
    }
    if (format->framing == MR__FRAMING__JSON) {
        out->size = mr_json_array_start(head);
        format->in_array = out->size > 0;
        return MR_OK;
    }
    const mr_naming names = mr_naming_of(format, file);
    if (!mr_input_is_output(file) &&
        (mr_format_is_table(format) || format->header || names.by_title))
        out->size = take_sep_line(format, head);
    out->rows = out->size > 0;
    if (names.may_by_title && !format->no_header) {
        const reading best = best_reading(*format, file, mr_bytes_after(head, out->size));
        const bool rests_on_folders = best.found == 0 && count_named_folders(format, file) > 0;
        if (rests_on_folders && !format->header)
            MR_TRY(check_is_titles(&best.format, file, mr_bytes_after(head, out->size), err));
        if (best.found > 0 || names.by_title || rests_on_folders) {
            *format = best.format;
            format->header = true;
            out->size += best.above.size;
            out->rows += best.above.rows;
            if (rests_on_folders) find_separator(format, mr_bytes_after(head, out->size));
        }
    } else if (format->header && format->by_suffix && mr_format_is_table(format) &&
               !mr_input_is_output(file)) {
        if (names.highest_number == 0) find_separator(format, mr_bytes_after(head, out->size));
        const mr_preamble above = find_heading(format, mr_bytes_after(head, out->size));
        out->size += above.size;
        out->rows += above.rows;
    }
    /* Under titles, a number may be one of them. */
    return check_first_row(format, file, mr_bytes_after(head, out->size),
                           names.by_title ? 0 : names.highest_number, err);
}
