#include "format/row_options.h"

#include "base/log.h"
#include "format/escapes.h"

mr_status mr_separator_parse(char *text, mr_format_spec *format, mr_error *err) {
    format->blanks = strcmp(text, "blanks") == 0;
    if (format->blanks) {
        format->separator = mr_to_binary(mr_str(" "));
        return MR_OK;
    }
    mr_bytes separator = strcmp(text, "tab") == 0 ? mr_str("\t") : mr_unescape(text);
    format->separator = mr_to_binary(separator);
    if (separator.size == 1 && !memchr("\"\r\n", *separator.data, 3)) return MR_OK;
    return mr_error_set(err, MR_USAGE, "%s is not blanks, or one byte such as ';', '|' or '\\t'",
                        mr_quote(separator).text);
}

mr_status mr_escape_parse(const char *text, mr_format_spec *format, mr_error *err) {
    if (strlen(text) != 1 || strchr("\r\n", *text))
        return mr_error_set(err, MR_USAGE, "%s is not one byte such as '\\'",
                            mr_quote(mr_str(text)).text);
    /* A quote before a quote is how CSV is read anyway. */
    format->escape = mr_to_binary(mr_str(*text == '"' ? "" : text));
    return MR_OK;
}

mr_status mr_comment_parse(const char *text, mr_format_spec *format, mr_error *err) {
    format->comment = mr_to_binary(mr_str(text));
    if (!strpbrk(text, "\r\n")) return MR_OK;
    return mr_error_set(err, MR_USAGE, "the prefix cannot hold a line end");
}

mr_status mr_decimal_mark_parse(const char *text, mr_format_spec *format, mr_error *err) {
    format->decimal_comma = strcmp(text, ",") == 0;
    if (format->decimal_comma || strcmp(text, ".") == 0) return MR_OK;
    return mr_error_set(err, MR_USAGE, "%s is not . or ,", mr_quote(mr_str(text)).text);
}
