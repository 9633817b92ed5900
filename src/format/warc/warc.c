/* The format warc, of ISO 28500, which WET and WAT files have too.
 *
 * A record is a version line, headers, an empty line, a block of Content-Length bytes and two CRLF.
 * It keeps all of those, so records that are written one after another are WARC again. Reading one
 * costs only a look at its headers: its block is decoded when a field needs that. */
#include "base/log.h"
#include "base/text.h"
#include "format/implementations.h"
#include "format/json_writer.h"
#include "format/text_reader.h"
#include "format/warc/headers.h"
#include "format/warc/payload.h"

enum { TYPE, ID, URL, DATE, HEADERS, STATUS, HTTP_HEADERS, BODY };
static const char *const FIELDS[] = {"type",    "id",     "url",          "date",
                                     "headers", "status", "http_headers", "body"};

/* How far the records after a damaged one are followed, before they are believed. */
enum { CONFIRMING_SIZE = 4 * MR_MIB };
/* How far its head is searched for a sign that it is a record. */
enum { HEAD_SIZE = 64 * MR_KIB };

static const char VERSION_START[] = "WARC/", TRAILER[] = "\r\n\r\n";

/* The first record of some text. It is whole if it has a size, and else may yet become so unless it
 * has a fault. */
typedef struct {
    mr_bytes headers, block;
    size_t size;
    const char *fault;
} warc_record;

static bool read_length(mr_bytes text, uint64_t *length) {
    *length = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!isdigit((unsigned char)text.data[i]) || *length > UINT64_MAX / 100) return false;
        *length = *length * 10 + (uint64_t)(text.data[i] - '0');
    }
    return text.size > 0;
}

static warc_record parse(mr_bytes text, bool is_last) {
    const warc_record unfinished = {.fault =
                                        is_last ? "the file ends within this WARC record" : NULL};
    if (memcmp(text.data, VERSION_START, MR_MIN(text.size, strlen(VERSION_START))) != 0)
        return (warc_record){.fault = "a WARC record should start here, with \"WARC/\"; to read "
                                      "lines, give --format lines"};
    warc_record found = {0};
    mr_bytes rest = text;
    uint64_t length;
    mr_take_line(&rest);
    if (!mr_take_headers(&rest, &found.headers)) return unfinished;
    if (!read_length(mr_find_header(found.headers, "Content-Length"), &length))
        return (warc_record){.fault = "this WARC record has no Content-Length"};
    if (length > MR_MAX_RECORD_SIZE)
        return (warc_record){.fault =
                                 "this WARC record's Content-Length is over the limit of 1 GiB"};
    if (rest.size < length + strlen(TRAILER)) return unfinished;
    if (!mr_bytes_start_with(mr_bytes_after(rest, length), mr_str(TRAILER)))
        return (warc_record){.fault = "this WARC record is damaged: it does not "
                                      "end where its Content-Length says"};
    found.block = (mr_bytes){rest.data, length};
    found.size = text.size - rest.size + length + strlen(TRAILER);
    return found;
}

static size_t extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    return mr_starts_with_line_end(text) ? 1 : parse(text, is_last).size;
}

static const char *fault(const mr_format_spec *format, mr_bytes text, bool is_last, size_t *at) {
    return parse(text, is_last).fault;
}

/* Whether text starts as a record does, however damaged. */
static bool has_record_head(mr_bytes text, bool is_last, bool *needs_more) {
    if (mr_bytes_start_with(text, mr_str(VERSION_START))) return true;
    *needs_more = text.size < HEAD_SIZE && !is_last;
    if (*needs_more || mr_starts_with_line_end(text)) return false;
    mr_bytes headers;
    text.size = MR_MIN(text.size, (size_t)HEAD_SIZE);
    mr_take_line(&text);
    mr_take_headers(&text, &headers);
    return mr_find_header(headers, "WARC-Record-ID").data != NULL;
}

/* Whether it has swallowed a second record, or holds the first of a WARC file. */
static bool holds_record(mr_bytes record) {
    mr_bytes headers, block = record;
    mr_take_headers(&block, &headers);
    return mr_bytes_find(block, mr_str("\nWARC-Record-ID:"));
}

/* Whether the text ends in the head of an HTTP message or of a record, so that what follows is
 * that one's content. A record with no block ends in two empty lines, and so does not. */
static bool ends_in_head(mr_bytes record) {
    mr_bytes headers, block = record;
    if (!mr_take_headers(&block, &headers) || block.size == 0) return true;
    const bool is_http = mr_bytes_start_with(block, mr_str("HTTP/"));
    return is_http && mr_take_headers(&block, &headers) && block.size == 0;
}

/* Whether a fair number of records follow one another from here on. Those of a WARC file within a
 * block are soon followed by the rest of the block, or by one empty line too many. */
static bool starts_run(mr_bytes text, bool is_last, bool *needs_more) {
    for (size_t size = 0; size < CONFIRMING_SIZE;) {
        const mr_bytes rest = mr_bytes_after(text, size);
        if (rest.size == 0 && is_last) break;
        const warc_record next = parse(rest, is_last);
        *needs_more = next.size == 0 && !next.fault;
        /* It may be another damaged record, which is then judged in its turn. */
        if (next.fault) return has_record_head(rest, is_last, needs_more);
        if (next.size == 0) return false;
        size += next.size;
    }
    return true;
}

/* The next record follows a trailer. A block may hold records too, and those must not be taken for
 * the file's own, so any sign of that leaves the end uncertain. */
static size_t damaged_extent(mr_bytes text, bool is_last, bool *needs_more) {
    const char *found = mr_bytes_find(text, mr_str("\r\n\r\nWARC/"));
    const mr_bytes record = found ? mr_bytes_between(text.data, found + strlen(TRAILER)) : text;
    if (!has_record_head(text, is_last, needs_more)) return 0;
    if (!found) {
        *needs_more = !is_last;
        /* The last record, unless it is truncated. */
        const bool is_whole =
            is_last && parse(text, false).fault && text.size > strlen(TRAILER) &&
            memcmp(text.data + text.size - strlen(TRAILER), TRAILER, strlen(TRAILER)) == 0;
        return is_whole && !holds_record(text) ? text.size : 0;
    }
    if (ends_in_head(record) || holds_record(record)) return 0;
    return starts_run(mr_bytes_after(text, record.size), is_last, needs_more) ? record.size : 0;
}

static mr_bytes trim(const mr_format_spec *format, mr_bytes whole) {
    return mr_starts_with_line_end(whole) ? MR_NO_VALUE : whole;
}

static mr_bytes ending(const mr_format_spec *format) {
    return mr_str("");
}

/* The block as an HTTP response. Any other block has no status, and is all payload. */
typedef struct {
    mr_bytes status, headers, payload;
} response;

/* A revisit record may hold the head of a response. */
static response parse_response(const warc_record *record) {
    const mr_bytes type = mr_find_header(record->headers, "WARC-Type");
    const response other = {.payload = record->block};
    if (!mr_is_word(type, "response") && !mr_is_word(type, "revisit")) return other;
    if (!mr_bytes_start_with(record->block, mr_str("HTTP/"))) return other;
    response found = other;
    do { /* Interim responses, such as 100 Continue, come before the real one. */
        const mr_bytes line = mr_take_line(&found.payload);
        const char *space = memchr(line.data, ' ', line.size);
        if (!space) return other;
        found.status = mr_trimmed(mr_bytes_between(space, line.data + line.size));
        found.status.size = MR_MIN(found.status.size, strlen("200"));
        uint64_t code;
        if (!read_length(found.status, &code) || code < 100) return other;
        mr_take_headers(&found.payload, &found.headers);
    } while (*found.status.data == '1' && mr_bytes_start_with(found.payload, mr_str("HTTP/")));
    return found;
}

static void write_text(mr_bytes text, mr_buffer *out) {
    mr_buffer_append(out, mr_str(text.data ? "\"" : "null"));
    if (!text.data) return;
    mr_write_json_bytes(text, out);
    mr_buffer_append(out, mr_str("\""));
}

/* Some writers of WARC 1.0 put the address in angle brackets. */
static mr_bytes url_of(const warc_record *record) {
    const mr_bytes url = mr_find_header(record->headers, "WARC-Target-URI");
    const bool has_brackets = url.size >= 2 && *url.data == '<' && url.data[url.size - 1] == '>';
    return has_brackets ? (mr_bytes){url.data + 1, url.size - 2} : url;
}

static mr_status write_body(const warc_record *record, response http, mr_buffer *out,
                            mr_error *err) {
    mr_buffer room = {0};
    mr_status status = MR_OK;
    if (http.status.data) {
        const bool is_truncated = mr_find_header(record->headers, "WARC-Truncated").data ||
                                  mr_find_header(record->headers, "WARC-Segment-Number").data;
        status = mr_decode_payload(http.headers, is_truncated, &http.payload, &room, err);
    }
    if (status == MR_OK) write_text(http.payload, out);
    mr_buffer_free(&room);
    if (status == MR_OK) return MR_OK;
    const mr_bytes url = url_of(record);
    return mr_wrap(err, "the response from %s", mr_quote(url.data ? url : mr_str("")).text);
}

static mr_status write_view(mr_bytes text, uint32_t wanted, mr_buffer *out, mr_error *err) {
    const warc_record record = parse(text, true);
    if (record.fault)
        return mr_error_set(err, MR_APP_FAILED, "%s is no WARC record", mr_quote(text).text);
    const response http = wanted >> STATUS ? parse_response(&record) : (response){0};
    mr_buffer_append(out, mr_str("{"));
    for (size_t field = 0; field < MR_COUNT(FIELDS); field++) {
        if (!(wanted >> field & 1)) continue;
        mr_write_json_name(mr_str(FIELDS[field]), out);
        if ((field == STATUS || field == HTTP_HEADERS) && !http.status.data) {
            write_text(MR_NO_VALUE, out);
            continue;
        }
        switch (field) {
        case TYPE: write_text(mr_find_header(record.headers, "WARC-Type"), out); break;
        case ID: write_text(mr_find_header(record.headers, "WARC-Record-ID"), out); break;
        case URL: write_text(url_of(&record), out); break;
        case DATE: write_text(mr_find_header(record.headers, "WARC-Date"), out); break;
        case HEADERS: mr_write_headers(record.headers, out); break;
        case STATUS: mr_buffer_append(out, http.status); break;
        case HTTP_HEADERS: mr_write_headers(http.headers, out); break;
        default: MR_TRY(write_body(&record, http, out, err));
        }
    }
    mr_buffer_append(out, mr_str("}"));
    return MR_OK;
}

/* By custom each member or frame is one record. Any other start may be that of a record which a
 * payload holds. */
static mr_start_guess guess_start(const mr_format_spec *format, mr_bytes text) {
    if (mr_bytes_start_with(text, mr_str(VERSION_START)))
        return (mr_start_guess){.is_found = true, .is_sure = true};
    const char *end = text.data + text.size;
    for (const char *at = text.data;
         (at = mr_bytes_find(mr_bytes_between(at, end), mr_str("\r\n\r\nWARC/")));) {
        at += strlen(TRAILER);
        if (!parse(mr_bytes_between(at, end), false).fault)
            return (mr_start_guess){.is_found = true, .offset = (size_t)(at - text.data)};
    }
    return (mr_start_guess){0};
}

static const mr_json_view VIEW = {.fields = FIELDS,
                                  .field_count = MR_COUNT(FIELDS),
                                  .numbers = 1 << STATUS,
                                  .maps = 1 << HEADERS | 1 << HTTP_HEADERS,
                                  .bytes = 1 << BODY,
                                  .is_for_user_code = true,
                                  .write = write_view};

const mr_format mr_warc_format = {
    .name = "warc",
    .suffixes = {{".warc"}, {".wet"}, {".wat"}},
    .is_text = true,
    .holds_json = true,
    .has_rows = true,
    .is_numbered_by_record = true,
    .view = &VIEW,
    .division = mr_divide_by_scan,
    .ending = ending,
    .open = mr_text_open,
    .next = mr_text_next,
    .number = mr_record_number,
    .extent = extent,
    .fault = fault,
    .damaged_extent = damaged_extent,
    .guess_start = guess_start,
    .trim = trim,
};
