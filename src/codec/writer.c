#include "codec/writer.h"

enum { WRITEBACK_STEP = 8 * MR_MIB };

static mr_status flush(mr_writer *writer, bool last, mr_error *err) {
    mr_bytes bytes = {writer->buffer.data, writer->used};
    MR_TRY(writer->compressor
               ? mr_compressor_write(writer->compressor, bytes, last, writer->file, err)
               : mr_file_write(writer->file, bytes, err));
    writer->written += writer->used;
    writer->used = 0;
    if (writer->eager && writer->written - writer->on_disk >= WRITEBACK_STEP) {
        /* Only a hint, for all that is not yet under way: the final sync reports any error. */
        sync_file_range(writer->file->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        writer->on_disk = writer->written;
    }
    return MR_OK;
}

mr_status mr_writer_finish(mr_writer *writer, mr_error *err) {
    return flush(writer, true, err);
}

/* Always fills the buffer before writing it: the page cache is much faster with large writes at
 * aligned offsets, which repays the copy. */
mr_status mr_writer_put(mr_writer *writer, mr_bytes bytes, mr_error *err) {
    while (bytes.size > 0) {
        if (writer->used == writer->buffer.size) MR_TRY(flush(writer, false, err));
        mr_bytes piece = {bytes.data, MR_MIN(bytes.size, writer->buffer.size - writer->used)};
        mr_put_bytes(mr_writer_claim(writer, piece.size), piece);
        bytes = mr_bytes_after(bytes, piece.size);
    }
    return MR_OK;
}
