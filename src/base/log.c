#include "base/log.h"
#include "base/footer.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>
#include <utf8proc.h>

enum { QUOTED_BYTES = 120, LONGEST_ESCAPE = 4 };

mr_verbosity mr_log_verbosity;

/* The length of the character at the front of `text`, or 0 if it is invalid or a control. */
static size_t printable_length(mr_bytes text) {
    utf8proc_int32_t code;
    utf8proc_ssize_t length =
        utf8proc_iterate((const utf8proc_uint8_t *)text.data, (utf8proc_ssize_t)text.size, &code);
    return length > 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC ? (size_t)length : 0;
}

static size_t escape_byte(char byte, char *out) {
    const char *name = byte == '\t' ? "\\t" : byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : NULL;
    return (size_t)(name ? sprintf(out, "%s", name) : sprintf(out, "\\x%02x", (unsigned char)byte));
}

size_t mr_escape(mr_bytes text, const char *kept, char *out, size_t capacity) {
    size_t used = 0;
    while (text.size > 0 && used + LONGEST_ESCAPE < capacity) {
        size_t length = *text.data && strchr(kept, *text.data) ? 1 : printable_length(text);
        memcpy(out + used, text.data, length);
        used += length ? length : escape_byte(*text.data, out + used);
        text = mr_bytes_after(text, MR_MAX(length, 1));
    }
    out[used] = '\0';
    return used;
}

void mr_append_escaped(mr_buffer *out, mr_bytes text) {
    const size_t room = LONGEST_ESCAPE * (text.size + 1) + 1;
    char *shown = mr_buffer_reserve(out, room);
    out->size += mr_escape(text, "\t\n", shown, room);
}

void mr_log(const char *format, ...) {
    int saved_errno = errno;
    char message[32 * MR_KIB], line[48 * MR_KIB] = "millrace: ";
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(message, sizeof message, format, arguments) >= (int)sizeof message)
        strcpy(message + sizeof message - sizeof "[...]", "[...]");
    va_end(arguments);
    size_t length = strlen(line);
    length += mr_escape(mr_str(message), "\t\n", line + length, sizeof line - length);
    line[length++] = '\n';
    mr_footer_erase();
    while (write(STDERR_FILENO, line, length) < 0 && errno == EINTR) continue;
    errno = saved_errno;
}

mr_quoted mr_quote(mr_bytes bytes) {
    mr_quoted quoted = {"\""};
    mr_bytes start = {bytes.data, MR_MIN(bytes.size, (size_t)QUOTED_BYTES)};
    size_t length = 1 + mr_escape(start, "", quoted.text + 1, sizeof quoted.text - 1);
    snprintf(quoted.text + length, sizeof quoted.text - length, "\"%s",
             start.size < bytes.size ? "..." : "");
    return quoted;
}
