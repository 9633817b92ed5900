#include "observe/observer.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"
#include "base/linux.h"
#include "base/process.h"
#include "observe/notes.h"
#include "observe/scope.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The program carries the library, so it is wherever a worker is. */
__asm__(".pushsection .rodata\n"
        "hooks_start: .incbin \"" MR_HOOKS_LIBRARY "\"\n"
        "hooks_end:\n"
        ".popsection");
extern const char hooks_start[] __attribute__((visibility("hidden")));
extern const char hooks_end[] __attribute__((visibility("hidden")));

struct mr_observer {
    const mr_job *job;
    int file; /* The library and the log. */
    mr_path_log *log;
    size_t own_libraries; /* How many this process had before any plugin. */
    mr_scope scope;
    mr_file_digests digests;
    mr_dependencies found;
};

/* The user's own libraries come first, since a sanitizer's must. */
static void preload(int file) {
    const char *others = getenv("LD_PRELOAD");
    char *path = mr_descriptor_path(file);
    char *list = others ? mr_sprintf("%s:%s", others, path) : mr_strdup(path);
    if (setenv("LD_PRELOAD", list, 1) != 0) mr_out_of_memory();
    free(list);
    free(path);
}

static mr_status make_log(mr_observer *self, mr_error *err) {
    const ssize_t size = hooks_end - hooks_start; /* NOLINT: the ends of one object. */
    assert(size <= MR_LOG_OFFSET);
    self->file = mr_memfd_create("millrace-observer");
    void *log = MAP_FAILED;
    if (self->file >= 0 && write(self->file, hooks_start, (size_t)size) == size &&
        ftruncate(self->file, MR_LOG_OFFSET + sizeof *self->log) == 0)
        log = mmap(NULL, sizeof *self->log, PROT_READ | PROT_WRITE, MAP_SHARED, self->file,
                   MR_LOG_OFFSET);
    if (log == MAP_FAILED) return mr_error_errno(err, "cannot make a log of what the code reads");
    self->log = log;
    preload(self->file);
    return MR_OK;
}

bool mr_job_has_users_code(const mr_job *job) {
    const mr_commands *commands = job->commands;
    return *job->plugin || *job->format->decode ||
           (commands && (commands->map || commands->combine || commands->reduce));
}

mr_status mr_observer_open(const mr_job *job, mr_observer **out, mr_error *err) {
    *out = NULL;
    if (!job->is_observed || !mr_job_has_users_code(job)) return MR_OK;
    mr_observer *self = MR_NEW(mr_observer);
    *self = (mr_observer){.job = job, .scope = mr_scope_of(job), .found = MR__DEPENDENCIES__INIT};
    self->own_libraries = mr_note_libraries(SIZE_MAX);
    if (make_log(self, err) != MR_OK) {
        mr_observer_close(self);
        return err->code;
    }
    *out = self;
    return MR_OK;
}

static void forget(mr_observer *self) {
    mr_messages_free(self->found.items, self->found.n_items);
    mr__dependencies__init(&self->found);
}

void mr_observer_begin(mr_observer *observer) {
    if (!observer) return;
    if (!*observer->job->plugin) forget(observer);
    mr_notes_direct(observer->log);
}

static void add(mr_observer *self, Mr__Dependency__Kind kind, const char *name, uint64_t digest) {
    mr_dependency dependency = MR__DEPENDENCY__INIT;
    dependency.kind = kind;
    dependency.name = (char *)name;
    dependency.digest = digest;
    MR_PUSH(self->found.items, self->found.n_items, mr_message_copy(&dependency));
}

/* A program that PATH led to counts by its name too, since PATH may come to lead elsewhere. */
static void add_program(mr_observer *self, const char *path, uint64_t digest) {
    const char *name = strrchr(path, '/') + 1;
    char *found = mr_find_program(name);
    char *absolute = found ? mr_path_from(self->job->working_folder, found) : NULL;
    if (absolute && strcmp(absolute, path) == 0)
        add(self, MR__DEPENDENCY__KIND__PROGRAM, name, mr_hash_text(digest, path));
    free(absolute);
    free(found);
}

static void add_entry(mr_observer *self, const mr_log_entry *entry, const char *path,
                      const char *name) {
    if (entry->use == MR_PATH_WRITTEN) {
        add(self, MR__DEPENDENCY__KIND__WRITTEN, name, mr_exists(path));
        return;
    }
    /* The coordinator reads the system's files, once for the whole job. */
    mr_file_digests *contents = mr_is_system_file(path) ? NULL : &self->digests;
    uint64_t stamp, digest = mr_file_digest(contents, path, &stamp);
    if (digest == MR_FILE_SPECIAL) return;
    add(self, MR__DEPENDENCY__KIND__FILE, name, stamp == entry->stamp ? digest : MR_FILE_UNSETTLED);
    if (entry->use == MR_PATH_RUN_UNSEEN) add(self, MR__DEPENDENCY__KIND__UNSEEN, name, 0);
    if (entry->use != MR_PATH_READ) add_program(self, path, digest);
}

/* The real path of what is no longer there, as far as its folders can still tell. */
static char *resolve_removed(const char *path) {
    char *start = mr_strdup(path), *real = NULL;
    for (char *end; !real && (end = strrchr(start, '/'));) {
        *end = '\0';
        real = realpath(*start ? start : "/", NULL);
    }
    char *resolved = mr_path_without_dots(real ? real : "/", path + strlen(start) + 1);
    free(real);
    free(start);
    return resolved;
}

/* A temporary file may be written under one name and read under another, through a link or `..`. */
static void read_entry(mr_observer *self, const mr_log_entry *entry) {
    const bool was_there = entry->use == MR_PATH_WRITTEN || entry->stamp != 0;
    char *name = mr_scope_name(&self->scope, entry->path), *resolved = NULL;
    if (name && was_there && !mr_exists(entry->path)) {
        if (entry->use == MR_PATH_WRITTEN) add_entry(self, entry, entry->path, name);
        free(name);
        resolved = resolve_removed(entry->path);
        name = mr_scope_name(&self->scope, resolved);
    }
    if (name) add_entry(self, entry, resolved ? resolved : entry->path, name);
    free(resolved);
    free(name);
}

/* The log is in reach of the user's code, so nothing in it is trusted. */
static void read_log(mr_observer *self) {
    const uint64_t used = self->log->used;
    const size_t end = MR_MIN(used, MR_LOG_CAPACITY);
    if (used > end) add(self, MR__DEPENDENCY__KIND__TOO_MANY, "", 0);
    for (size_t at = 0; at + sizeof(mr_log_entry) < end;) {
        const mr_log_entry *entry = (const mr_log_entry *)(self->log->entries + at);
        const size_t size = entry->size;
        const bool fits = size > sizeof *entry && size <= end - at && size % 8 == 0;
        at += fits ? size : 8;
        if (!fits || !entry->use || *entry->path != '/' || self->log->entries[at - 1]) continue;
        read_entry(self, entry);
    }
    memset(self->log, 0, offsetof(mr_path_log, entries) + end);
}

/* Of one name, what was written comes first. */
static int compare_dependencies(const void *left, const void *right) {
    const mr_dependency *a = *(mr_dependency *const *)left, *b = *(mr_dependency *const *)right;
    const int order = strcmp(a->name, b->name);
    if (order != 0) return order;
    if (a->kind != b->kind) return a->kind < b->kind ? -1 : 1;
    return mr_numbers_compare(&a->digest, &b->digest);
}

/* Drops repeats, and reads of what the task wrote. A file that it wrote and removed leaves no
 * trace, since its name may be new in every task. */
static void tidy(mr_dependencies *found) {
    mr_dependencies kept = MR__DEPENDENCIES__INIT;
    if (found->n_items > 0)
        qsort(found->items, found->n_items, sizeof(mr_dependency *), compare_dependencies);
    const char *written = NULL;
    for (size_t i = 0; i < found->n_items; i++) {
        mr_dependency *item = found->items[i];
        if (i > 0 && compare_dependencies(&found->items[i - 1], &item) == 0) continue;
        if (item->kind == MR__DEPENDENCY__KIND__WRITTEN) {
            written = item->name;
            if (!item->digest) continue;
        } else if (item->kind == MR__DEPENDENCY__KIND__FILE && written &&
                   strcmp(written, item->name) == 0) {
            continue;
        }
        MR_PUSH(kept.items, kept.n_items, mr_message_copy(item));
    }
    mr_messages_free(found->items, found->n_items);
    *found = kept;
}

mr_dependencies *mr_observer_end(mr_observer *observer, const mr_assignment *assignment) {
    if (!observer) return NULL;
    if (*observer->job->plugin) mr_note_libraries(observer->own_libraries);
    mr_notes_direct(NULL);
    mr_scope_set_input(&observer->scope, assignment->split);
    read_log(observer);
    tidy(&observer->found);
    return &observer->found;
}

void mr_observer_close(mr_observer *observer) {
    if (!observer) return;
    mr_notes_direct(NULL);
    if (observer->log) munmap(observer->log, sizeof *observer->log);
    if (observer->file >= 0) close(observer->file);
    forget(observer);
    mr_scope_free(&observer->scope);
    mr_file_digests_free(&observer->digests);
    free(observer);
}
