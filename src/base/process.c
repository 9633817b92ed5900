#include "base/process.h"

#include "base/linux.h"
#include "base/memory.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void close_files_except(int kept_fd) {
    for (int fd = STDERR_FILENO + 1; fd < kept_fd; fd++) close(fd);
    mr_close_from(MR_MAX(kept_fd, STDERR_FILENO) + 1);
    close(STDIN_FILENO);
    if (open("/dev/null", O_RDONLY) != STDIN_FILENO) _exit(EXIT_FAILURE);
}

static mr_status fork_with_default_signals(int parent_death_signal, pid_t *pid, mr_error *err) {
    /* The child must not run one of the parent's handlers before it has reset them. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t parent = getpid();
    fflush(NULL);
    *pid = fork();
    mr_status status = *pid < 0 ? mr_error_errno(err, "start a process") : MR_OK;
    if (*pid == 0) {
        for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
        sigemptyset(&before);
        prctl(PR_SET_PDEATHSIG, parent_death_signal);
        if (getppid() != parent) _exit(EXIT_FAILURE);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

mr_status mr_fork_into(int outputs, int kept_fd, int parent_death_signal, pid_t *pid,
                       mr_error *err) {
    MR_TRY(fork_with_default_signals(parent_death_signal, pid, err));
    if (*pid > 0) return MR_OK;
    for (int fd = STDOUT_FILENO; outputs >= 0 && fd <= STDERR_FILENO; fd++) dup2(outputs, fd);
    close_files_except(kept_fd);
    return MR_OK;
}

mr_status mr_fork(int kept_fd, int parent_death_signal, pid_t *pid, mr_error *err) {
    return mr_fork_into(-1, kept_fd, parent_death_signal, pid, err);
}

mr_status mr_fork_between(int input, int output, int parent_death_signal, pid_t *pid,
                          mr_error *err) {
    MR_TRY(fork_with_default_signals(parent_death_signal, pid, err));
    if (*pid > 0) return MR_OK;
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    mr_close_from(STDERR_FILENO + 1);
    return MR_OK;
}

mr_status mr_fork_with_pair(int first, int second, int parent_death_signal, pid_t *pid,
                            mr_error *err) {
    enum { FIRST = 3, SECOND, OTHERS };
    MR_TRY(fork_with_default_signals(parent_death_signal, pid, err));
    if (*pid > 0) return MR_OK;
    /* Either may be where the other is to go. */
    first = fcntl(first, F_DUPFD, OTHERS);
    second = fcntl(second, F_DUPFD, OTHERS);
    if (first < 0 || second < 0 || dup2(first, FIRST) < 0 || dup2(second, SECOND) < 0)
        _exit(EXIT_FAILURE);
    mr_close_from(OTHERS);
    return MR_OK;
}

void mr_child_exit(int status) {
    fflush(NULL);
    _exit(status);
}

int mr_wait(pid_t pid) {
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR) continue;
    return status;
}

mr_exit_text mr_describe_exit(int wait_status) {
    mr_exit_text out;
    if (WIFSIGNALED(wait_status)) {
        const char *name = mr_signal_name(WTERMSIG(wait_status));
        snprintf(out.text, sizeof out.text, "was killed by SIG%s (%s)", name ? name : "NAL",
                 strsignal(WTERMSIG(wait_status)));
    } else {
        snprintf(out.text, sizeof out.text, "exited with status %d", WEXITSTATUS(wait_status));
    }
    return out;
}

uint64_t mr_random(void) {
    uint64_t number = 0;
    while (syscall(SYS_getrandom, &number, sizeof number, 0) < 0) {
        if (errno == EINTR) continue;
        /* Secrets are made of these, so nothing weaker will do. */
        perror("millrace: getrandom, which needs Linux 3.17 or RHEL 7's last kernel");
        _exit(EXIT_FAILURE);
    }
    return number;
}

/* /proc may belong to another namespace than getpid does. */
char *mr_descriptor_path(int fd) {
    char process[32] = "";
    if (readlink("/proc/self", process, sizeof process - 1) < 0)
        snprintf(process, sizeof process, "%d", getpid());
    return mr_sprintf("/proc/%s/fd/%d", process, fd);
}
