/* One error type. mr_error_set records the cause, mr_wrap prefixes what the caller was doing, and
 * both return the code. Bad input is an error; only our own bugs assert. */
#pragma once

#include "base/base.h"

/* These numbers cross the wire: append only. */
typedef enum {
    MR_OK = 0,
    MR_FAILED = 1,      /* Another attempt may succeed. */
    MR_USAGE = 2,       /* The command line asks for something impossible. */
    MR_BAD_INPUT = 3,   /* No attempt can succeed. */
    MR_APP_FAILED = 4,  /* The user's code failed or crashed. */
    MR_LOST_OUTPUT = 5, /* A map's output is missing or damaged. */
    MR_STOPPED = 6,     /* The user asked to stop. */
    MR_CLOSED = 7,      /* The other end of a pipe or socket is gone. */
    MR_BAD_FILE = 8,    /* An input file cannot be decoded, or ends in the middle of a record. */
    MR_FINISHED = 9,    /* The job is done, so there is nothing to go on with. */
    MR_TIMED_OUT = 10,  /* It was ended for taking too long. */
} mr_status;

typedef struct {
    mr_status code;
    char message[4096];
} mr_error;

MR_PRINTF(3, 4) mr_status mr_error_set(mr_error *err, mr_status code, const char *format, ...);
/* Appends the text of errno. The code is MR_FAILED, or MR_CLOSED for a broken pipe. */
MR_PRINTF(2, 3) mr_status mr_error_errno(mr_error *err, const char *format, ...);
MR_PRINTF(2, 3) mr_status mr_wrap(mr_error *err, const char *format, ...);
/* Adds to the end of the message: usually what to do next. */
MR_PRINTF(2, 3) mr_status mr_error_append(mr_error *err, const char *format, ...);

/* The static analyser sees one file at a time, and must be told that these report failure. */
#if defined __clang_analyzer__ && !defined MR_DEFINING_ERRORS
static inline mr_status mr_never_ok(mr_status code) {
    assert(code != MR_OK);
    return code;
}
#define mr_error_set(...) mr_never_ok(mr_error_set(__VA_ARGS__))
#define mr_error_errno(...) mr_never_ok(mr_error_errno(__VA_ARGS__))
#define mr_wrap(...) mr_never_ok(mr_wrap(__VA_ARGS__))
#define mr_error_append(...) mr_never_ok(mr_error_append(__VA_ARGS__))
#endif

/* Returns from a function that has nothing to clean up, if `call` fails. */
#define MR_TRY(call)                                                                               \
    do {                                                                                           \
        mr_status tried = (call);                                                                  \
        if (MR_UNLIKELY(tried != MR_OK)) return tried;                                             \
    } while (0)
