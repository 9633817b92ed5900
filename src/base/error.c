#define MR_DEFINING_ERRORS
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FORMAT_AT(err, offset, format)                                                             \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf((err)->message + (offset), sizeof(err)->message - (offset), format, arguments);  \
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
