#include "store/web/lookahead.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/process.h"
#include "store/web/store.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    CHILDREN = 8,
    URLS_PER_CHILD = 2, /* Fewer are not worth a new connection. */
    MAX_FAILURES = 3,   /* A server that is busy is left to one patient caller. */
    ETAG_SIZE = 256,
};

typedef struct {
    atomic_bool is_ready;
    uint64_t url_hash;
    mr_web_probe probe; /* Less its ETag. */
    char etag[ETAG_SIZE];
} answer;

/* Shared with the children. */
typedef struct {
    atomic_size_t next_asked;
    size_t count, next_taken;
    answer answers[MR_LOOK_AHEAD];
} board;

static board *latest;

_Noreturn static void be_child(char *const *urls) {
    mr_stores_set_patience(1);
    for (size_t i, failures = 0;
         failures < MAX_FAILURES && (i = latest->next_asked++) < latest->count;) {
        if (mr_store_for(urls[i]) != &mr_web_store) continue;
        answer *out = &latest->answers[i];
        mr_error ignored;
        const bool has_failed = mr_web_examine(urls[i], &out->probe, &ignored) != MR_OK;
        char *etag = out->probe.snapshot.etag;
        failures += has_failed;
        if (!has_failed && etag && strlen(etag) < sizeof out->etag) {
            memcpy(out->etag, etag, strlen(etag) + 1);
            out->url_hash = mr_hash_text(0, urls[i]);
            out->is_ready = true;
        }
        free(etag);
    }
    mr_child_exit(0);
}

void mr_web_look_ahead(char *const *urls, size_t count) {
    assert(count <= MR_LOOK_AHEAD);
    if (latest) munmap(latest, sizeof *latest);
    latest = NULL;
    const size_t wanted = MR_MIN(count / URLS_PER_CHILD, (size_t)CHILDREN);
    if (wanted < 2) return;
    latest = mmap(NULL, sizeof *latest, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (latest == MAP_FAILED) mr_out_of_memory();
    latest->count = count;
    pid_t children[CHILDREN];
    size_t started = 0;
    mr_error ignored;
    for (; started < wanted && mr_fork(-1, SIGKILL, &children[started], &ignored) == MR_OK;
         started++)
        if (children[started] == 0) be_child(urls);
    while (started > 0) mr_wait(children[--started]);
}

bool mr_web_take_examined(const char *url, mr_web_probe *out) {
    if (!latest) return false;
    const uint64_t hash = mr_hash_text(0, url);
    for (size_t i = latest->next_taken; i < latest->count; i++) {
        const answer *found = &latest->answers[i];
        if (!found->is_ready || found->url_hash != hash) continue;
        *out = found->probe;
        out->snapshot.etag = mr_strdup(found->etag);
        latest->next_taken = i + 1;
        return true;
    }
    return false;
}
