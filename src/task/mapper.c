#include "task/mapper.h"

#include "base/pages.h"
#include "base/units.h"
#include "task/line_app.h"

static const mr_commands *commands_of(const mr_mapper *mapper) {
    return mapper->filter.context->job->commands;
}

mr_status mr_mapper_open(mr_mapper *mapper, const mr_reader *reader, mr_error *err) {
    const mr_commands *commands = commands_of(mapper);
    if (commands->shares_mapper && mapper->started_ms) return MR_OK;
    mapper->filter.input = commands->shares_mapper ? NULL : reader->input;
    mapper->first_file = mapper->filter.context->progress->file;
    mapper->started_ms = mr_now_ms();
    return *commands->hadoop_job_id ? mr_filter_write(&mapper->filter, mr_str(""), err) : MR_OK;
}

bool mr_mapper_takes_as_is(const mr_mapper *mapper, mr_bytes chunk) {
    const mr_format_spec *format = &mapper->filter.context->format;
    if (format->framing == MR__FRAMING__FILES || format->framing == MR__FRAMING__FIXED) return true;
    if (commands_of(mapper)->input_key != MR__INPUT_KEY__NO_KEY ||
        chunk.data[chunk.size - 1] != '\n')
        return false;
    return format->framing == MR__FRAMING__RAW || ((format->framing == MR__FRAMING__LINES ||
                                                    format->framing == MR__FRAMING__LINE_GROUPS) &&
                                                   !memchr(chunk.data, '\r', chunk.size));
}

mr_mapper_text mr_mapper_text_of(mr_mapper *mapper, mr_bytes record, uint64_t offset) {
    const mr_context *context = mapper->filter.context;
    const mr_commands *commands = commands_of(mapper);
    const mr_bytes ending =
        *commands->hadoop_job_id ? mr_str("\n") : mr_record_ending(&context->format);
    if (commands->input_key == MR__INPUT_KEY__NO_KEY) return (mr_mapper_text){{record, ending}};
    mr_record pair = mr_input_pair(context, record, offset, &mapper->offset_key);
    if (commands->input_key == MR__INPUT_KEY__CUT_VALUE)
        return (mr_mapper_text){{pair.value, ending}};
    return (mr_mapper_text){
        {pair.key, mr_from_binary(commands->map->input_separator), pair.value, ending}};
}

mr_status mr_mapper_write(mr_mapper *mapper, mr_reader *reader, mr_bytes text, mr_error *err) {
    mr_filter *filter = &mapper->filter;
    if (!mr_filter_is_running(filter) && reader->header.size > 0) {
        MR_TRY(mr_filter_write(filter, mr_buffer_bytes(&reader->header), err));
        MR_TRY(mr_filter_write(filter, mr_record_ending(&reader->format), err));
    }
    for (; text.size > MR_LONG_RECORD_SIZE; text = mr_bytes_after(text, MR_LONG_RECORD_SIZE)) {
        MR_TRY(mr_filter_write(filter, (mr_bytes){text.data, MR_LONG_RECORD_SIZE}, err));
        mr_reader_give_up(reader, (mr_bytes){text.data, MR_LONG_RECORD_SIZE});
    }
    return mr_filter_write(filter, text, err);
}
