#include "task/feed.h"

#include "format/parquet/writer.h"
#include "runtime/task_memory.h"

#include <stdlib.h>

/* The code has not seen the record, so it is skipped at once. */
static mr_status skip_damaged(mr_reader *reader, mr_chunk record, const char *fault,
                              mr_error *err) {
    mr_account *account = reader->damage_context;
    if (!mr_skips_has_room(&account->skips)) {
        char *where = mr_reader_locate(reader, record.offset);
        mr_error_set(err, MR_BAD_FILE,
                     "%s: %s\n  to leave out such records, give or raise --skip-bad-records N",
                     where, fault);
        free(where);
        return MR_BAD_FILE;
    }
    account->progress->offset = record.offset;
    account->records_in++;
    mr_account_skip(account, reader, record.bytes, fault);
    return MR_OK;
}

/* What was planned for Parquet's pages, and the decoder's share, which they may use too. */
static uint64_t page_memory(const mr_job *job, uint64_t decoder_memory) {
    enum { BATCHES_MEMORY = MR_COMPANION_MEMORY / 2 };
    if (job->companion_memory == 0 || decoder_memory == UINT64_MAX) return 0;
    const bool writes_too = job->result_schema && job->partitions == 0 && !job->sharding;
    const uint64_t taken =
        BATCHES_MEMORY + (writes_too ? mr_parquet_writer_memory(job->result_schema) : 0);
    return MR_MAX(job->companion_memory, taken) - taken + decoder_memory;
}

mr_feed mr_feed_new(mr_runtime *runtime, mr_account *account, uint64_t decoder_memory) {
    const mr_format_spec format = mr_format_spec_for(account->job->format, runtime->traits.input);
    const bool in_pieces = runtime->traits.maps_pieces && mr_format_of(&format)->allows_pieces;
    return (mr_feed){.runtime = runtime,
                     .account = account,
                     .reader = {.format = format,
                                .decoder_memory = decoder_memory,
                                .in_pieces = in_pieces,
                                .folder = mr_job_spill_folder(account->job),
                                .is_for_code = true,
                                .on_damage = skip_damaged,
                                .damage_context = account,
                                .page_memory = page_memory(account->job, decoder_memory)}};
}

static bool reads_pieces(const mr_reader *reader) {
    return reader->in_pieces && reader->kind->allows_pieces;
}

/* A record that comes in pieces must be looked up before the first of them. */
static bool skips_whole_file(mr_feed *feed) {
    mr_account *account = feed->account;
    if (!reads_pieces(&feed->reader)) return false;
    account->progress->offset = 0;
    const char *reason = mr_skips_find(&account->skips, account->progress);
    if (reason) mr_account_skip(account, &feed->reader, mr_str(""), reason);
    return reason;
}

static mr_status map_chunk(mr_feed *feed, mr_chunk chunk) {
    mr_runtime *runtime = feed->runtime;
    if (!feed->aligner.is_active) return runtime->ops->map(runtime, chunk);
    return mr_aligner_map(&feed->aligner, runtime, feed->account, &feed->reader, chunk);
}

static mr_status map_chosen(mr_feed *feed, mr_chunk chunk) {
    if (!feed->sieve) return map_chunk(feed, chunk);
    for (mr_chunk chosen; mr_sieve_take(feed->sieve, &feed->reader.file_format, &chunk, &chosen);)
        MR_TRY(map_chunk(feed, chosen));
    return MR_OK;
}

/* Whether a sample's window has ended, in a file whose reader would go on past it. */
static bool has_glanced(const mr_feed *feed) {
    const mr_reader *reader = &feed->reader;
    if (!reader->glances || feed->sieve || reads_pieces(reader)) return false;
    return reader->kind->has_schema || !mr_input_has_ranges(reader->input, &reader->file_format);
}

mr_status mr_feed_range(mr_feed *feed, const mr_input_file *input, uint64_t offset,
                        uint64_t length) {
    mr_runtime *runtime = feed->runtime;
    mr_account *account = feed->account;
    mr_reader *reader = &feed->reader;
    MR_TRY(mr_reader_open(reader, input, offset, length, &account->error));
    if (skips_whole_file(feed)) return MR_OK;
    mr_aligner *aligner = &feed->aligner;
    MR_TRY(mr_aligner_begin(aligner, account, reader));
    MR_TRY(runtime->ops->begin_range(runtime, aligner->is_active ? &aligner->view : reader));
    for (mr_chunk chunk;;) {
        MR_TRY(mr_reader_next(reader, &chunk, &account->error));
        if (!chunk.bytes.data) break;
        MR_TRY(map_chosen(feed, chunk));
        const uint64_t size = mr_reader_weight(reader, &chunk);
        account->bytes_in += size;
        account->progress->bytes_read = account->bytes_in;
        mr_account_advance(account, size);
        if (has_glanced(feed)) break;
    }
    return runtime->ops->end_range(runtime);
}

static mr_status feed_files(mr_feed *feed) {
    mr_account *account = feed->account;
    const mr_split *split = account->assignment->split;
    for (uint32_t i = 0; i < split->n_files; i++) {
        const char *reason = mr_bad_file_reason(account->assignment, i);
        account->progress->file = i;
        if (reason)
            mr_skips_add_file(&account->skips, split->files[i]->name, reason);
        else
            MR_TRY(mr_feed_range(feed, split->files[i], split->offset, split->length));
    }
    return feed->runtime->ops->end_input(feed->runtime);
}

static mr_status read_through(mr_reader *reader, const mr_split *split, uint32_t file,
                              mr_error *err) {
    MR_TRY(mr_reader_open(reader, split->files[file], split->offset, split->length, err));
    for (mr_chunk chunk = {{"", 0}}; chunk.bytes.data;) MR_TRY(mr_reader_next(reader, &chunk, err));
    return MR_OK;
}

/* A file is left out whole, so the task must start again. It does so once, knowing all of them. */
static void find_bad_files(mr_feed *feed) {
    mr_account *account = feed->account;
    const mr_split *split = account->assignment->split;
    mr_place place = MR__PLACE__INIT;
    mr_error err;
    /* If it was for want of room to skip a record that the task failed, there is none now. */
    if (mr_skips_has_room(&account->skips)) feed->reader.on_damage = mr_pass_over_damage;
    for (place.file = account->progress->file; place.file < split->n_files; place.file++)
        if (read_through(&feed->reader, split, place.file, &err) == MR_BAD_FILE)
            mr_skips_prove_file(&account->skips, place, err.message);
}

mr_status mr_feed_split(mr_feed *feed) {
    mr_status status = feed_files(feed);
    if (status == MR_BAD_FILE && feed->account->assignment->skips_bad_files) find_bad_files(feed);
    feed->reader.on_damage = mr_pass_over_damage;
    /* The search reads the file again, and converts it only to its records' views. */
    if (status == MR_APP_FAILED && (!feed->aligner.is_active || feed->aligner.shown))
        feed->runtime->ops->find_bad_record(feed->runtime);
    return status;
}

void mr_feed_free(mr_feed *feed) {
    mr_aligner_free(&feed->aligner);
    mr_reader_free(&feed->reader);
}
