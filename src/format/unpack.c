#include "format/unpack.h"

#include "base/memory.h"
#include "format/reader.h"
#include "format/snapshot.h"

#include <stdlib.h>
#include <unistd.h>

enum { BLOCK_SIZE = 64 * MR_KIB };

static mr_status write_content(const mr_input_file *input, const mr_unpack_rules *rules,
                               mr_file *copy, mr_error *err) {
    mr_reader reader = {*rules->format, rules->decoder_memory, .in_pieces = true, rules->folder};
    reader.format.framing = MR__FRAMING__FILES;
    reader.format.framing_is_default = false;
    mr_status status = mr_reader_open(&reader, input, 0, 0, err);
    mr_chunk chunk;
    while (status == MR_OK && (status = mr_reader_next(&reader, &chunk, err)) == MR_OK &&
           chunk.bytes.data) {
        status = mr_file_write(copy, chunk.bytes, err);
        if (rules->bytes_done) *rules->bytes_done += chunk.bytes.size;
    }
    mr_reader_free(&reader);
    return status;
}

/* The copy is known by its original, so that a resumed job recognises its splits. */
mr_status mr_input_decode(mr_input_file *input, const mr_unpack_rules *rules, const char *path,
                          mr_error *err) {
    mr_file copy;
    MR_TRY(mr_file_create_private(&copy, path, err));
    mr_status status = write_content(input, rules, &copy, err);
    if (status == MR_OK) status = mr_file_finish(&copy, false, err);
    mr_file_close(&copy);
    input->digest = mr_input_identity(input);
    input->copy = (char *)path;
    input->decoded = true;
    if (status == MR_OK) status = mr_input_take_snapshot_of_copy(input, err);
    input->decoded_size = input->size;
    if (status != MR_OK) unlink(path);
    return status;
}

void mr_cut_chunk(mr_input_file *input, const mr_unpack_rules *rules, mr_chunk chunk,
                  const mr_format_spec *format, uint64_t *records) {
    for (mr_bytes rest = chunk.bytes; rest.size > 0; ++*records) {
        uint64_t offset = chunk.offset + (uint64_t)(rest.data - chunk.bytes.data);
        uint64_t size = offset - (input->n_cuts ? input->cuts[input->n_cuts - 1] : 0);
        if (!rules->records_per_split && size + rest.size <= rules->split_size) return;
        if (rules->records_per_split ? *records == rules->records_per_split
                                     : size >= rules->split_size) {
            MR_PUSH(input->cuts, input->n_cuts, offset);
            *records = 0;
        }
        mr_take_record(format, &rest);
    }
}

mr_status mr_input_find_cuts(mr_input_file *input, const mr_unpack_rules *rules, mr_error *err) {
    if (mr_input_is_divisible(input, rules->format)) return MR_OK;
    mr_reader reader = {*rules->format, .on_damage = rules->on_damage};
    uint64_t records = 0;
    mr_status status = mr_reader_open(&reader, input, 0, input->size, err);
    mr_chunk chunk;
    while (status == MR_OK && input->n_cuts <= MR_MAX_SPLITS &&
           (status = mr_reader_next(&reader, &chunk, err)) == MR_OK && chunk.bytes.data) {
        mr_cut_chunk(input, rules, chunk, &reader.file_format, &records);
        if (rules->bytes_done) *rules->bytes_done += chunk.bytes.size;
    }
    mr_reader_free(&reader);
    return status;
}
