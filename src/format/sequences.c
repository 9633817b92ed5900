/* The formats fastq and fasta. A record starts with a title line, and keeps all its bytes but the
 * last LF. Its fields are seen through a view, which joins the lines of a wrapped sequence. */
#include "base/log.h"
#include "base/text.h"
#include "format/implementations.h"
#include "format/json_writer.h"
#include "format/text_reader.h"

enum { ID, COMMENT, SEQUENCE, QUALITY };
static const char *const FIELDS[] = {"id", "comment", "sequence", "quality"};

/* The first record of some text. It is whole if it has a size, and else may yet become so unless it
 * has a fault. */
typedef struct {
    mr_bytes title;             /* Less its mark. */
    mr_bytes sequence, quality; /* With their line ends. */
    size_t size;
    const char *fault;
} entry;

static bool starts_with(mr_bytes text, char mark) {
    return text.size > 0 && *text.data == mark;
}

/* Returns false if more of the line may be still to come. */
static bool take_whole_line(mr_bytes *text, bool is_last, mr_bytes *line) {
    const size_t size = text->size;
    *line = mr_take_line(text);
    if (size > 0 && text->data[-1] == '\n') return true;
    *line = mr_without_cr(*line);
    return is_last;
}

static entry parse_fasta(mr_bytes text, bool is_last) {
    if (!starts_with(text, '>'))
        return (entry){.fault = "a FASTA record should start here, with \">\"; to read lines, give "
                                "--format lines"};
    const char *end = text.data + text.size, *next = text.data;
    do next = memchr(next + 1, '>', (size_t)(end - next - 1));
    while (next && next[-1] != '\n');
    if (!next && !is_last) return (entry){0};
    mr_bytes rest = mr_bytes_between(text.data + 1, next ? next : end);
    entry found = {.size = 1 + rest.size};
    found.title = mr_take_line(&rest);
    found.sequence = rest;
    return found;
}

/* A quality may start with "@" or "+", so only its length tells where a wrapped one ends. */
static entry parse_fastq(mr_bytes text, bool is_last) {
    static const char UNFINISHED[] = "the FASTQ record that starts here has no \"+\" line";
    if (!starts_with(text, '@'))
        return (entry){.fault = "a FASTQ record should start here, with \"@\"; to read lines, give "
                                "--format lines"};
    entry found = {0};
    mr_bytes rest = mr_bytes_after(text, 1), line;
    if (!take_whole_line(&rest, is_last, &found.title)) return (entry){0};
    size_t bases = 0, lines = 0, scores = 0;
    const char *start = rest.data;
    for (; !starts_with(rest, '+'); lines++) {
        if (starts_with(rest, '@') || (rest.size == 0 && is_last))
            return (entry){.fault = UNFINISHED};
        if (!take_whole_line(&rest, is_last, &line)) return (entry){0};
        bases += line.size;
    }
    found.sequence = mr_bytes_between(start, rest.data);
    if (!take_whole_line(&rest, is_last, &line)) return (entry){0};
    start = rest.data;
    do {
        if (!take_whole_line(&rest, is_last, &line)) return (entry){0};
        scores += line.size;
    } while (scores < bases && lines > 1 && line.size > 0);
    if (scores != bases)
        return (entry){.fault = "the FASTQ record that starts here is damaged or truncated: its "
                                "quality and its sequence differ in length"};
    found.quality = mr_bytes_between(start, rest.data);
    found.size = text.size - rest.size;
    return found;
}

static entry parse(const mr_format_spec *format, mr_bytes text, bool is_last) {
    if (text.size == 0) return (entry){0};
    if (mr_starts_with_line_end(text)) return (entry){.size = 1};
    if (format->framing == MR__FRAMING__FASTA) return parse_fasta(text, is_last);
    const entry found = parse_fastq(text, is_last);
    /* In a file, even an empty quality takes a line. */
    if (found.size == 0 || found.quality.size > 0) return found;
    return (entry){.fault = "the file ends within the FASTQ record that starts here"};
}

static size_t extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    return parse(format, text, is_last).size;
}

static const char *fault(const mr_format_spec *format, mr_bytes text, bool is_last, size_t *at) {
    return parse(format, text, is_last).fault;
}

/* A record may be a whole chromosome. *state is whether the text so far ends a line. */
static bool follow_fasta(const mr_format_spec *format, mr_bytes more, int *state) {
    if (more.size == 0) return false;
    if (*state && starts_with(more, '>')) return true;
    *state = more.data[more.size - 1] == '\n';
    return mr_bytes_find(more, mr_str("\n>"));
}

/* A line of a wrapped quality can pass for a title, but not for several records in a row. */
static mr_start_guess guess_fastq_start(const mr_format_spec *format, mr_bytes text) {
    enum { RECORDS_IN_A_ROW = 4 };
    for (const char *at = text.data, *end = text.data + text.size;
         (at = mr_bytes_find(mr_bytes_between(at, end), mr_str("\n@")));) {
        mr_bytes rest = mr_bytes_between(++at, end);
        for (int records = 0;;) {
            const entry found = parse(format, rest, false);
            if (found.fault) break;
            if (found.size == 0) return (mr_start_guess){0};
            if (found.title.data && ++records == RECORDS_IN_A_ROW)
                return (mr_start_guess){
                    .is_found = true, .is_sure = true, .offset = text.size - rest.size};
            rest = mr_bytes_after(rest, found.size);
        }
    }
    return (mr_start_guess){0};
}

static mr_start_guess guess_fasta_start(const mr_format_spec *format, mr_bytes text) {
    const char *found = mr_bytes_find(text, mr_str("\n>"));
    if (!found) return (mr_start_guess){0};
    return (mr_start_guess){
        .is_found = true, .is_sure = true, .offset = (size_t)(found + 1 - text.data)};
}

static mr_bytes trim(const mr_format_spec *format, mr_bytes whole) {
    return mr_starts_with_line_end(whole) ? MR_NO_VALUE : mr_without_ending(whole, mr_str("\n"));
}

static void write_unwrapped(mr_bytes lines, mr_buffer *out) {
    mr_buffer_append(out, mr_str("\""));
    while (lines.size > 0) mr_write_json_bytes(mr_trimmed(mr_take_line(&lines)), out);
    mr_buffer_append(out, mr_str("\""));
}

static mr_status write_entry(entry found, size_t field_count, mr_bytes record, uint32_t wanted,
                             mr_buffer *out, mr_error *err) {
    if (found.fault)
        return mr_error_set(err, MR_APP_FAILED, "%s: %s", mr_quote(record).text, found.fault);
    const mr_bytes title = mr_trimmed(found.title);
    size_t id_size = 0;
    while (id_size < title.size && !isblank((unsigned char)title.data[id_size])) id_size++;
    const mr_bytes texts[] = {[ID] = {title.data, id_size},
                              [COMMENT] = mr_bytes_after(title, id_size),
                              [SEQUENCE] = found.sequence,
                              [QUALITY] = found.quality};
    mr_buffer_append(out, mr_str("{"));
    for (size_t field = 0; field < field_count; field++) {
        if (!(wanted >> field & 1)) continue;
        mr_write_json_name(mr_str(FIELDS[field]), out);
        write_unwrapped(texts[field], out);
    }
    mr_buffer_append(out, mr_str("}"));
    return MR_OK;
}

static mr_status write_fastq(mr_bytes record, uint32_t wanted, mr_buffer *out, mr_error *err) {
    return write_entry(parse_fastq(record, true), QUALITY + 1, record, wanted, out, err);
}

static mr_status write_fasta(mr_bytes record, uint32_t wanted, mr_buffer *out, mr_error *err) {
    return write_entry(parse_fasta(record, true), SEQUENCE + 1, record, wanted, out, err);
}

static const mr_json_view FASTQ_VIEW = {
    .fields = FIELDS, .field_count = QUALITY + 1, .write = write_fastq};
static const mr_json_view FASTA_VIEW = {
    .fields = FIELDS, .field_count = SEQUENCE + 1, .write = write_fasta};

const mr_format mr_fastq_format = {
    .name = "fastq",
    .suffixes = {{".fastq"}, {".fq"}},
    .is_text = true,
    .holds_json = true,
    .has_rows = true,
    .view = &FASTQ_VIEW,
    .division = mr_divide_by_scan,
    .ending = mr_newline_ending,
    .open = mr_text_open,
    .next = mr_text_next,
    .number = mr_line_number,
    .extent = extent,
    .fault = fault,
    .guess_start = guess_fastq_start,
    .trim = trim,
};

const mr_format mr_fasta_format = {
    .name = "fasta",
    .suffixes = {{".fasta"}, {".fa"}},
    .is_text = true,
    .ends_anywhere = true,
    .holds_json = true,
    .has_rows = true,
    .view = &FASTA_VIEW,
    .division = mr_divide_by_scan,
    .ending = mr_newline_ending,
    .open = mr_text_open,
    .next = mr_text_next,
    .number = mr_line_number,
    .extent = extent,
    .fault = fault,
    .follow = follow_fasta,
    .guess_start = guess_fasta_start,
    .trim = trim,
};
