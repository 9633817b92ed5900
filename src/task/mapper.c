#include "task/mapper.h"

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

mr_bytes mr_mapper_text(mr_mapper *mapper, mr_bytes record, uint64_t offset) {
    const mr_commands *commands = commands_of(mapper);
    mr_buffer *text = &mapper->text;
    mr_number_text room;
    text->size = 0;
    if (commands->input_key != MR__INPUT_KEY__NO_KEY) {
        mr_record pair = mr_input_pair(mapper->filter.context, record, offset, &room);
        record = pair.value;
        if (commands->input_key != MR__INPUT_KEY__CUT_VALUE) {
            mr_buffer_append(text, pair.key);
            mr_buffer_append(text, mr_from_binary(commands->map->input_separator));
        }
    }
    mr_buffer_append(text, record);
    mr_buffer_append(text, *commands->hadoop_job_id
                               ? mr_str("\n")
                               : mr_record_ending(&mapper->filter.context->format));
    return mr_buffer_bytes(text);
}

mr_status mr_mapper_write(mr_mapper *mapper, const mr_reader *reader, mr_bytes text,
                          mr_error *err) {
    mr_filter *filter = &mapper->filter;
    if (!mr_filter_is_running(filter) && reader->header.size > 0) {
        MR_TRY(mr_filter_write(filter, mr_buffer_bytes(&reader->header), err));
        MR_TRY(mr_filter_write(filter, mr_record_ending(&reader->format), err));
    }
    return mr_filter_write(filter, text, err);
}

void mr_mapper_free(mr_mapper *mapper) {
    mr_filter_free(&mapper->filter);
    mr_buffer_free(&mapper->text);
}
