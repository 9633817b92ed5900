#include "base/orphans.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_LISTED = 8192 };

typedef struct {
    pid_t pids[MAX_LISTED];
    size_t count;
} pid_list;

static pid_t adopter;          /* A forked child is not one, though it inherits this. */
static char children_path[64]; /* RHEL 7 has no /proc/thread-self. */
static pid_list inherited;
static pid_list kept;

/* With system calls alone. */
static void list_children(pid_list *out) {
    out->count = 0;
    int fd = open(children_path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return;
    char text[512];
    pid_t pid = 0;
    for (ssize_t size; (size = read(fd, text, sizeof text)) > 0;) {
        for (ssize_t i = 0; i < size; i++) {
            if (text[i] == ' ' && out->count < MAX_LISTED) out->pids[out->count++] = pid;
            pid = text[i] == ' ' ? 0 : 10 * pid + (text[i] - '0');
        }
    }
    close(fd);
}

void mr_adopt_orphans(void) {
    if (adopter == getpid()) return;
    snprintf(children_path, sizeof children_path, "/proc/self/task/%d/children", getpid());
    list_children(&inherited);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    adopter = getpid();
}

void mr_keep_child(pid_t child) {
    assert(kept.count < MAX_LISTED);
    kept.pids[kept.count++] = child;
}

void mr_forget_child(pid_t child) {
    for (size_t i = 0; i < kept.count; i++)
        if (kept.pids[i] == child) kept.pids[i] = kept.pids[--kept.count];
}

static bool is_listed(const pid_list *list, pid_t pid) {
    for (size_t i = 0; i < list->count; i++)
        if (list->pids[i] == pid) return true;
    return false;
}

static bool is_left_alone(pid_t pid) {
    return is_listed(&kept, pid) || is_listed(&inherited, pid);
}

/* Each round makes orphans of the next generation. */
void mr_end_orphans(bool (*spares)(void *owner, pid_t child), void *owner) {
    pid_list children;
    for (size_t killed = adopter == getpid(); killed > 0;) {
        list_children(&children);
        killed = 0;
        for (size_t i = 0; i < children.count; i++) {
            pid_t pid = children.pids[i];
            if (!is_left_alone(pid) && !(spares && spares(owner, pid)) && kill(pid, SIGKILL) == 0)
                children.pids[killed++] = pid;
        }
        /* If a signal cuts a wait short, the next round finds that child again. */
        for (size_t i = 0; i < killed; i++) waitpid(children.pids[i], NULL, 0);
    }
}

void mr_reap_orphans(bool (*spares)(void *owner, pid_t child), void *owner) {
    siginfo_t ended = {0};
    if (adopter != getpid() || waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        ended.si_pid == 0)
        return;
    pid_list children;
    list_children(&children);
    for (size_t i = 0; i < children.count; i++) {
        pid_t pid = children.pids[i];
        if (!is_left_alone(pid) && !spares(owner, pid)) waitpid(pid, NULL, WNOHANG);
    }
}

static void end_all(int number) {
    mr_end_orphans(NULL, NULL);
    kill(0, SIGKILL);
}

void mr_lead_user_code(void) {
    signal(SIGHUP, end_all);
    signal(SIGTTOU, SIG_IGN); /* It may write to the terminal from the background. */
    signal(SIGTTIN, SIG_IGN); /* A prompt for a password fails, where it would stop the task. */
}
