#define MR_DEFINING_ERRORS
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A message that does not fit loses its middle, since the cause is usually at its end. */
MR_PRINTF(3, 0)
static void format_at(mr_error *err, size_t offset, const char *format, va_list arguments) {
    enum { SIZE = sizeof err->message, HALF = SIZE / 2 };
    static const char GAP[] = "[...]";
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(err->message + offset, SIZE - offset, format, arguments);
    char *whole =
        size > 0 && offset + (size_t)size >= SIZE ? malloc(offset + (size_t)size + 1) : NULL;
    if (whole) {
        memcpy(whole, err->message, offset);
        vsnprintf(whole + offset, (size_t)size + 1, format, again);
        memcpy(err->message + HALF - strlen(GAP), GAP, strlen(GAP));
        memcpy(err->message + HALF, whole + offset + size + 1 - HALF, HALF);
    }
    free(whole);
    va_end(again);
}

#define FORMAT_AT(err, offset, format)                                                             \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        format_at(err, offset, format, arguments);                                                 \
        va_end(arguments);                                                                         \
    } while (0)

mr_status mr_error_set(mr_error *err, mr_status code, const char *format, ...) {
    FORMAT_AT(err, 0, format);
    return err->code = code;
}

mr_status mr_error_errno(mr_error *err, const char *format, ...) {
    int number = errno;
    FORMAT_AT(err, 0, format);
    err->code = number == EPIPE ? MR_CLOSED : MR_FAILED;
    mr_error_append(err, ": %s", strerror(number));
    errno = number;
    return err->code;
}

mr_status mr_wrap(mr_error *err, const char *format, ...) {
    mr_error cause = *err;
    FORMAT_AT(err, 0, format);
    return mr_error_append(err, ": %s", cause.message);
}

mr_status mr_error_append(mr_error *err, const char *format, ...) {
    size_t length = strlen(err->message);
    FORMAT_AT(err, length, format);
    return err->code;
}
