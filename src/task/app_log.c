#include "task/app_log.h"

#include "base/log.h"
#include "task/command_log.h"

#include <stdio.h>
#include <unistd.h>

typedef struct {
    mr_file file;
    FILE **variable, *plain, *tapped;
} stream;

static stream streams[] = {{{"standard output", STDOUT_FILENO}, &stdout},
                           {{"standard error", STDERR_FILENO}, &stderr}};
static mr_context *listener;

static ssize_t write_both(void *cookie, const char *text, size_t size) {
    mr_file *file = &((stream *)cookie)->file;
    mr_error ignored;
    if (listener && listener->assignment) mr_command_log_add(listener, (mr_bytes){text, size});
    if (isatty(file->fd)) mr_file_write(file, mr_str(MR_ERASE_BELOW), &ignored); /* The bars. */
    return mr_file_write(file, (mr_bytes){text, size}, &ignored) == MR_OK ? (ssize_t)size : 0;
}

/* It is never closed, since the app may keep the pointer. */
static FILE *open_tap(stream *self) {
    FILE *tap = mr_allocated(fopencookie(self, "w", (cookie_io_functions_t){.write = write_both}));
    setvbuf(tap, NULL, self->file.fd == STDERR_FILENO ? _IONBF : _IOLBF, 0);
    tap->_fileno = self->file.fd; /* For fileno(). */
    return tap;
}

void mr_app_log_start(mr_context *context) {
    if (!*context->job->plugin || !*context->job->log_folder) return;
    listener = context;
    for (stream *each = streams; each < streams + MR_COUNT(streams); each++) {
        if (!each->tapped) each->tapped = open_tap(each);
        each->plain = *each->variable;
        *each->variable = each->tapped;
    }
}

void mr_app_log_stop(void) {
    fflush(stdout);
    for (size_t i = 0; listener && i < MR_COUNT(streams); i++)
        *streams[i].variable = streams[i].plain;
    listener = NULL;
}
