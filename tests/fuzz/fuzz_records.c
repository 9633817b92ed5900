/* Reads a file as records, and the records as fields and numbers.
 *
 *     line 1   the value of --format
 *     line 2   the value of --separator, or nothing
 *     line 3   a split size; then h for --header, s for each row to skip, c if a CR ends a line,
 *              u for UTF-16, # for comments, \ for that escape, and t to let the content and the
 *              names settle the rest
 *     line 4   the names of fields, with spaces between
 *     rest     the file
 *
 * The records must be the same however the file is split, and however little of it has been read.
 * CSV must read back what is written, JSON paths must agree with Jansson, and numbers with strtod.
 */
#include "support.h"

#include "base/decimal.h"
#include "format/content.h"
#include "format/csv.h"
#include "format/fields.h"
#include "format/reader.h"
#include "format/row_options.h"
#include "format/snapshot.h"
#include "format/unpack.h"
#include "plan/splits.h"
#include "shuffle/total.h"

#include <jansson.h>

enum { MAX_SPLITS = 12, MAX_NAMES = 3, MAX_EXAMINED_RECORDS = 6 };

typedef struct {
    mr_chunk *records;
    size_t count;
    mr_bytes header;
} reading;

static mr_status read_range(const mr_format_spec *format, const mr_input_file *file,
                            uint64_t offset, uint64_t length, reading *out) {
    mr_reader reader = {*format, .folder = temp_folder(), .on_damage = mr_pass_over_damage};
    mr_buffer room = {0};
    mr_status status = mr_reader_open(&reader, file, offset, length, &fuzz_error);
    out->header = temp_copy(mr_buffer_bytes(&reader.header));
    mr_chunk chunk, record;
    while (status == MR_OK && (status = mr_reader_next(&reader, &chunk, &fuzz_error)) == MR_OK &&
           chunk.bytes.data) {
        temp_copy((mr_bytes){chunk.bytes.data, chunk.bytes.size + MR_CHUNK_PADDING});
        while (mr_chunk_take(&chunk, &reader.file_format, &room, &record))
            MR_PUSH(out->records, out->count, (mr_chunk){temp_copy(record.bytes), record.offset});
    }
    require(status == MR_OK || status == MR_BAD_FILE ||
            (status == MR_BAD_INPUT && format->by_content));
    mr_buffer_free(&room);
    mr_reader_free(&reader);
    return status;
}

/* Unpacks and splits the file as the planner would. */
static mr_status read_in_splits(const mr_format_spec *format, const mr_input_file *file,
                                uint64_t split_size, reading *out) {
    mr_unpack_rules rules = {format, split_size, .folder = temp_folder(),
                             .on_damage = mr_pass_over_damage};
    mr_input_file unpacked = *file;
    if (!mr_input_is_plain(file, format))
        MR_TRY(mr_input_decode(&unpacked, &rules, temp_path("unpacked"), &fuzz_error));
    mr_status status = mr_input_find_cuts(&unpacked, &rules, &fuzz_error);
    mr_splits splits = {0};
    if (status == MR_OK)
        require_ok(mr_splits_plan(&(mr_inputs){.files = &unpacked, .count = 1},
                                  (mr_split_rules){split_size, .format = format}, &splits,
                                  &fuzz_error));
    for (size_t i = 0; i < splits.count && status == MR_OK; i++)
        status = read_range(format, &unpacked, splits.items[i].offset, splits.items[i].length, out);
    free(splits.items);
    free(unpacked.cuts);
    return status;
}

static void check_splits(const mr_format_spec *format, const mr_input_file *file,
                         uint64_t split_size, const reading *whole, mr_status expected) {
    reading split = {0};
    require(read_in_splits(format, file, split_size, &split) == expected);
    if (expected == MR_OK) {
        require(split.count == whole->count && mr_bytes_equal(split.header, whole->header));
        for (size_t i = 0; i < split.count; i++)
            require(split.records[i].offset == whole->records[i].offset &&
                    mr_bytes_equal(split.records[i].bytes, whole->records[i].bytes));
    }
    free(split.records);
}

/* A read may stop anywhere, and the bytes still to come must not move the first record's end. */
static void check_short_read(const mr_format_spec *format, mr_bytes text, size_t size) {
    mr_bytes start = temp_copy((mr_bytes){text.data, MR_MIN(size, text.size)});
    size_t extent = mr_record_extent(format, start, false);
    require(extent == 0 || extent == mr_record_extent(format, text, true));
}

static double as_double(mr_bytes text) {
    return strtod(temp_string(text), NULL);
}

static void check_number(mr_bytes text) {
    mr_decimal narrow;
    mr_numeral numeral;
    mr_number_text room, other_room;
    bool is_narrow = mr_decimal_parse(text, '.', &narrow);
    if (mr_exact_check(text, '.', &numeral, &fuzz_error) != MR_OK) {
        require(!is_narrow);
        return;
    }
    mr_exact exact;
    mr_exact_init(&exact);
    mr_exact_set_numeral(&exact, &numeral);
    mr_bytes printed = mr_exact_format(&exact, &room);
    require(as_double(printed) == as_double(text));
    require(mr_numeral_to_double(&numeral) == as_double(text));
    require(as_double(mr_exact_format_briefly(&exact, &other_room)) == as_double(text));
    require(!is_narrow || mr_bytes_equal(printed, mr_decimal_format(narrow, &other_room)));

    /* Enough times that the largest narrow total overflows into a wide one. */
    mr_total total;
    mr_total_start(&total, MR_FOLD_SUM);
    for (int i = 0; i < 10; i++) require_ok(mr_total_add(&total, text, &fuzz_error));
    mpz_mul_ui(exact.units, exact.units, 10);
    require(mr_bytes_equal(mr_total_format(&total, &room), mr_exact_format(&exact, &other_room)));
    mr_total_free(&total);
    mr_exact_free(&exact);
}

static void check_csv_quoting(mr_bytes field, char separator) {
    mr_buffer written = {0}, room = {0};
    const mr_row_syntax syntax = {.separator = separator, .quotes = true};
    mr_csv_append_field(&written, field, separator);
    mr_bytes row = temp_copy(mr_buffer_bytes(&written));
    mr_buffer_reserve(&room, row.size);
    require(mr_csv_row_end(row, syntax) == row.size);
    require(mr_bytes_equal(mr_take_field(&row, syntax, &room), field) && !row.data);
    mr_buffer_free(&written);
    mr_buffer_free(&room);
}

/* NULL for what Jansson refuses, which is more than we do: bad UTF-8, and huge numbers. */
static json_t *load_json(mr_bytes text) {
    return json_loadb(text.data, text.size,
                      JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
}

static bool is_json_value(mr_bytes text, const json_t *value) {
    if (!value || json_is_null(value)) return text.size == 0;
    if (json_is_string(value))
        return mr_bytes_equal(text,
                              (mr_bytes){json_string_value(value), json_string_length(value)});
    json_t *parsed = load_json(text);
    bool same = json_equal(parsed, value);
    json_decref(parsed);
    return same;
}

static void check_json(mr_field_finder *finder, mr_bytes record, const char *name) {
    mr_bytes found;
    if (mr_format_view(finder->format)) return;
    if (mr_find_field(finder, mr_str("0"), name, &found, &fuzz_error) != MR_OK || !finder->in_json)
        return;
    /* Jansson passes over a NUL that follows a number or a word. */
    json_t *root = memchr(record.data, '\0', record.size) ? NULL : load_json(record), *value = root;
    if (!root) return;
    const mr_json_path *path = finder->json.paths;
    for (const mr_json_step *step = path->steps; step < path->steps + path->length; step++)
        value = step->name.data && !json_is_array(value)
                    ? json_object_getn(value, step->name.data, step->name.size)
                    : json_array_get(value, step->index);
    require_ok(mr_find_field(finder, record, name, &found, &fuzz_error));
    require(is_json_value(found, value));
    json_decref(root);
}

/* A finder that has seen other records, asked for all the fields at once, must agree with a new one
 * that is asked for each alone. */
static void check_fields(mr_field_finder *used, mr_bytes record, const char *const *names,
                         size_t count) {
    mr_bytes fields[MAX_NAMES], alone;
    mr_row row;
    mr_find_fields(used, record, NULL, fields, count, &fuzz_error);
    bool has_all = mr_find_fields(used, record, names, fields, count, &fuzz_error) == MR_OK;
    for (size_t i = 0; i < count; i++) {
        mr_field_finder fresh = {used->format, used->path, used->header};
        /* In plain lines, one path among the names makes all of them JSON's. */
        if (has_all && mr_names_json(used->format, names[i]) == used->in_json) {
            require_ok(mr_find_field(&fresh, record, names[i], &alone, &fuzz_error));
            require(mr_bytes_equal(alone, fields[i]));
            check_number(temp_copy(alone));
        }
        check_json(&fresh, record, names[i]);
        if (mr_find_row(&fresh, record, names[i], &row, &fuzz_error) == MR_OK)
            require(temp_copy(row.key).data && temp_copy(row.others).size >= row.blanks.size);
        mr_field_finder_free(&fresh);
    }
}

static void examine(const mr_format_spec *format, const reading *whole, mr_bytes content,
                    char *name_list) {
    const char *names[MAX_NAMES];
    size_t count = 0;
    do names[count++] = temp_string(mr_str(strsep(&name_list, " ")));
    while (name_list && count < MAX_NAMES);

    mr_field_finder finder = {format, "input", whole->header};
    mr_row titles;
    mr_bytes sample = {content.data, mr_whole_records(format, content, true)};
    mr_check_field(&finder, names[0], sample, &fuzz_error);
    mr_find_titles(&finder, names[0], &titles, &fuzz_error);
    require_ok(mr_check_titles(&finder, whole->header, &fuzz_error));
    for (size_t i = 0; i < MR_MIN(whole->count, MAX_EXAMINED_RECORDS); i++) {
        check_fields(&finder, whole->records[i].bytes, names, count);
        check_csv_quoting(whole->records[i].bytes, mr_format_separator(format));
    }
    mr_field_finder_free(&finder);
}

static bool take_format(mr_bytes *input, mr_format_spec *format, uint64_t *split_size) {
    char *framing = take_line(input), *separator = take_line(input), *flags = take_line(input);
    if (mr_format_parse(framing, format, &fuzz_error) != MR_OK ||
        (*separator && mr_separator_parse(separator, format, &fuzz_error) != MR_OK))
        return false;
    if (mr_format_of(format)->has_schema) return false; /* Another program reads those. */
    *split_size = strtoull(flags, NULL, 10) % MR_MIB;
    format->header = strchr(flags, 'h') != NULL;
    format->cr_ends_line = strchr(flags, 'c') && format->framing == MR__FRAMING__LINES;
    format->by_suffix = format->by_content = strchr(flags, 't') && mr_format_of(format)->is_text;
    if (strchr(flags, '#') && mr_format_of(format)->has_rows)
        require_ok(mr_comment_parse("#", format, &fuzz_error));
    if (strchr(flags, '\\')) require_ok(mr_escape_parse("\\", format, &fuzz_error));
    if (strchr(flags, 'u')) format->encoding = "UTF-16";
    for (const char *at = flags; *at; at++) format->skip_rows += *at == 's';
    return true;
}

void fuzz_one(mr_bytes input) {
    mr_format_spec format = MR__FORMAT__INIT;
    uint64_t split_size;
    if (!take_format(&input, &format, &split_size)) return;
    char *names = take_line(&input);
    mr_named_title title = MR__NAMED_TITLE__INIT, *titles = &title;
    title.name = temp_string((mr_bytes){names, strcspn(names, " ")});
    format.named_titles = &titles;
    if (format.by_suffix) format.n_named_titles = 1;
    mr_input_file file = MR__INPUT_FILE__INIT;
    file.name = temp_file("input", input);
    bool is_regular;
    require_ok(mr_input_take_snapshot(&file, &is_regular, &fuzz_error));

    reading whole = {0};
    mr_status status = read_range(&format, &file, 0, file.size, &whole);
    if (!mr_format_is_per_file(&format))
        check_splits(&format, &file, MR_MAX(split_size, 1 + file.size / MAX_SPLITS), &whole,
                     status);
    check_short_read(&format, input, split_size);
    format.comment.len = 0; /* No sample that a reader gives holds one. */
    if (format.framing != MR__FRAMING__PATHS) examine(&format, &whole, input, names);
    free(whole.records);
}
