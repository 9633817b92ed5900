#include "task/part_target.h"

static mr_status put_text(mr_text_sink *sink, mr_bytes text, mr_error *err) {
    return mr_part_writer_put_text(&((mr_part_target *)sink)->writer, text, err);
}

static mr_status end_text(mr_text_sink *sink, mr_error *err) {
    return mr_part_writer_end_text(&((mr_part_target *)sink)->writer, err);
}

static mr_part_writer *writer_beside(void *member, size_t offset) {
    return &((mr_part_target *)((char *)member - offset))->writer;
}

static mr_status put_titles(mr_title_sink *sink, mr_error *err) {
    return mr_part_writer_put_titles(writer_beside(sink, offsetof(mr_part_target, titles)), err);
}

static mr_status put_converted(mr_sink *sink, mr_bytes row, mr_bytes none, mr_error *err) {
    return mr_part_writer_put_converted(writer_beside(sink, offsetof(mr_part_target, converted)),
                                        row, err);
}

static mr_status put_line(mr_sink *sink, mr_bytes line, mr_bytes none, mr_error *err) {
    mr_part_writer *writer = writer_beside(sink, offsetof(mr_part_target, lines));
    writer->has_wrapped = true;
    return mr_part_writer_put_converted(writer, line, err);
}

mr_status mr_part_target_begin(mr_part_target *part, mr_account *account) {
    if (account->job->titles_are_tentative && !account->assignment->has_titles) return MR_OK;
    return mr_part_writer_put_titles(&part->writer, &account->error);
}

mr_emit_target mr_part_target_of(mr_part_target *part) {
    mr_part_writer *writer = &part->writer;
    part->text = (mr_text_sink){.put = put_text, .end = end_text};
    part->titles = (mr_title_sink){.put = put_titles};
    part->converted = (mr_sink){.put = put_converted};
    part->lines = (mr_sink){.put = put_line};
    const bool converts = writer->converter.job && !writer->pile;
    const bool takes_rows = converts && !writer->copy.file &&
                            !mr_shape_is_typed(writer->job->shape) &&
                            !mr_shape_is_typed(writer->job->result_shape);
    const bool takes_lines = converts && !writer->copy.file &&
                             mr_shape_is_typed(writer->job->shape) &&
                             writer->job->output_format == MR__FRAMING__AS_APP;
    const bool piles_lines = writer->pile && mr_bytes_equal(writer->style.ending, mr_str("\n"));
    const bool needs_records = writer->run.out || writer->framed.out || piles_lines || converts;
    return (mr_emit_target){.sink = &writer->sink,
                            .text = needs_records ? NULL : &part->text,
                            .titles = &part->titles,
                            .lines = takes_lines ? &part->lines : NULL,
                            .converted = takes_rows ? &part->converted : NULL};
}
