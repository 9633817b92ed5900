#include "runtime/c/scout.h"

#include "base/folder.h"
#include "base/machine_fault.h"
#include "base/process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

struct mr_scout_news {
    volatile uint64_t passed; /* How many records the child has got past. */
    volatile bool has_returned, blames_machine;
    mr_error error; /* If it has returned. */
};

/* A child would lack the other threads. */
static bool has_one_thread(void) {
    mr_strings threads = mr_folder_children("/proc/self/task");
    mr_strings_free(threads.items, threads.count);
    return threads.count == 1;
}

void mr_scout_start(mr_scout *scout, mr_account *account) {
    if (!account->assignment->searches || !has_one_thread()) return;
    void *page =
        mmap(NULL, sizeof *scout->news, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    scout->news = mr_allocated(page == MAP_FAILED ? NULL : page);
    account->progress->restarts_clock = true;
}

/* So that the child's reading does not move the task's place in any file. */
static void reopen_files(void) {
    mr_strings paths = mr_folder_children("/proc/self/fd");
    for (size_t i = 0; i < paths.count; i++) {
        const int fd = (int)strtol(strrchr(paths.items[i], '/') + 1, NULL, 10);
        struct stat info;
        if (fd <= STDERR_FILENO || fstat(fd, &info) != 0 || !S_ISREG(info.st_mode)) continue;
        const int own = open(paths.items[i], fcntl(fd, F_GETFL) & (O_ACCMODE | O_APPEND));
        if (own < 0) continue;
        lseek(own, lseek(fd, 0, SEEK_CUR), SEEK_SET);
        dup3(own, fd, O_CLOEXEC);
        close(own);
    }
    mr_strings_free(paths.items, paths.count);
}

static void become_child(mr_scout *scout) {
    scout->is_child = true;
    scout->begun = 1;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    reopen_files();
    mr_watch_for_machine_fault(&scout->news->blames_machine);
    errno = 0;
}

/* Leaves in the news how the child fared. */
static mr_status send_child(mr_scout *scout, mr_account *account) {
    struct mr_scout_news *news = scout->news;
    const mr_progress before = *account->progress;
    *news = (struct mr_scout_news){0};
    fflush(NULL);
    const pid_t pid = fork();
    if (pid < 0) return mr_error_errno(&account->error, "start a process");
    if (pid == 0) {
        become_child(scout);
        return MR_OK;
    }
    const int wait_status = mr_wait(pid);
    *account->progress = before;
    if (mr_death_blames_machine(wait_status)) news->blames_machine = true;
    if (!news->has_returned)
        mr_error_set(&news->error, MR_APP_FAILED, "the app %s", mr_describe_exit(wait_status).text);
    return MR_OK;
}

bool mr_scout_clears(mr_scout *scout, mr_account *account) {
    struct mr_scout_news *news = scout->news;
    if (scout->is_child) {
        news->passed = scout->begun++;
        return true;
    }
    for (int tries = 0; tries < 2 && scout->safe == 0; tries++) {
        if (send_child(scout, account) != MR_OK) return false;
        if (scout->is_child) return true;
        scout->safe = news->passed;
    }
    if (scout->safe > 0) {
        scout->safe--;
        return true;
    }
    if (news->error.code == MR_APP_FAILED && !news->blames_machine &&
        mr_skips_has_room(&account->skips))
        mr_skips_prove(&account->skips, mr_progress_place(account->progress), news->error.message);
    else
        account->error = news->error;
    return false;
}

void mr_scout_turn_back(mr_scout *scout, const mr_account *account) {
    struct mr_scout_news *news = scout->news;
    scout->safe = 0;
    if (!scout->is_child) return;
    if (account->error.code == MR_OK) news->passed = scout->begun;
    news->error = account->error;
    news->blames_machine = account->progress->blames_machine;
    news->has_returned = true;
    _exit(EXIT_SUCCESS);
}

void mr_scout_finish(mr_scout *scout, mr_account *account) {
    if (!scout->news) return;
    munmap(scout->news, sizeof *scout->news);
    *scout = (mr_scout){0};
    if (account->error.code == MR_OK)
        mr_error_set(&account->error, MR_FAILED, "it was a search, and found %zu more bad records",
                     mr_bad_set_count(&account->skips.proven));
}
