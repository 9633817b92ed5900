#include "format/framing.h"

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "format/csv.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_GROUP_LINES = 1000000, MAX_DELIMITER_SIZE = 256 };

/* Replaces \n, \r, \t, \0, \\ and \xHH in place. */
static mr_bytes unescape(char *text) {
    static const char NAMES[] = "nrt0\\", BYTES[] = "\n\r\t\0\\";
    char *to = text;
    for (const char *at = text; *at;) {
        const char *name = *at == '\\' && at[1] ? strchr(NAMES, at[1]) : NULL;
        if (name) {
            *to++ = BYTES[name - NAMES];
            at += 2;
        } else if (*at == '\\' && at[1] == 'x' && isxdigit((unsigned char)at[2]) &&
                   isxdigit((unsigned char)at[3])) {
            *to++ = (char)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
            at += 4;
        } else {
            *to++ = *at++;
        }
    }
    return mr_bytes_between(text, to);
}

static char *after_prefix(char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

mr_status mr_framing_parse(char *text, mr_format_spec *format, mr_error *err) {
    static const char *const NAMES[] = {[MR__FRAMING__LINES] = "lines",
                                        [MR__FRAMING__RAW] = "raw",
                                        [MR__FRAMING__FILES] = "files",
                                        [MR__FRAMING__PATHS] = "paths",
                                        [MR__FRAMING__CSV] = "csv"};
    for (format->framing = MR__FRAMING__LINES; format->framing < MR_COUNT(NAMES); format->framing++)
        if (strcmp(text, NAMES[format->framing]) == 0) return MR_OK;
    char *value;
    if ((value = after_prefix(text, "fixed:"))) {
        format->framing = MR__FRAMING__FIXED;
        return mr_parse_count(value, 1, MR_MAX_RECORD_SIZE, &format->size, err);
    }
    if ((value = after_prefix(text, "lines:"))) {
        format->framing = MR__FRAMING__LINE_GROUPS;
        return mr_parse_count(value, 1, MAX_GROUP_LINES, &format->size, err);
    }
    if ((value = after_prefix(text, "delimiter:"))) {
        format->framing = MR__FRAMING__DELIMITED;
        format->delimiter = mr_to_binary(unescape(value));
        if (format->delimiter.len > 0 && format->delimiter.len <= MAX_DELIMITER_SIZE) return MR_OK;
        return mr_error_set(err, MR_USAGE, "a delimiter has 1 to %d bytes", MAX_DELIMITER_SIZE);
    }
    return mr_error_set(
        err, MR_USAGE,
        "%s is not lines, raw, files, paths, csv, fixed:N, lines:N or delimiter:TEXT",
        mr_quote(mr_str(text)).text);
}

mr_status mr_separator_parse(char *text, mr_format_spec *format, mr_error *err) {
    mr_bytes separator = strcmp(text, "tab") == 0 ? mr_str("\t") : unescape(text);
    format->separator = mr_to_binary(separator);
    if (separator.size == 1 && !memchr("\"\r\n", *separator.data, 3)) return MR_OK;
    return mr_error_set(err, MR_USAGE, "%s is not one byte such as ';', '|' or '\\t'",
                        mr_quote(separator).text);
}

mr_format_spec mr_format_for(const mr_format_spec *given, mr_input input) {
    mr_format_spec format = given ? *given : (mr_format_spec)MR__FORMAT__INIT;
    if (format.framing == MR__FRAMING__AS_APP)
        format.framing = input == MR_INPUT_LINES   ? MR__FRAMING__LINES
                         : input == MR_INPUT_FILES ? MR__FRAMING__FILES
                                                   : MR__FRAMING__RAW;
    return format;
}

bool mr_format_is_text(const mr_format_spec *format) {
    return format->framing != MR__FRAMING__RAW && format->framing != MR__FRAMING__FIXED &&
           !mr_format_is_per_file(format);
}

/* In "a\n\n\nb", which two newlines are the delimiter "\n\n" depends on where one starts to look.
 */
static bool overlaps_itself(mr_bytes text) {
    for (size_t size = 1; size < text.size; size++)
        if (memcmp(text.data, text.data + text.size - size, size) == 0) return true;
    return false;
}

mr_bytes mr_format_landmark(const mr_format_spec *format) {
    if (format->exact_cuts) return mr_str("");
    mr_bytes delimiter = mr_from_binary(format->delimiter);
    if (format->framing == MR__FRAMING__DELIMITED && !overlaps_itself(delimiter)) return delimiter;
    return mr_str(mr_format_is_lines(format) ? "\n" : "");
}

static size_t extent_to(mr_bytes text, mr_bytes ending, bool is_last) {
    const char *found = mr_bytes_find(text, ending);
    return found ? (size_t)(found - text.data) + ending.size : is_last ? text.size : 0;
}

/* `end` is where LF, CRLF, a lone CR or the end of the text starts. */
static size_t extent_past_any_line_end(mr_bytes text, size_t end, bool is_last) {
    if (end == text.size || (text.data[end] == '\r' && end + 1 == text.size))
        return is_last ? text.size : 0;
    return end + 1 + (text.data[end] == '\r' && text.data[end + 1] == '\n');
}

static size_t line_extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    if (!format->cr_ends_line) return extent_to(text, mr_str("\n"), is_last);
    size_t end = 0;
    while (end < text.size && text.data[end] != '\n' && text.data[end] != '\r') end++;
    return extent_past_any_line_end(text, end, is_last);
}

static size_t group_extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    size_t size = 0;
    for (uint64_t lines = 0; lines < format->size; lines++) {
        size_t line = line_extent(format, mr_bytes_after(text, size), is_last);
        if (line == 0) return 0;
        size += line;
    }
    return size;
}

size_t mr_record_extent(const mr_format_spec *format, mr_bytes text, bool is_last) {
    size_t end;
    switch (format->framing) {
    case MR__FRAMING__LINES:
    case MR__FRAMING__RAW: return line_extent(format, text, is_last);
    case MR__FRAMING__CSV:
        end = mr_csv_row_end(text, mr_format_separator(format));
        return end == SIZE_MAX ? 0 : extent_past_any_line_end(text, end, is_last);
    case MR__FRAMING__FIXED: return text.size >= format->size ? format->size : 0;
    case MR__FRAMING__LINE_GROUPS: return group_extent(format, text, is_last);
    case MR__FRAMING__DELIMITED: return extent_to(text, mr_from_binary(format->delimiter), is_last);
    default: return is_last ? text.size : 0;
    }
}

size_t mr_whole_records(const mr_format_spec *format, mr_bytes text, bool is_last) {
    size_t size = 0;
    if (mr_format_is_lines(format)) {
        const char *newline = memrchr(text.data, '\n', text.size);
        if (newline) size = (size_t)(newline + 1 - text.data);
    }
    for (size_t extent;
         (extent = mr_record_extent(format, mr_bytes_after(text, size), is_last)) > 0;)
        size += extent;
    return size;
}

static mr_bytes without_ending(mr_bytes record, mr_bytes ending) {
    bool ends = record.size >= ending.size &&
                mr_bytes_equal(mr_bytes_after(record, record.size - ending.size), ending);
    return (mr_bytes){record.data, record.size - (ends ? ending.size : 0)};
}

static bool holds_only(mr_bytes text, const char *bytes) {
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || !strchr(bytes, text.data[i])) return false;
    return true;
}

mr_bytes mr_take_record(const mr_format_spec *format, mr_bytes *records) {
    mr_bytes whole = {records->data, mr_record_extent(format, *records, true)};
    *records = mr_bytes_after(*records, whole.size);
    mr_bytes line = without_ending(whole, mr_str("\n"));
    switch (format->framing) {
    case MR__FRAMING__RAW: return line;
    case MR__FRAMING__LINES:
    case MR__FRAMING__LINE_GROUPS:
        return line.size < whole.size || format->cr_ends_line ? mr_without_cr(line) : line;
    case MR__FRAMING__CSV:
        line = mr_without_cr(line);
        return holds_only(line, (char[]){mr_format_separator(format), ' ', '\0'}) ? MR_NO_VALUE
                                                                                  : line;
    case MR__FRAMING__DELIMITED: return without_ending(whole, mr_from_binary(format->delimiter));
    default: return whole;
    }
}

mr_bytes mr_clean_record(const mr_format_spec *format, mr_bytes record, mr_buffer *room) {
    if ((format->framing != MR__FRAMING__CSV && format->framing != MR__FRAMING__LINE_GROUPS) ||
        !memchr(record.data, '\r', record.size))
        return record;
    room->size = 0;
    while (memchr(record.data, '\n', record.size)) {
        mr_buffer_append(room, mr_take_line(&record));
        mr_buffer_append(room, mr_str("\n"));
    }
    mr_buffer_append(room, record);
    return mr_buffer_bytes(room);
}

mr_bytes mr_record_ending(const mr_format_spec *format) {
    if (format->framing == MR__FRAMING__DELIMITED) return mr_from_binary(format->delimiter);
    return mr_str(format->framing == MR__FRAMING__FIXED ? "" : "\n");
}

const char *mr_leftover_fault(const mr_format_spec *format, mr_bytes leftover) {
    if (format->framing == MR__FRAMING__CSV) return "a quote in this row is never closed";
    if (format->framing == MR__FRAMING__FIXED)
        return "the file ends within a record: its size is no multiple of the N in fixed:N";
    return holds_only(leftover, " \t\r\n")
               ? NULL
               : "the file ends within a record: it has fewer lines left than the N in lines:N";
}
