/* The conformance suite of mr_format: every format is a row of FORMATS, and passes every
 * test. */
#include "support.h"

#include "format/reader.h"
#include "format/snapshot.h"
#include "format/unpack.h"
#include "plan/splits.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct {
    const char *option; /* The value of --format, or NULL for a framed file. */
    mr_division division;
    mr_bytes ending;
    mr_bytes (*random_record)(void);
    bool numbers_records; /* A place has the record's number rather than its line's. */
    const char *stub;     /* Text that cannot be the end of a file. */
    bool spans_lines;     /* It is a result's part, whose shape says so. */
} format_row;

static mr_bytes random_of(mr_bytes alphabet, size_t size) {
    char *text = temp_memory(size + 1);
    for (size_t i = 0; i < size; i++) text[i] = alphabet.data[random_below(alphabet.size)];
    text[size] = '\0';
    return (mr_bytes){text, size};
}

static mr_bytes random_line(void) {
    return random_of((mr_bytes)LITERAL("ab\t\"\0"), random_below(12));
}

static mr_bytes random_raw_line(void) {
    return random_of((mr_bytes)LITERAL("a\r\0\xff"), random_below(12));
}

static mr_bytes random_row(void) {
    mr_bytes cell = random_of(mr_str("a,\n "), random_below(8));
    return mr_str(temp_text("%zu,\"%.*s\"", random_below(100), (int)cell.size, cell.data));
}

static mr_bytes random_total(void) {
    mr_bytes key = random_of(mr_str("a\t\n"), random_below(8));
    return mr_str(temp_text("\"%.*s\n\"\t%zu", (int)key.size, key.data, random_below(100)));
}

static mr_bytes random_filled_line(void) {
    const mr_bytes rest = random_line();
    return mr_str(temp_text("\"%.*s", (int)rest.size, rest.data));
}

static mr_bytes random_value(void) {
    static const char *const VALUES[] = {
        "1", "null", "\"a\\\\\"", "\"\\\"]\"", "{\n\"a\": [\"}\", {}]\n}", "{}"};
    return mr_str(VALUES[random_below(MR_COUNT(VALUES))]);
}

static mr_bytes random_five_bytes(void) {
    return random_bytes(5);
}

static mr_bytes random_three_lines(void) {
    return mr_str(temp_text("@%zu\n\n%zu", random_below(1000), random_below(10)));
}

static mr_bytes random_lines(void) {
    return random_of(mr_str("ab\n\r"), random_below(12));
}

static mr_bytes random_anything(void) {
    return random_of((mr_bytes)LITERAL("a\t\n\r\0\xef"), random_below(12));
}

static mr_bytes random_warc(void) {
    const mr_bytes block = random_of(mr_str("W\r\n"), random_below(8));
    return mr_str(
        temp_text("WARC/1.1\r\nContent-Length: %zu\r\n\r\n%s\r\n\r\n", block.size, block.data));
}

static mr_bytes random_fastq(void) {
    const size_t size = random_below(5);
    return mr_str(temp_text("@r\n%s\n+\n%s", random_of(mr_str("AC"), size).data,
                            random_of(mr_str("@+I"), size).data));
}

static mr_bytes random_fasta(void) {
    return mr_str(temp_text(">a>b\n%s", random_of(mr_str("AC\n"), random_below(8)).data));
}

static const format_row FORMATS[] = {
    {"lines", MR_DIVIDE_BY_LANDMARK, LITERAL("\n"), random_line},
    {"raw", MR_DIVIDE_BY_LANDMARK, LITERAL("\n"), random_raw_line},
    {"lines", MR_DIVIDE_BY_SCAN, LITERAL("\n"), random_total, .spans_lines = true},
    {"csv", MR_DIVIDE_BY_SCAN, LITERAL("\n"), random_row, .stub = "a,\"b\n"},
    {"tsv", MR_DIVIDE_BY_LANDMARK, LITERAL("\n"), random_filled_line},
    {"jsonl", MR_DIVIDE_BY_LANDMARK, LITERAL("\n"), random_filled_line},
    {"json", MR_DIVIDE_BY_SCAN, LITERAL("\n"), random_value, .stub = "{\"a\": ["},
    {"warc", MR_DIVIDE_BY_SCAN, LITERAL(""), random_warc, .numbers_records = true,
     .stub = "WARC/1.1\r\n"},
    {"fastq", MR_DIVIDE_BY_SCAN, LITERAL("\n"), random_fastq, .stub = "@r\nAC\n+\nI"},
    {"fasta", MR_DIVIDE_BY_SCAN, LITERAL("\n"), random_fasta},
    {"fixed:5", MR_DIVIDE_ANYWHERE, LITERAL(""), random_five_bytes, .numbers_records = true,
     .stub = "abc"},
    {"lines:3", MR_DIVIDE_BY_SCAN, LITERAL("\n"), random_three_lines, .stub = "@1\n"},
    {"delimiter:<>", MR_DIVIDE_BY_LANDMARK, LITERAL("<>"), random_lines},
    {"delimiter:--", MR_DIVIDE_BY_SCAN, LITERAL("--"), random_lines},
    {"files", MR_DIVIDE_NEVER, LITERAL("\n"), random_anything},
    {"paths", MR_DIVIDE_NEVER, LITERAL("\n"), random_anything},
    {NULL, MR_DIVIDE_ANYWHERE, LITERAL("\n"), random_anything, .numbers_records = true},
    {NULL, MR_DIVIDE_ANYWHERE, LITERAL("<>"), random_anything, .numbers_records = true},
};

/* A file in some format, and what is in it. */
typedef struct {
    const format_row *row;
    const char *name;
    mr_format_spec format; /* The step's. */
    mr_input_file file;
    mr_bytes text;
    record_list *records; /* As keys. */
    uint64_t *offsets;
} sample;

static void fill_sample(sample *self, size_t count) {
    mr_buffer text = {0};
    self->records = records_new();
    self->offsets = temp_memory((count + 1) * sizeof *self->offsets);
    for (size_t i = 0; i < count; i++) {
        self->offsets[i] = text.size;
        records_add(self->records, self->row->random_record(), MR_NO_VALUE);
        mr_buffer_append(&text, self->records->items[i].key);
        if (self->row->division != MR_DIVIDE_NEVER) mr_buffer_append(&text, self->row->ending);
    }
    self->text = temp_copy(mr_buffer_bytes(&text));
    mr_buffer_free(&text);
}

static sample make_sample(const format_row *row, size_t count) {
    sample self = {.row = row,
                   .name = row->option ? row->option : "framed",
                   .format = mr_format_spec_for(NULL, MR_INPUT_LINES)};
    fill_sample(&self, row->division == MR_DIVIDE_NEVER ? 1 : count);
    if (!row->option) {
        self.file = framed_file(self.records, row->ending);
        return self;
    }
    assert_ok(mr_format_parse(temp_text("%s", row->option), &self.format, &test_error));
    self.file = input_with(self.text);
    if (row->spans_lines) {
        static mr_shape totals = MR__SHAPE__INIT;
        totals.line_end = mr_to_binary(row->ending);
        totals.quotes_breaks = totals.spans_lines = true;
        self.file.text_shape = &totals;
    }
    if (mr_format_of(&self.format)->ignores_content)
        self.records->items[0].key = mr_str(self.file.name);
    return self;
}

static void check_record(const sample *self, size_t index, const mr_chunk *record) {
    require(index < self->records->count && record->offset == self->offsets[index] &&
                mr_bytes_equal(record->bytes, self->records->items[index].key),
            "%s: record %zu", self->name, index);
}

/* Advances *index past the chunk's records. */
static void check_chunk(const sample *self, const mr_format_spec *format, mr_chunk chunk,
                        size_t *index) {
    temp_copy((mr_bytes){chunk.bytes.data + chunk.bytes.size, MR_CHUNK_PADDING});
    if (mr_format_is_per_file(format)) {
        check_record(self, (*index)++, &chunk);
        return;
    }
    require(mr_bytes_start_with(mr_bytes_after(self->text, chunk.offset), chunk.bytes),
            "%s: a chunk is not the text at its offset", self->name);
    const size_t first = *index;
    mr_buffer room = {0};
    for (mr_chunk rest = chunk, record; mr_chunk_take(&rest, format, &room, &record);)
        check_record(self, (*index)++, &record);
    mr_buffer_free(&room);
    if (mr_chunk_is_verbatim(format, chunk.bytes))
        require(mr_chunk_count(format, &chunk) == *index - first, "%s: count", self->name);
}

/* Unpacks and splits the file as the planner would. The caller frees the items. */
static mr_splits plan_splits(const sample *self, uint64_t size) {
    const mr_unpack_rules rules = {.format = &self->format, .split_size = size};
    mr_input_file file = self->file;
    if (mr_input_division(&file, &self->format) == MR_DIVIDE_BY_SCAN) {
        if (!mr_input_is_plain(&file, &self->format))
            assert_ok(mr_input_decode(&file, &rules, temp_path("copy"), &test_error));
        assert_ok(mr_input_find_cuts(&file, &rules, &test_error));
    }
    mr_splits splits;
    assert_ok(mr_splits_plan(&(mr_inputs){.files = &file, .count = 1},
                             (mr_split_rules){.size = size, .format = &self->format}, &splits,
                             &test_error));
    free(file.cuts);
    return splits;
}

static void check_splits(const sample *self, uint64_t size) {
    const mr_splits splits = plan_splits(self, size);
    const mr_format_spec format = mr_format_spec_of_file(&self->format, &self->file);
    mr_reader reader = {.format = self->format};
    size_t index = 0;
    for (const mr_split_plan *split = splits.items; split < splits.items + splits.count; split++) {
        assert_ok(mr_reader_open(&reader, &self->file, split->offset, split->length, &test_error));
        for (mr_chunk chunk;;) {
            assert_ok(mr_reader_next(&reader, &chunk, &test_error));
            if (!chunk.bytes.data) break;
            check_chunk(self, &format, chunk, &index);
        }
        require(index == self->records->count ||
                    self->offsets[index] >= split->offset + split->length,
                "%s: a split of %" PRIu64 " stops short", self->name, size);
        require(index == 0 || self->offsets[index - 1] < MR_MAX(split->offset + split->length, 1),
                "%s: a split of %" PRIu64 " runs on", self->name, size);
    }
    require(index == self->records->count, "%s: records are missing", self->name);
    mr_reader_free(&reader);
    free(splits.items);
}

static void every_format_is_in_the_suite(void **state) {
    for (int framing = MR__FRAMING__LINES; framing < (int)mr__framing__descriptor.n_values;
         framing++) {
        /* These rows are text. Parquet needs a writer, so tests/e2e/test_parquet.py has its cases,
         * and TYPED is never read. */
        bool found = framing == MR__FRAMING__PARQUET || framing == MR__FRAMING__TYPED;
        for (size_t i = 0; i < MR_COUNT(FORMATS); i++) {
            sample made = make_sample(&FORMATS[i], 1);
            found |= (int)mr_format_spec_of_file(&made.format, &made.file).framing == framing;
        }
        require(found, "framing %d has no row", framing);
    }
}

static void a_format_says_how_it_is_divided_and_ended(void **state) {
    for (size_t i = 0; i < MR_COUNT(FORMATS); i++) {
        sample made = make_sample(&FORMATS[i], 3);
        const mr_format_spec format = mr_format_spec_of_file(&made.format, &made.file);
        require(mr_input_division(&made.file, &made.format) == made.row->division &&
                    mr_bytes_equal(mr_record_ending(&format), made.row->ending),
                "%s", made.name);
    }
}

static void every_split_size_gives_the_same_records_at_the_same_offsets(void **state) {
    static const size_t counts[] = {0, 1, 2, 20};
    for (size_t i = 0; i < MR_COUNT(FORMATS); i++)
        for (size_t j = 0; j < MR_COUNT(counts); j++) {
            sample made = make_sample(&FORMATS[i], counts[j]);
            for (size_t size = 1; size <= made.text.size + 1; size++) check_splits(&made, size);
        }
}

static void a_file_may_be_longer_than_a_read(void **state) {
    for (size_t i = 0; i < MR_COUNT(FORMATS); i++) {
        sample made = make_sample(&FORMATS[i], 50000);
        for (size_t size = 2 * MR_KIB; size < 4 * MR_MIB; size *= 7) check_splits(&made, size);
    }
}

static char *expected_place(const sample *self, size_t index) {
    if (self->row->division == MR_DIVIDE_NEVER) return self->file.name;
    size_t lines = 0;
    for (size_t at = 0; at < self->offsets[index]; at++) lines += self->text.data[at] == '\n';
    return temp_text("%s:%zu", self->file.name, 1 + (self->row->numbers_records ? index : lines));
}

static void a_record_is_located_by_its_offset(void **state) {
    for (size_t i = 0; i < MR_COUNT(FORMATS); i++) {
        sample made = make_sample(&FORMATS[i], 30000);
        mr_line_counter counter = {0};
        mr_reader reader = {.format = made.format};
        assert_ok(mr_reader_open(&reader, &made.file, 0, made.file.size, &test_error));
        for (size_t tries = 0; tries < 30; tries++) {
            size_t index = tries == 0 ? 0 : random_below(made.records->count);
            char *place = mr_input_locate(&counter, &made.file, &made.format, made.offsets[index]);
            char *by_reader = mr_reader_locate(&reader, made.offsets[index]);
            assert_string_equal(place, expected_place(&made, index));
            assert_string_equal(by_reader, place);
            free(place);
            free(by_reader);
        }
        mr_reader_free(&reader);
    }
}

static void a_file_that_ends_within_a_record_is_refused_by_name(void **state) {
    for (size_t i = 0; i < MR_COUNT(FORMATS); i++) {
        if (!FORMATS[i].stub) continue;
        sample made = make_sample(&FORMATS[i], 5);
        mr_buffer text = {0};
        mr_buffer_append(&text, made.text);
        mr_buffer_append(&text, mr_str(made.row->stub));
        made.file = input_with(mr_buffer_bytes(&text));
        mr_buffer_free(&text);
        require(!mr_input_is_divisible(&made.file, &made.format) &&
                    read_records(&made.format, &made.file, 0, made.file.size, records_new()) ==
                        MR_BAD_FILE &&
                    strstr(test_error.message, made.file.name),
                "%s", made.name);
    }
}

static void a_file_truncated_after_planning_is_refused_by_name(void **state) {
    for (size_t i = 0; i < MR_COUNT(FORMATS); i++) {
        sample made = make_sample(&FORMATS[i], 20);
        while (made.file.size == 0) made = make_sample(&FORMATS[i], 20);
        assert_int_equal(truncate(made.file.name, (off_t)made.file.size - 1), 0);
        require(read_records(&made.format, &made.file, 0, made.file.size, records_new()) ==
                        MR_BAD_INPUT &&
                    strstr(test_error.message, made.file.name),
                "%s", made.name);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_format_is_in_the_suite),
        TEST(a_format_says_how_it_is_divided_and_ended),
        TEST(every_split_size_gives_the_same_records_at_the_same_offsets),
        TEST(a_file_may_be_longer_than_a_read),
        TEST(a_record_is_located_by_its_offset),
        TEST(a_file_that_ends_within_a_record_is_refused_by_name),
        TEST(a_file_truncated_after_planning_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
