/* Stages the files of attempts, on any store, so that each can be published whole or dropped.
 *
 * An attempt writes each file on a local disk and stages it. The coordinator then accepts the
 * attempt's list of files or discards it, and in the end publishes the lists that it accepted. A
 * file with no `name` is never published, and stays in the staging folder whatever DIR's store. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "job/job.h"

/* Where a job's files go. The strings are borrowed. */
typedef struct mr_destination {
    const char *folder;  /* DIR: a path, or a URL as mr_store_folder gives it. */
    const char *state;   /* A local folder for the publisher's own records. Tasks need none. */
    const char *staging; /* A local folder, which every worker sees unless DIR is remote. */
    bool sync;
    uint32_t children;     /* How many the coordinator may start, to make the store's requests. */
    const mr_shape *shape; /* For the publisher to keep with the result, or NULL. */
} mr_destination;

/* An array of pointers to files, whose owner is said wherever one is made. */
typedef struct {
    mr_staged_file **items;
    size_t count;
} mr_staged_files;

/* In a task. */

/* Where to write a file whose `name` and `file` are set: in the staging folder if its store commits
 * from there, and else in `spill_folder`. If `file` has a folder in it, that is made, and is the
 * caller's to remove. The caller frees the path. */
char *mr_staging_path(const mr_destination *to, const mr_staged_file *file,
                      const char *spill_folder);
/* Makes the finished file at that `path` durable, or hands it to the store and removes it, and
 * fills in the rest of `file`, which mr_message_free can free. `pulse` goes up meanwhile. */
mr_status mr_stage_file(const mr_destination *to, const char *path, uint64_t attempt,
                        mr_staged_file *file, volatile uint64_t *pulse, mr_error *err);

/* Does for files whose names only the task knows what mr_staging_expect does for the others. Call
 * it once for an attempt, before staging them. */
mr_status mr_staging_announce(const mr_destination *to, uint64_t attempt, mr_staged_files files,
                              mr_error *err);

/* In the coordinator. */

/* Whether DIR's store keeps staged files that nobody commits, at a cost, until they are aborted. If
 * not, there is no need to expect files or to abort leftovers. */
bool mr_staging_has_leftovers(const mr_destination *to);
/* Notes that attempts may stage files under these names, so that mr_staging_abort_leftovers can
 * find those of an attempt that was killed. Call it before they start, and again after aborting
 * leftovers. */
mr_status mr_staging_expect(const mr_destination *to, const mr_strings *names, mr_error *err);
/* Believes a file that a worker reports only if it can be committed from here, and stamps it. */
mr_status mr_staged_accept(const mr_destination *to, mr_staged_file *file, mr_error *err);

/* Deletes a file that will not be published. What lies in a remote store is left for
 * mr_staging_abort_leftovers. */
void mr_staged_discard(const mr_destination *to, const mr_staged_file *file);

/* Deletes a file that will not be published, with all else that is staged under its name in a
 * remote store. What that fails to drop is left for mr_staging_abort_leftovers. */
void mr_staged_abort(const mr_destination *to, const mr_staged_file *file);

/* Looks for the files that an earlier run accepted. Call order: new, find (any number), free. */
typedef struct mr_staged_finder mr_staged_finder;
/* Copies `to`, and borrows its strings. With `dry_run`, finding changes nothing on any store. */
mr_staged_finder *mr_staged_finder_new(const mr_destination *to, bool dry_run);
/* Sets *found if the file is whole, as durable as `to` asks, and either staged or published. The
 * caller may have given it another `name` since, as when parts are renumbered. It is then staged
 * again under that name, if its store can do so, leaving the earlier result whole. */
mr_status mr_staged_find(mr_staged_finder *finder, const mr_staged_file *file, bool *found,
                         mr_error *err);
/* Accepts NULL. */
void mr_staged_finder_free(mr_staged_finder *finder);

/* Aborts whatever was expected and lies staged in a remote store, except for the `kept` files.
 * Call it when no task runs. After a failure, a later call takes up the rest. */
mr_status mr_staging_abort_leftovers(const mr_destination *to, mr_staged_files kept, mr_error *err);
