/* The durable record of a job's accepted tasks: an SQLite database in the job's folder.
 *
 * It maps a task's identity, a hash of all that its result depends on, to a message. So a task
 * whose input or code has changed is simply not found. Every entry is only a claim, which the
 * caller checks against the files. Call order: open, then get, clear, put and commit, then close.
 */
#pragma once

#include "base/error.h"
#include "job/job.h"

typedef struct mr_journal mr_journal;

/* The caller holds the folder's lock. With `discard_unusable`, a journal that is damaged or from a
 * newer version is replaced rather than refused. Close *out even on failure. */
mr_status mr_journal_open(const char *folder, bool sync, bool discard_unusable, mr_journal **out,
                          mr_error *err);
/* How many entries it held when it was opened. */
size_t mr_journal_size(const mr_journal *journal);
/* Leaves *message NULL if there is no such entry. */
mr_status mr_journal_get(mr_journal *journal, uint64_t identity,
                         const ProtobufCMessageDescriptor *type, void **message, mr_error *err);

/* These take effect together at the next commit, which also reports their failure. */
void mr_journal_clear(mr_journal *journal);
void mr_journal_put(mr_journal *journal, uint64_t identity, const void *message);
mr_status mr_journal_commit(mr_journal *journal, mr_error *err);

/* Makes the commits so far durable. A forked child may call it. */
mr_status mr_journal_sync(const mr_journal *journal, mr_error *err);

/* Drops what was not committed. Accepts NULL. */
void mr_journal_close(mr_journal *journal);
