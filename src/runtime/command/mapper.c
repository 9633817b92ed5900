#include "runtime/command/mapper.h"

#include "base/pages.h"
#include "base/units.h"
#include "runtime/command/commands.h"
#include "runtime/command/line_app.h"

mr_mapper_text mr_mapper_text_of(mr_mapper *mapper, mr_bytes record, uint64_t offset) {
    const mr_commands *commands = mapper->filter.commands;
    const mr_bytes ending = commands->ends_records_with_lf
                                ? mr_str("\n")
                                : mr_record_ending(&mapper->reader->file_format);
    if (commands->input_key == MR__INPUT_KEY__NO_KEY) return (mr_mapper_text){{record, ending}};
    mr_record pair = mr_input_pair(commands, mapper->reader, record, offset, &mapper->offset_key);
    if (commands->input_key == MR__INPUT_KEY__CUT_VALUE)
        return (mr_mapper_text){{pair.value, ending}};
    return (mr_mapper_text){
        {pair.key, mr_from_binary(mapper->filter.command->input_separator), pair.value, ending}};
}

mr_status mr_mapper_write(mr_mapper *mapper, mr_bytes text, mr_error *err) {
    mr_filter *filter = &mapper->filter;
    mr_reader *reader = mapper->reader;
    if (!mr_filter_is_running(filter) && reader->header.size > 0) {
        MR_TRY(mr_filter_write(filter, mr_buffer_bytes(&reader->header), err));
        MR_TRY(mr_filter_write(filter, mr_record_ending(&reader->file_format), err));
    }
    for (; text.size > MR_LONG_RECORD_SIZE; text = mr_bytes_after(text, MR_LONG_RECORD_SIZE)) {
        MR_TRY(mr_filter_write(filter, (mr_bytes){text.data, MR_LONG_RECORD_SIZE}, err));
        mr_reader_give_up(reader, (mr_bytes){text.data, MR_LONG_RECORD_SIZE});
    }
    return mr_filter_write(filter, text, err);
}

mr_status mr_mapper_begin_range(mr_mapper *mapper, mr_reader *reader) {
    mr_filter *filter = &mapper->filter;
    mapper->reader = reader;
    if (mapper->is_shared && mapper->started_ms) return MR_OK;
    filter->input = mapper->is_shared ? NULL : reader->input;
    mapper->first_file = filter->account->progress->file;
    mapper->started_ms = mr_now_ms();
    if (!filter->commands->maps_empty_files) return MR_OK;
    return mr_filter_write(filter, mr_str(""), &filter->account->error);
}

static mr_status map_record(mr_mapper *mapper, mr_bytes record, uint64_t offset) {
    mr_account *account = mapper->filter.account;
    account->records_in++;
    account->progress->offset = offset;
    const char *reason = mr_skips_find(&account->skips, account->progress);
    if (reason) {
        mr_account_skip(account, mapper->reader, record, reason);
        return MR_OK;
    }
    const mr_mapper_text text = mr_mapper_text_of(mapper, record, offset);
    for (size_t i = 0; i < MR_COUNT(text.pieces); i++)
        MR_TRY(mr_mapper_write(mapper, text.pieces[i], &account->error));
    return MR_OK;
}

/* Whether a chunk is already the text that the command should read. */
static bool takes_as_is(const mr_mapper *mapper, mr_bytes chunk) {
    const mr_reader *reader = mapper->reader;
    if (reader->kind->allows_pieces) return true;
    return mapper->filter.account->skips.known_count == 0 &&
           mapper->filter.commands->input_key == MR__INPUT_KEY__NO_KEY &&
           mr_chunk_is_verbatim(&reader->file_format, chunk);
}

mr_status mr_mapper_map(mr_mapper *mapper, mr_chunk chunk) {
    mr_account *account = mapper->filter.account;
    const mr_format_spec *format = &mapper->reader->file_format;
    if (takes_as_is(mapper, chunk.bytes)) {
        account->records_in += mr_chunk_count(format, &chunk);
        return mr_mapper_write(mapper, chunk.bytes, &account->error);
    }
    if (mr_format_is_per_file(format)) return map_record(mapper, chunk.bytes, 0);
    for (mr_chunk record; mr_chunk_take(&chunk, format, &mapper->cleaned, &record);)
        MR_TRY(map_record(mapper, record.bytes, record.offset));
    return MR_OK;
}

mr_status mr_mapper_end_range(mr_mapper *mapper) {
    return mapper->is_shared ? MR_OK : mr_mapper_finish(mapper);
}

mr_status mr_mapper_finish(mr_mapper *mapper) {
    mr_filter *filter = &mapper->filter;
    /* Another system's commands come with a folder, and have no --pack-files. */
    if (mr_filter_is_running(filter) && mr_commands_can_pack(filter->account->job) &&
        !*filter->commands->folder)
        filter->account->packable_runs++;
    MR_TRY(mr_filter_finish(filter, &filter->account->error));
    filter->account->emitted += filter->lines;
    filter->lines = 0;
    return MR_OK;
}

void mr_mapper_free(mr_mapper *mapper) {
    mr_filter_free(&mapper->filter);
    mr_buffer_free(&mapper->cleaned);
}
