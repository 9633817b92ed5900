#include "task/split_feed.h"

#include "task/bisect.h"

static mr_status feed_files(mr_feed *feed) {
    mr_context *context = feed->context;
    const mr_split *split = context->assignment->split;
    for (uint32_t i = 0; i < split->n_files; i++) {
        const char *reason = mr_bad_file_reason(context->assignment, i);
        context->progress->file = i;
        if (reason)
            mr_skips_add_file(&context->skips, split->files[i]->name, reason);
        else
            MR_TRY(mr_feed_range(feed, split->files[i], split->offset, split->length));
    }
    return mr_feed_finish(feed);
}

static mr_status read_through(mr_reader *reader, const mr_split *split, uint32_t file,
                              mr_error *err) {
    MR_TRY(mr_reader_open(reader, split->files[file], split->offset, split->length, err));
    for (mr_chunk chunk = {{"", 0}}; chunk.bytes.data;) MR_TRY(mr_reader_next(reader, &chunk, err));
    return MR_OK;
}

/* A file is left out whole, so the task must start again. It does so once, knowing all of them. */
static void find_bad_files(mr_feed *feed) {
    mr_context *context = feed->context;
    const mr_split *split = context->assignment->split;
    mr_place place = MR__PLACE__INIT;
    mr_error err;
    for (place.file = context->progress->file; place.file < split->n_files; place.file++)
        if (read_through(&feed->reader, split, place.file, &err) == MR_BAD_FILE)
            mr_skips_prove(&context->skips, place, err.message);
}

static void blame_mapper(mr_feed *feed) {
    mr_context *context = feed->context;
    if (mr_format_is_per_file(&context->format)) {
        context->progress->stage = MR__STAGE__IN_MAP;
        context->progress->offset = 0;
    } else if (context->assignment->last_try || mr_skips_has_room(&context->skips)) {
        mr_bisect(feed);
    }
}

mr_status mr_map_split(mr_context *context, mr_part_writer *part) {
    const mr_split *split = context->assignment->split;
    if (split->n_files > 0) context->input_number = split->files[0]->input;
    MR_TRY(mr_context_setup(context));
    mr_feed feed;
    mr_feed_start(&feed, context, part);
    mr_status status = feed_files(&feed);
    if (status == MR_BAD_FILE && context->assignment->skips_bad_files) find_bad_files(&feed);
    if (status == MR_APP_FAILED && feed.mapper.filter.fate != 0) blame_mapper(&feed);
    mr_feed_free(&feed);
    return status;
}
