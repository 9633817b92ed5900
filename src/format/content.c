#include "format/content.h"

#include "codec/convert.h"
#include "format/snapshot.h"

_Static_assert((int)MR_DEFLATE == (int)MR__CODEC__DEFLATE, "a job's codecs are those of codec.h");

mr_status mr_stored_open(const mr_input_file *input, uint64_t offset, uint64_t likely_end,
                         mr_stream **out, mr_error *err) {
    mr_range_request request = {.path = mr_input_source(input),
                                .name = input->name,
                                .snapshot = mr_input_get_snapshot(input),
                                .offset = offset,
                                .likely_end = likely_end};
    mr_range *range;
    MR_TRY(mr_input_store(input)->open(&request, &range, err));
    *out = &range->stream;
    return MR_OK;
}

mr_status mr_stored_verify(mr_stream *stored, mr_error *err) {
    mr_range *range = (mr_range *)stored;
    return range->verify(range, err);
}

uint64_t mr_stored_position(const mr_stream *stored) {
    return ((const mr_range *)stored)->position;
}

static mr_stream *content_over(mr_stream *stored, const mr_input_file *input,
                               const mr_format_spec *format, uint64_t decoder_memory) {
    mr_stream *content = stored;
    if (mr_input_is_plain(input, format)) return content;
    if (input->codec)
        content = mr_decompress(content, (mr_compression)input->codec, decoder_memory);
    if (*format->decode)
        content = mr_decode_with(content, format->decode, mr_input_path_on_disk(input));
    const bool heeds_mark = mr_content_decides(input, format);
    if (!heeds_mark && !*format->encoding) return content;
    return mr_convert_to_utf8(content, format->encoding, heeds_mark);
}

mr_status mr_content_open(const mr_input_file *input, const mr_format_spec *format, uint64_t offset,
                          uint64_t likely_end, uint64_t decoder_memory, mr_stream **stored,
                          mr_stream **content, mr_error *err) {
    if (input->content_index)
        return mr_entered_open(input, offset, likely_end, decoder_memory, stored, content, err);
    MR_TRY(mr_stored_open(input, offset, likely_end, stored, err));
    *content = content_over(*stored, input, format, decoder_memory);
    return MR_OK;
}
