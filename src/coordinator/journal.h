/* The durable record of a job's finished work: an SQLite database in the job's folder.
 *
 * It has a section for each stage of each round. Within one, it maps a task's identity, a hash of
 * all that its result depends on, to a message. So a task whose input or code has changed is simply
 * not found. Every entry is only a claim, which the caller checks against the files.
 * Call order: open; then get, visit, clear, put and commit; then close. */
#pragma once

#include "base/error.h"
#include "job/job.h"

typedef struct mr_journal mr_journal;

typedef struct {
    uint64_t section, identity;
} mr_journal_key;

/* The identities of a section's entries that are not tasks. */
enum { MR_CHOICES_ENTRY = 0, MR_ROUND_ENTRY = 1 };

/* It holds what belongs to the whole job: the JobRecord, and the tasks' Dependencies. */
#define MR_LAST_SECTION ((uint64_t)INT64_MAX)

/* Whether a key is that of a task's entry. */
static inline bool mr_journal_is_task(mr_journal_key key) {
    return key.identity > MR_ROUND_ENTRY && key.section != MR_LAST_SECTION;
}

/* The sections from `first` to `last`, both included. */
typedef struct {
    uint64_t first, last;
} mr_journal_range;

#define MR_WHOLE_JOURNAL ((mr_journal_range){0, MR_LAST_SECTION})
/* The entry for the JobRecord. */
#define MR_JOB_ENTRY ((mr_journal_key){MR_LAST_SECTION, MR_CHOICES_ENTRY})

/* The caller holds the folder's lock. With `discard_unusable`, a journal that is damaged or from a
 * newer version is replaced rather than refused. Close *out even on failure. */
mr_status mr_journal_open(const char *folder, bool sync, bool discard_unusable, mr_journal **out,
                          mr_error *err);
/* Whether it is of an older version. If so, it can only be upgraded or closed. */
bool mr_journal_is_outdated(const mr_journal *journal);
/* Makes an outdated journal an empty one of this version, at the next commit. */
mr_status mr_journal_upgrade(mr_journal *journal, mr_error *err);
/* Whether it held any finished work when it was opened. */
bool mr_journal_had_tasks(const mr_journal *journal);

/* Leaves *message NULL if there is no such entry. */
mr_status mr_journal_get(mr_journal *journal, mr_journal_key key,
                         const ProtobufCMessageDescriptor *type, void **message, mr_error *err);
/* Is lent an entry's packed message. It must not change the journal. */
typedef void mr_journal_visitor(void *owner, mr_journal_key key, mr_bytes message);
/* Visits every entry in the range, section by section. */
mr_status mr_journal_visit(mr_journal *journal, mr_journal_range range, mr_journal_visitor *visit,
                           void *owner, mr_error *err);

/* Deletes every entry in the range, at the next commit. */
void mr_journal_clear(mr_journal *journal, mr_journal_range range);
/* Deletes one entry, likewise. */
void mr_journal_remove(mr_journal *journal, mr_journal_key key);
/* Adds or replaces an entry, at the next commit. */
void mr_journal_put(mr_journal *journal, mr_journal_key key, const void *message);
/* Makes the changes so far take effect together, and reports the failure of any of them. */
mr_status mr_journal_commit(mr_journal *journal, mr_error *err);
/* Makes the commits so far durable. A forked child may call it. */
mr_status mr_journal_sync(const mr_journal *journal, mr_error *err);
/* Drops what was not committed. Accepts NULL. */
void mr_journal_close(mr_journal *journal);
