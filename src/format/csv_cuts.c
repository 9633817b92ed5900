#include "format/csv_cuts.h"

#include "base/memory.h"
#include "format/csv_scan.h"
#include "format/reader.h"

#include <stdlib.h>

enum { READ_SIZE = 128 * MR_KIB };

/* A comment's quotes mean nothing, and the scan does not know comments. */
static bool can_be_scanned(const mr_format_spec *format) {
    return format->framing == MR__FRAMING__CSV && format->comment.len == 0;
}

bool mr_input_is_cut_by_ranges(const mr_input_file *input, const mr_format_spec *format) {
    const mr_format_spec own = mr_format_spec_of_file(format, input);
    return can_be_scanned(&own) && mr_input_is_plain(input, &own);
}

/* The scan runs from the first line that starts in the range, or the file's first row, to the first
 * line that starts after the range. */
typedef struct {
    mr_row_syntax syntax;
    uint64_t position, end;
    bool has_started, has_ended;
    mr_csv_state states[2];
    Mr__RangeScan *ways;
} range_scan;

/* The size of the text up to and with the first LF at or after `from`; 0 if there is none. */
static size_t through_line(mr_bytes text, uint64_t from) {
    const char *newline =
        from < text.size ? memchr(text.data + from, '\n', text.size - from) : NULL;
    return newline ? (size_t)(newline + 1 - text.data) : 0;
}

/* Until it has a cut, the way that began in quotes stops after each line that has a quote. */
static void follow_from_quotes(range_scan *scan, mr_bytes text, uint64_t offset) {
    mr_csv_state *state = &scan->states[MR_IN_QUOTES];
    uint64_t *cut = &scan->ways[MR_IN_QUOTES].cut;
    while (text.size > 0 && *state != MR_CSV_MALFORMED) {
        const char *from = *state == MR_CSV_QUOTED ? memchr(text.data, '"', text.size) : text.data;
        if (!from && !scan->syntax.escape) return;
        const size_t line = from && !*cut ? through_line(text, (size_t)(from - text.data)) : 0;
        const size_t size = line > 0 ? line : text.size;
        mr_csv_scan((mr_bytes){text.data, size}, scan->syntax, state);
        offset += size;
        if (line > 0 && *state == MR_CSV_FIELD_START) *cut = offset;
        text = mr_bytes_after(text, size);
    }
}

static void take_block(range_scan *scan, mr_bytes block) {
    const uint64_t offset = scan->position;
    const size_t last_line = through_line(block, scan->end - 1 - MR_MIN(offset, scan->end - 1));
    scan->position += block.size;
    scan->has_ended = last_line > 0;
    if (scan->has_ended) block.size = last_line;
    size_t skipped = 0;
    if (!scan->has_started) {
        skipped = through_line(block, 0);
        if (skipped == 0 || offset + skipped > scan->end - 1) {
            scan->has_ended = skipped > 0 || scan->position >= scan->end - 1;
            return;
        }
        scan->has_started = true;
        scan->ways[MR_AT_ROW].cut = offset + skipped;
    }
    block = mr_bytes_after(block, skipped);
    if (scan->states[MR_AT_ROW] != MR_CSV_MALFORMED)
        mr_csv_scan(block, scan->syntax, &scan->states[MR_AT_ROW]);
    follow_from_quotes(scan, block, offset + skipped);
}

static mr_status read_range(const mr_input_file *input, const mr_unpack_rules *rules,
                            range_scan *scan, mr_error *err) {
    mr_stream *stored;
    MR_TRY(mr_stored_open(input, scan->position, scan->end + MR_KIB, &stored, err));
    char *block = mr_resize(NULL, READ_SIZE, 1);
    mr_status status = MR_OK;
    for (size_t size = 1; size > 0 && !scan->has_ended;) {
        const uint64_t wanted = scan->position < scan->end ? scan->end - scan->position : READ_SIZE;
        status = stored->read(stored, block, MR_MIN(wanted + MR_KIB, READ_SIZE), &size, err);
        if (status != MR_OK) break;
        take_block(scan, (mr_bytes){block, size});
        if (rules->bytes_done) *rules->bytes_done += size;
    }
    if (status == MR_OK) status = mr_stored_verify(stored, err);
    free(block);
    mr_stream_close(stored);
    return status;
}

static mr_range_edge edge_of(mr_csv_state state) {
    if (state == MR_CSV_MALFORMED) return MR_PAST_FAULT;
    return state == MR_CSV_QUOTED || state == MR_CSV_ESCAPED ? MR_IN_QUOTES : MR_AT_ROW;
}

mr_status mr_scan_range(const mr_input_file *input, const mr_unpack_rules *rules, uint64_t offset,
                        uint64_t length, Mr__RangeScan ways[2], mr_error *err) {
    mr_reader reader = {*rules->format};
    const mr_status status = mr_reader_open(&reader, input, 0, 1, err);
    const uint64_t first_row = reader.buffer_offset;
    const bool is_csv =
        can_be_scanned(&reader.file_format) && mr_input_is_plain(reader.input, &reader.file_format);
    range_scan scan = {.syntax = mr_row_syntax_of(&reader.file_format),
                       .position = offset > first_row ? offset - 1 : first_row,
                       .end = offset + length,
                       .has_started = offset <= first_row,
                       .states = {MR_CSV_FIELD_START, MR_CSV_QUOTED},
                       .ways = ways};
    mr_reader_free(&reader);
    ways[MR_AT_ROW] = ways[MR_IN_QUOTES] = (Mr__RangeScan)MR__RANGE_SCAN__INIT;
    MR_TRY(status);
    if (is_csv && scan.end > first_row) MR_TRY(read_range(input, rules, &scan, err));
    ways[MR_AT_ROW].end = edge_of(scan.states[MR_AT_ROW]);
    ways[MR_IN_QUOTES].end = edge_of(scan.states[MR_IN_QUOTES]);
    return MR_OK;
}

void mr_input_take_range(mr_input_file *input, const mr_unpacked *range, mr_range_edge *edge) {
    const Mr__RangeScan *way = range && *edge < range->n_ways ? range->ways[*edge] : NULL;
    *edge = way ? (mr_range_edge)way->end : MR_PAST_FAULT;
    const uint64_t last = input->n_cuts > 0 ? input->cuts[input->n_cuts - 1] : 0;
    if (way && way->cut > last && way->cut < input->size)
        MR_PUSH(input->cuts, input->n_cuts, way->cut);
}
