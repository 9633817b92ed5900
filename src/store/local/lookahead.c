#include "store/local/lookahead.h"

#include "base/hash.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/process.h"
#include "store/local/range.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MIN_CHILDREN = 4, /* On a shared file system they mostly wait. */
    MAX_CHILDREN = 16,
    PATHS_PER_CHILD = 8, /* Fewer are not worth waking it. */
    LONG_LISTING = 512,
    PATH_SIZE = 1024,
};

typedef struct {
    atomic_bool is_ready;
    char path[PATH_SIZE];
    mr_snapshot snapshot;
    mr_head head;
} answer;

/* Shared with the children. */
typedef struct {
    atomic_size_t next_asked;
    size_t count;
    answer answers[MR_LOOK_AHEAD];
} board;

/* A byte on its socket sets a child to work, and one in return says that no path is left. */
typedef struct {
    pid_t pid;
    int socket;
} child;

static struct {
    size_t paths_seen;
    board *shared; /* NULL until the children start. */
    child children[MAX_CHILDREN];
    size_t child_count, next_taken;
    uint64_t hashes[MR_LOOK_AHEAD];
} ahead;

static bool send_byte(int socket) {
    return TEMP_FAILURE_RETRY(send(socket, "", 1, MSG_NOSIGNAL)) == 1;
}

static bool receive_byte(int socket) {
    char byte;
    return TEMP_FAILURE_RETRY(recv(socket, &byte, 1, 0)) == 1;
}

static void examine(answer *file) {
    struct stat info;
    if (stat(file->path, &info) != 0 || !S_ISREG(info.st_mode)) return;
    bool is_stream;
    mr_error ignored;
    if (mr_local_take_snapshot(file->path, &file->snapshot, &file->head, &is_stream, &ignored) ==
        MR_OK)
        file->is_ready = !is_stream;
}

_Noreturn static void be_child(board *shared, int socket) {
    while (receive_byte(socket)) {
        for (size_t i; (i = shared->next_asked++) < shared->count;) examine(&shared->answers[i]);
        send_byte(socket);
    }
    mr_child_exit(0);
}

static bool start_child(child *out) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return false;
    mr_error ignored;
    const bool has_started = mr_fork(ends[1], SIGKILL, &out->pid, &ignored) == MR_OK;
    if (has_started && out->pid == 0) be_child(ahead.shared, ends[1]);
    close(ends[1]);
    if (!has_started) close(ends[0]);
    out->socket = ends[0];
    return has_started;
}

static void start_children(void) {
    ahead.shared =
        mmap(NULL, sizeof(board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (ahead.shared == MAP_FAILED) mr_out_of_memory();
    const size_t cpus = mr_machine_limits().cpus;
    const size_t wanted = MR_MIN(MR_CLAMP(cpus, (size_t)MIN_CHILDREN, (size_t)MAX_CHILDREN),
                                 mr_spare_descriptors() / 2);
    while (ahead.child_count < wanted && start_child(&ahead.children[ahead.child_count]))
        ahead.child_count++;
}

static void stop_children(void) {
    for (size_t i = 0; i < ahead.child_count; i++) close(ahead.children[i].socket);
    for (size_t i = 0; i < ahead.child_count; i++) mr_wait(ahead.children[i].pid);
    if (ahead.shared) munmap(ahead.shared, sizeof(board));
    ahead.shared = NULL;
    ahead.child_count = ahead.paths_seen = 0;
}

static void post(board *shared, char *const *paths, size_t count) {
    shared->next_asked = 0;
    shared->count = ahead.next_taken = 0;
    for (size_t i = 0; i < count; i++) {
        const mr_bytes path = mr_str(paths[i]);
        if (path.size >= PATH_SIZE || !mr_store_for(paths[i])->is_local) continue;
        answer *file = &shared->answers[shared->count];
        file->is_ready = false;
        memcpy(file->path, path.data, path.size + 1);
        ahead.hashes[shared->count++] = mr_hash(0, path);
    }
}

void mr_local_look_ahead(char *const *paths, size_t count) {
    assert(count <= MR_LOOK_AHEAD);
    if (!paths) stop_children();
    ahead.paths_seen += count;
    if (count < PATHS_PER_CHILD || ahead.paths_seen < LONG_LISTING) return;
    if (!ahead.shared) start_children();
    post(ahead.shared, paths, count);
    const size_t woken = MR_MIN(ahead.child_count, ahead.shared->count / PATHS_PER_CHILD);
    for (size_t i = 0; i < woken; i++) send_byte(ahead.children[i].socket);
    for (size_t i = 0; i < woken; i++) receive_byte(ahead.children[i].socket);
}

bool mr_local_take_examined(const char *path, mr_snapshot *out, mr_head *head) {
    if (!ahead.shared) return false;
    const uint64_t hash = mr_hash(0, mr_str(path));
    for (size_t i = ahead.next_taken; i < ahead.shared->count; i++) {
        const answer *file = &ahead.shared->answers[i];
        if (ahead.hashes[i] != hash || strcmp(file->path, path) != 0) continue;
        ahead.next_taken = i + 1;
        if (!file->is_ready) return false;
        *out = file->snapshot;
        *head = file->head;
        return true;
    }
    return false;
}
