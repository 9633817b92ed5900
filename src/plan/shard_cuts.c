#include "plan/shard_cuts.h"

#include "base/log.h"
#include "output/part_name.h"
#include "output/shards/folder_name.h"
#include "output/shards/pile.h"

#include <stdlib.h>

enum {
    MAX_FOLDERS = 100000,
    MAX_SHARDS = 1000000,
    DEFAULT_SHARD_SIZE = 256 * MR_MIB, /* Of text. One common value must not hold the job up. */
    TASK_SIZE = 16 * MR_MIB,           /* Smaller shards share a task, */
    TASK_SHARDS = 256,                 /* though no more than these. */
    MEASURED_PARTS = 16,               /* What one task measures, if they did not shrink, */
    MAX_MEASURED_SIZE = 256 * MR_MIB,  /* up to this much. */
};

typedef struct {
    uint64_t text_size, stored_size;
} stretch;

struct mr_shard_folder {
    mr_folder_id id;
    char *name;
    uint64_t records, text_size, digest;
    stretch *stretches; /* End to end. None if it was not measured. */
    size_t stretch_count;
};

static int compare_folders(const void *left, const void *right) {
    return mr_folder_ids_compare(left, right); /* Each starts with its id. */
}

static mr_shard_folder *find_folder(const mr_shard_cuts *self, size_t count,
                                    const mr_folder_id *id) {
    if (count == 0) return NULL;
    return bsearch(id, self->folders, count, sizeof *self->folders, compare_folders);
}

static mr_status add_folder(mr_shard_cuts *self, mr_pile *pile, const mr_pile_entry *entry,
                            mr_error *err) {
    if (self->folder_count == MAX_FOLDERS)
        return mr_error_set(err, MR_BAD_INPUT,
                            "--partition-by: %s has more than the limit of %d values; choose a "
                            "field with fewer",
                            self->job->sharding->key, MAX_FOLDERS);
    MR_PUSH(self->folders, self->folder_count, (mr_shard_folder){.id = entry->folder});
    char **name = &self->folders[self->folder_count - 1].name;
    MR_TRY(mr_pile_read_name(pile, entry, name, err));
    if (**name && !mr_is_result_path(*name))
        return mr_error_set(err, MR_FAILED, "%s names a folder outside the result",
                            pile->file.path);
    self->cuts_names |= mr_folder_name_is_cut(*name);
    return MR_OK;
}

static mr_status survey_pile(mr_shard_cuts *self, mr_pile *pile, mr_error *err) {
    const size_t known = self->folder_count;
    mr_shard_folder *folder = NULL;
    for (uint64_t i = 0; i < pile->trailer.entry_count; i++) {
        mr_pile_entry entry;
        MR_TRY(mr_pile_entry_at(pile, i, &entry, err));
        if (!folder || compare_folders(folder, &entry.folder) != 0)
            folder = find_folder(self, known, &entry.folder);
        if (!folder) {
            MR_TRY(add_folder(self, pile, &entry, err));
            folder = &self->folders[self->folder_count - 1];
        }
        folder->records += entry.records;
        folder->text_size += entry.text_size;
        folder->digest = mr_hash_number(folder->digest, entry.hash);
    }
    if (self->folder_count > known)
        qsort(self->folders, self->folder_count, sizeof *self->folders, compare_folders);
    return MR_OK;
}

mr_status mr_shard_cuts_survey(mr_shard_cuts *cuts, const mr_job *job, mr_error *err) {
    const mr_sharding *sharding = job->sharding;
    uint64_t found_fields = 0;
    cuts->job = job;
    if (sharding->keeps_parts) {
        cuts->pile_ends = mr_alloc(sharding->n_piles + 1, sizeof *cuts->pile_ends);
        MR_PUSH(cuts->folders, cuts->folder_count,
                (mr_shard_folder){.id = mr_folder_id_of(mr_str("")), .name = mr_strdup("")});
    }
    for (size_t i = 0; i < sharding->n_piles; i++) {
        mr_pile pile = {0};
        mr_status status = mr_pile_open(&pile, job->staging_folder, sharding->piles[i], err);
        if (status == MR_OK) status = survey_pile(cuts, &pile, err);
        found_fields |= pile.trailer.found_fields;
        if (cuts->pile_ends) cuts->pile_ends[i] = cuts->folders->text_size;
        mr_pile_close(&pile);
        MR_TRY(status);
    }
    for (size_t i = 0; i < sharding->n_fields && cuts->folder_count > 0; i++)
        if (!(found_fields >> i & 1))
            return mr_error_set(err, MR_BAD_INPUT,
                                "--partition-by: no record of the result has the field %s",
                                mr_quote(mr_str(sharding->columns[i])).text);
    return MR_OK;
}

static void begin_stage(mr_shard_cuts *self) {
    free(self->splits.items);
    free(self->shards);
    self->splits = (mr_splits){0};
    self->shards = NULL;
    self->shard_count = 0;
}

/* Whether a task ends after a shard depends mostly on that shard alone, so that a change to one
 * folder regroups only its neighbours. */
static bool ends_task(const mr_shard_cuts *self) {
    const mr_split_plan *task = &self->splits.items[self->splits.count - 1];
    const mr_shard *last = &self->shards[self->shard_count - 1];
    return task->length >= TASK_SIZE || self->shard_count - task->offset == TASK_SHARDS ||
           mr_hash_text(last->number, last->folder) % (TASK_SHARDS / 2) == 0;
}

static void add_shard(mr_shard_cuts *self, const mr_shard_folder *folder, uint32_t number,
                      uint64_t from, uint64_t to) {
    uint64_t size = to - from;
    if (self->job->sharding->part_records) size *= folder->text_size / folder->records;
    if (self->shard_count == 0 || size >= TASK_SIZE || ends_task(self))
        MR_PUSH(self->splits.items, self->splits.count,
                (mr_split_plan){.offset = self->shard_count});
    self->splits.items[self->splits.count - 1].length += size;
    mr_shard shard = MR__SHARD__INIT;
    shard.folder = folder->name;
    shard.digest = folder->digest;
    shard.number = number;
    shard.from = from;
    shard.to = to;
    MR_PUSH(self->shards, self->shard_count, shard);
}

void mr_shard_cuts_to_measure(mr_shard_cuts *cuts) {
    const mr_job *job = cuts->job;
    const uint64_t part_size = job->sharding->part_size;
    begin_stage(cuts);
    if (!part_size || (!job->part_codec && !job->result_shape && !job->output_format)) return;
    const uint64_t span = MR_CLAMP(MR_MIN(part_size, (uint64_t)MAX_MEASURED_SIZE) * MEASURED_PARTS,
                                   TASK_SIZE, MAX_MEASURED_SIZE);
    for (size_t i = 0; i < cuts->folder_count; i++) {
        const mr_shard_folder *folder = &cuts->folders[i];
        if (folder->text_size <= part_size && !job->result_shape) continue;
        for (uint64_t from = 0; from < folder->text_size; from += span)
            add_shard(cuts, folder, 0, from, MR_MIN(from + span, folder->text_size));
    }
}

void mr_shard_cuts_take_measures(mr_shard_cuts *cuts, mr_task_result *const *results) {
    for (size_t task = 0; task < cuts->splits.count; task++) {
        for (size_t i = 0; i < results[task]->n_measures; i++) {
            const Mr__Measure *measure = results[task]->measures[i];
            const uint64_t shard = cuts->splits.items[task].offset + measure->shard;
            if (shard >= cuts->shard_count) continue;
            const mr_folder_id id = mr_folder_id_of(mr_str(cuts->shards[shard].folder));
            mr_shard_folder *folder = find_folder(cuts, cuts->folder_count, &id);
            MR_PUSH(
                folder->stretches, folder->stretch_count,
                (stretch){.text_size = measure->text_size, .stored_size = measure->stored_size});
        }
    }
}

/* Nothing is known of how the stored bytes lie within a measured stretch. If that is much of a
 * part, a cut at `place` is drawn towards its nearer end, so that parts soon fall in step with
 * them. */
static uint64_t draw_to_end(uint64_t place, uint64_t stretch_size, uint64_t step) {
    if (stretch_size < step / 4 || stretch_size > step + step / 4) return place;
    if (place < stretch_size / 2) return place - MR_MIN(place, step / 10);
    return MR_MIN(place + step / 10, stretch_size);
}

/* Cuts each time that the stored size of the stretches has grown by about `step`. Whatever they
 * give, the shards cover the folder up to its `end`. */
static mr_status cut_folder(mr_shard_cuts *self, const mr_shard_folder *folder, stretch whole,
                            uint64_t step, uint64_t end, mr_error *err) {
    const stretch *stretches = folder->stretches ? folder->stretches : &whole;
    const size_t first = self->shard_count, count = MR_MAX(folder->stretch_count, 1);
    const uint64_t slack = folder->stretches ? step / 16 : 0;
    uint64_t from = 0, text = 0, next = step; /* The next cut, counting from a stretch's start. */
    for (const stretch *at = stretches; at < stretches + count; text += at++->text_size) {
        const uint64_t size = at->stored_size, reach = size + (size >= step / 4 ? slack : 0);
        for (; size > 0 && next <= reach && self->shard_count <= MAX_SHARDS; next += step) {
            if (folder->stretches) next = draw_to_end(MR_MIN(next, size), size, step);
            const uint64_t to = text + (uint64_t)((__uint128_t)next * at->text_size / size);
            if (to <= from || to >= whole.text_size) continue;
            add_shard(self, folder, (uint32_t)(self->shard_count - first), from, to);
            from = to;
        }
        next -= MR_MIN(next, size);
    }
    add_shard(self, folder, (uint32_t)(self->shard_count - first), from, end);
    for (size_t i = first; i < self->shard_count; i++)
        self->shards[i].last = (uint32_t)(self->shard_count - first - 1);
    if (self->shard_count <= MAX_SHARDS) return MR_OK;
    return mr_error_set(
        err, MR_BAD_INPUT, "the result makes more than the limit of %d parts; give a larger %s",
        MAX_SHARDS, self->job->sharding->part_records ? "--part-records" : "--part-size");
}

static void keep_parts(mr_shard_cuts *self) {
    const uint32_t count = (uint32_t)MR_MAX(self->job->sharding->n_piles, (size_t)1);
    for (uint32_t i = 0; i < count; i++) {
        add_shard(self, self->folders, i, i > 0 ? self->pile_ends[i - 1] : 0,
                  self->pile_ends[i] + (i + 1 == count));
        self->shards[i].last = count - 1;
    }
}

mr_status mr_shard_cuts_to_write(mr_shard_cuts *cuts, mr_error *err) {
    const mr_sharding *sharding = cuts->job->sharding;
    uint64_t step = sharding->part_records ? sharding->part_records : sharding->part_size;
    if (!step) step = DEFAULT_SHARD_SIZE;
    begin_stage(cuts);
    if (sharding->keeps_parts) {
        keep_parts(cuts);
        return MR_OK;
    }
    for (size_t i = 0; i < cuts->folder_count; i++) {
        const mr_shard_folder *folder = &cuts->folders[i];
        const uint64_t size = sharding->part_records ? folder->records : folder->text_size;
        /* An empty record with no ending may start at the very end of the text. */
        const uint64_t end = sharding->part_records ? size : size + 1;
        const stretch whole = {.text_size = size, .stored_size = size};
        MR_TRY(cut_folder(cuts, folder, whole, step, end, err));
    }
    return MR_OK;
}

void mr_shard_cuts_free(mr_shard_cuts *cuts) {
    begin_stage(cuts);
    for (size_t i = 0; i < cuts->folder_count; i++) {
        free(cuts->folders[i].name);
        free(cuts->folders[i].stretches);
    }
    free(cuts->folders);
    free(cuts->pile_ends);
}
