#include "task/part_target.h"

static mr_status put_text(mr_text_sink *sink, mr_bytes text, mr_error *err) {
    return mr_part_writer_put_text(&((mr_part_target *)sink)->writer, text, err);
}

static mr_status end_text(mr_text_sink *sink, mr_error *err) {
    return mr_part_writer_end_text(&((mr_part_target *)sink)->writer, err);
}

mr_emit_target mr_part_target_of(mr_part_target *part) {
    mr_part_writer *writer = &part->writer;
    part->text = (mr_text_sink){.put = put_text, .end = end_text};
    bool needs_records = writer->run.out || writer->framed.out; /* It is keyed or framed. */
    return (mr_emit_target){.sink = &writer->sink, .text = needs_records ? NULL : &part->text};
}
