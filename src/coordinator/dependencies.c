#include "coordinator/dependencies.h"

#include "base/hash.h"
#include "base/log.h"
#include "job/stored.pb-c.h"
#include "observe/variables.h"

#include <search.h>
#include <stdlib.h>

enum { MEAN_GROUP_SIZE = 32, MAX_LISTED_CHANGES = 20 };

typedef struct {
    uint64_t hash; /* Of the group as a worker sent it. First, since it is the key. */
    uint64_t id;
} recorded_group;

struct mr_dependency_store {
    mr_journal *journal;
    mr_file_digests digests;
    mr_variables variables;
    uint64_t environment;  /* The group that holds those, or 0 until one does. */
    void *recorded;        /* A tree of the groups that this run has put in the journal. */
    mr_number_set written; /* Hashes of the names of files that the job writes. */

    mr_number_set standing, fallen; /* The checks made since mr_dependencies_look_again. */
    mr_number_set said;             /* Hashes of what the user has been told. */
    mr_buffer changes;
    size_t change_count;
};

static const mr_journal_range GROUPS = {.first = MR_LAST_SECTION, .last = MR_LAST_SECTION};

static void mark_basis(mr_number_set *used, const mr_basis *basis) {
    if (!basis) return;
    mr_number_set_add(used, basis->environment);
    for (size_t i = 0; i < basis->n_groups; i++) mr_number_set_add(used, basis->groups[i]);
}

static void mark_entry(void *used, mr_journal_key key, mr_bytes message) {
    if (mr_journal_is_task(key)) {
        Mr__Accepted *entry = mr_message_unpack(&mr__accepted__descriptor, message);
        if (entry && entry->result) mark_basis(used, entry->result->basis);
        mr_message_free(entry);
    } else if (key.identity == MR_ROUND_ENTRY) {
        Mr__RoundRecord *record = mr_message_unpack(&mr__round_record__descriptor, message);
        if (record) mark_basis(used, record->basis);
        mr_message_free(record);
    }
}

/* Adds the groups that some task or round refers to. */
static mr_status find_used_groups(mr_journal *journal, mr_number_set *used, mr_error *err) {
    const mr_journal_range work = {.first = 0, .last = MR_LAST_SECTION - 1};
    return mr_journal_visit(journal, work, mark_entry, used, err);
}

typedef struct {
    mr_number_set used, *written;
} written_search;

/* What only a forgotten task wrote is no longer the job's own file. */
static void add_written(void *owner, mr_journal_key key, mr_bytes message) {
    written_search *self = owner;
    if (!mr_number_set_has(&self->used, key.identity)) return;
    mr_dependencies *group = mr_message_unpack(&mr__dependencies__descriptor, message);
    for (size_t i = 0; group && i < group->n_items; i++)
        if (group->items[i]->kind == MR__DEPENDENCY__KIND__WRITTEN)
            mr_number_set_add(self->written, mr_hash_text(0, group->items[i]->name));
    mr_message_free(group);
}

mr_status mr_dependency_store_open(mr_journal *journal, mr_dependency_store **out, mr_error *err) {
    mr_dependency_store *store = *out = MR_NEW(mr_dependency_store);
    store->journal = journal;
    store->variables = mr_variables_now();
    if (mr_journal_is_outdated(journal)) return MR_OK;
    written_search search = {.written = &store->written};
    mr_status status = find_used_groups(journal, &search.used, err);
    if (status == MR_OK) status = mr_journal_visit(journal, GROUPS, add_written, &search, err);
    mr_number_set_free(&search.used);
    return status;
}

const mr_number_set *mr_dependencies_written(const mr_dependency_store *store) {
    return store ? &store->written : NULL;
}

void mr_dependency_store_free(mr_dependency_store *store) {
    if (!store) return;
    mr_dependencies_look_again(store);
    mr_file_digests_free(&store->digests);
    mr_variables_free(&store->variables);
    tdestroy(store->recorded, free);
    mr_number_set_free(&store->written);
    mr_number_set_free(&store->said);
    mr_buffer_free(&store->changes);
    free(store);
}

static mr_journal_key key_of(uint64_t group) {
    return (mr_journal_key){.section = MR_LAST_SECTION, .identity = group};
}

static uint64_t digest_here(mr_dependency_store *self, const mr_dependency *item) {
    return item->kind == MR__DEPENDENCY__KIND__PROGRAM
               ? mr_program_digest(&self->digests, item->name)
               : mr_file_digest(&self->digests, item->name, NULL);
}

/* A worker has its own system, PATH and folders, and lacks files that this machine has. For those,
 * a later run can only compare this machine with itself. */
static bool may_differ_here(const mr_dependency *item) {
    if (item->kind == MR__DEPENDENCY__KIND__PROGRAM) return true;
    if (item->kind != MR__DEPENDENCY__KIND__FILE || item->digest == MR_FILE_UNSETTLED) return false;
    return item->digest <= MR_FILE_FOLDER || mr_is_system_file(item->name);
}

static void warn_of_unseen(const char *program) {
    char shown[4 * MR_KIB];
    mr_escape(mr_str(program), "", shown, sizeof shown);
    mr_note("%s cannot be observed, as it is static, sandboxed or makes its own system calls\n  a "
            "resumed job "
            "compares only it and the files among its arguments; name any others with --file",
            shown);
}

static void take_in(mr_dependency_store *self, mr_dependency *item) {
    const uint64_t name = mr_hash_text(0, item->name);
    item->digest_here = may_differ_here(item) ? digest_here(self, item) : item->digest;
    if (item->kind == MR__DEPENDENCY__KIND__FILE) item->route_here = mr_route_digest(item->name);
    if (item->kind == MR__DEPENDENCY__KIND__WRITTEN) mr_number_set_add(&self->written, name);
    if (item->kind == MR__DEPENDENCY__KIND__UNSEEN && mr_number_set_add(&self->said, name))
        warn_of_unseen(item->name);
}

/* The id covers what this machine adds, so a group never comes to vouch for an earlier run's tasks.
 */
static uint64_t record_group(mr_dependency_store *self, const mr_dependencies *group) {
    const uint64_t hash = mr_hash_message(0, group);
    recorded_group **known = tfind(&hash, &self->recorded, mr_numbers_compare);
    if (known) return (*known)->id;
    mr_dependencies *copy = mr_message_copy(group);
    for (size_t i = 0; i < copy->n_items; i++) take_in(self, copy->items[i]);
    const uint64_t id = mr_hash_message(0, copy) | 2; /* Never the job's own entry. */
    mr_journal_put(self->journal, key_of(id), copy);
    mr_message_free(copy);
    recorded_group *fresh = MR_NEW(recorded_group);
    *fresh = (recorded_group){.hash = hash, .id = id};
    mr_allocated(tsearch(fresh, &self->recorded, mr_numbers_compare));
    return id;
}

mr_basis *mr_dependencies_record(mr_dependency_store *store, const mr_dependencies *observed,
                                 const mr_basis *inherited) {
    mr_basis basis = MR__BASIS__INIT;
    for (size_t i = 0; inherited && i < inherited->n_groups; i++)
        MR_PUSH(basis.groups, basis.n_groups, inherited->groups[i]);
    mr_dependencies group = MR__DEPENDENCIES__INIT;
    for (size_t i = 0; i < observed->n_items; i++) {
        if (group.n_items++ == 0) group.items = observed->items + i;
        if (i + 1 < observed->n_items &&
            mr_hash_text(0, observed->items[i]->name) % MEAN_GROUP_SIZE != 0)
            continue;
        MR_PUSH(basis.groups, basis.n_groups, record_group(store, &group));
        group.n_items = 0;
    }
    mr_dependencies_renew(store, &basis);
    mr_basis *copy = mr_message_copy(&basis);
    free(basis.groups);
    return copy;
}

mr_basis *mr_basis_of_all(mr_task_result *const *results, size_t count) {
    mr_basis all = MR__BASIS__INIT;
    mr_number_set seen = {0};
    for (size_t task = 0; task < count; task++) {
        const mr_basis *basis = results[task] ? results[task]->basis : NULL;
        if (!basis) continue;
        all.environment = basis->environment;
        for (size_t i = 0; i < basis->n_groups; i++)
            if (mr_number_set_add(&seen, basis->groups[i]))
                MR_PUSH(all.groups, all.n_groups, basis->groups[i]);
    }
    mr_basis *copy = all.environment ? mr_message_copy(&all) : NULL;
    mr_number_set_free(&seen);
    free(all.groups);
    return copy;
}

static mr_status load_group(mr_dependency_store *self, uint64_t id, mr_dependencies **out,
                            mr_error *err) {
    void *message;
    const mr_status status =
        mr_journal_get(self->journal, key_of(id), &mr__dependencies__descriptor, &message, err);
    *out = message;
    return status;
}

static void note_change(mr_dependency_store *self, const char *before, const char *name,
                        const char *what) {
    if (!mr_number_set_add(&self->said, mr_hash_text(mr_hash_text(0, before), name))) return;
    if (self->change_count++ >= MAX_LISTED_CHANGES) return;
    char shown[4 * MR_KIB];
    mr_escape(mr_str(name), "", shown, sizeof shown);
    mr_buffer_printf(&self->changes, "\n  %s%s %s", before, shown, what);
}

static const char *describe_change(uint64_t before, uint64_t now) {
    if (before == MR_FILE_UNSETTLED) return "changed while a task was using it";
    if (before == MR_FILE_ABSENT) return "was sought in vain, and is there now";
    return now == MR_FILE_ABSENT ? "is gone" : "has changed";
}

static bool item_stands(mr_dependency_store *self, const mr_dependency *item) {
    const bool is_program = item->kind == MR__DEPENDENCY__KIND__PROGRAM;
    if (item->kind == MR__DEPENDENCY__KIND__TOO_MANY) {
        note_change(self, "a task", "", "used too many files for them to be compared");
        return false;
    }
    if (!is_program && (item->kind != MR__DEPENDENCY__KIND__FILE ||
                        mr_number_set_has(&self->written, mr_hash_text(0, item->name))))
        return true;
    const uint64_t now = digest_here(self, item);
    if ((now == item->digest || now == item->digest_here) &&
        (is_program || mr_route_digest(item->name) == item->route_here))
        return true;
    note_change(self, is_program ? "the program " : "", item->name,
                describe_change(item->digest, now));
    return false;
}

/* `variables` are those that have changed, and that count if the user's files mention them. */
static bool files_stand(mr_dependency_store *self, const mr_dependencies *group,
                        const mr_strings *variables) {
    bool stands = true;
    for (size_t i = 0; i < group->n_items; i++) {
        const mr_dependency *item = group->items[i];
        if (!item_stands(self, item)) {
            stands = false;
        } else if (item->kind == MR__DEPENDENCY__KIND__FILE && mr_is_users_file(item->name) &&
                   !mr_number_set_has(&self->written, mr_hash_text(0, item->name))) {
            const char *variable = mr_file_mentions(item->name, variables);
            if (variable) note_change(self, "the variable ", variable, "has changed");
            if (variable) stands = false;
        }
    }
    return stands;
}

/* Returns whether this check has been made, and if it failed clears *stands. */
static bool recall_check(const mr_dependency_store *self, uint64_t check, bool *stands) {
    if (!mr_number_set_has(&self->fallen, check)) return mr_number_set_has(&self->standing, check);
    *stands = false;
    return true;
}

/* The comparison of one basis's environment with this run's, made when it is first needed. */
typedef struct {
    uint64_t id;
    bool is_made, is_lost;
    mr_strings changed;
} comparison;

static mr_status compare_environment(mr_dependency_store *self, comparison *environment,
                                     mr_error *err) {
    if (environment->is_made) return MR_OK;
    mr_dependencies *earlier;
    MR_TRY(load_group(self, environment->id, &earlier, err));
    environment->is_made = true;
    environment->is_lost = !earlier;
    if (earlier) environment->changed = mr_variables_changed(&self->variables, earlier);
    mr_message_free(earlier);
    return MR_OK;
}

static mr_status check_group(mr_dependency_store *self, uint64_t id, comparison *environment,
                             bool *stands, mr_error *err) {
    const uint64_t check = mr_hash_number(id, environment->id);
    if (recall_check(self, check, stands)) return MR_OK;
    MR_TRY(compare_environment(self, environment, err));
    mr_dependencies *group;
    MR_TRY(load_group(self, id, &group, err));
    const bool holds = group && files_stand(self, group, &environment->changed);
    mr_message_free(group);
    mr_number_set_add(holds ? &self->standing : &self->fallen, check);
    if (!holds) *stands = false;
    return MR_OK;
}

static mr_status check_variables(mr_dependency_store *self, const mr_job *job, unsigned phases,
                                 comparison *environment, bool *stands, mr_error *err) {
    const uint64_t check = mr_hash_number(environment->id, phases);
    if (recall_check(self, check, stands)) return MR_OK;
    MR_TRY(compare_environment(self, environment, err));
    bool holds = !environment->is_lost;
    for (size_t i = 0; i < environment->changed.count; i++) {
        const char *name = environment->changed.items[i];
        if (!mr_job_uses_variable(job, phases, name)) continue;
        note_change(self, "the variable ", name, "has changed");
        holds = false;
    }
    mr_number_set_add(holds ? &self->standing : &self->fallen, check);
    if (!holds) *stands = false;
    return MR_OK;
}

void mr_dependencies_look_again(mr_dependency_store *store) {
    mr_number_set_free(&store->standing);
    mr_number_set_free(&store->fallen);
}

mr_status mr_dependencies_check(mr_dependency_store *store, const mr_job *job, unsigned phases,
                                const mr_basis *basis, bool *stands, mr_error *err) {
    *stands = true;
    if (!basis) return MR_OK;
    comparison environment = {.id = basis->environment};
    mr_status status = check_variables(store, job, phases, &environment, stands, err);
    for (size_t i = 0; i < basis->n_groups && status == MR_OK; i++)
        status = check_group(store, basis->groups[i], &environment, stands, err);
    mr_strings_free(environment.changed.items, environment.changed.count);
    return status;
}

void mr_dependencies_renew(mr_dependency_store *store, mr_basis *basis) {
    if (!basis) return;
    if (!store->environment)
        store->environment = record_group(store, mr_variables_hashed(&store->variables));
    basis->environment = store->environment;
}

void mr_dependencies_list_changes(mr_dependency_store *store, mr_buffer *text) {
    if (!store || store->change_count == 0) return;
    mr_buffer_printf(text, "%s", store->changes.data);
    if (store->change_count > MAX_LISTED_CHANGES)
        mr_buffer_printf(text, "\n  and %zu more changes",
                         store->change_count - MAX_LISTED_CHANGES);
    mr_buffer_free(&store->changes);
    store->change_count = 0;
}

typedef struct {
    mr_number_set used;
    uint64_t *unused;
    size_t unused_count;
} pruning;

static void add_if_unused(void *owner, mr_journal_key key, mr_bytes message) {
    pruning *self = owner;
    if (key.identity != MR_JOB_ENTRY.identity && !mr_number_set_has(&self->used, key.identity))
        MR_PUSH(self->unused, self->unused_count, key.identity);
}

mr_status mr_dependencies_prune(mr_dependency_store *store, mr_error *err) {
    pruning self = {0};
    mr_status status = find_used_groups(store->journal, &self.used, err);
    if (status == MR_OK)
        status = mr_journal_visit(store->journal, GROUPS, add_if_unused, &self, err);
    for (size_t i = 0; i < self.unused_count && status == MR_OK; i++)
        mr_journal_remove(store->journal, key_of(self.unused[i]));
    tdestroy(store->recorded, free);
    store->recorded = NULL;
    store->environment = 0;
    mr_number_set_free(&self.used);
    free(self.unused);
    return status;
}
