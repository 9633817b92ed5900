#include "session/program.h"

#include "base/log.h"
#include "session/interrupt.h"

#include <stdlib.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

/* Else one of our files could take a closed stream's number, and get messages written into it.
 * Each is opened the wrong way round, so that using it still fails. */
static void fill_standard_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) != fd)
            _exit(EXIT_FAILURE);
}

int mr_program_run(mr_status (*body)(int argc, char **argv, mr_error *err), int argc, char **argv) {
    fill_standard_streams();
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN); /* These two become errors that name the file. */
    signal(SIGXFSZ, SIG_IGN);
    mr_error err;
    mr_status status = body(argc, argv, &err);
    if (status == MR_OK) return EXIT_SUCCESS;
    mr_log("%s", err.message);
    return status == MR_USAGE ? EXIT_USAGE : status == MR_STOPPED ? MR_EXIT_STOPPED : EXIT_FAILURE;
}

mr_status mr_reserve_standard_output(mr_file *out, mr_error *err) {
    MR_TRY(mr_file_duplicate(out, STDOUT_FILENO, "standard output", err));
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return MR_OK;
}
