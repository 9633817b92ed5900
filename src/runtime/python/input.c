#include "runtime/python/input.h"

#include "base/scan.h"
#include "runtime/python/entries.h"

static mr_status send_entries(mr_python_input *input, mr_conversation *talk,
                              mr_py_frame_kind kind) {
    const mr_bytes entries = mr_buffer_bytes(&input->entries);
    input->entries.size = 0;
    if (entries.size == 0) return MR_OK;
    return mr_conversation_ask(talk, (mr_py_frame){.kind = (uint16_t)kind}, entries, NULL);
}

mr_status mr_python_input_begin(mr_python_input *input, mr_conversation *talk,
                                const mr_strings *columns) {
    static const uint8_t FORMS[] = {[MR_TYPED_AS_LINE] = MR_PY_TEXT,
                                    [MR_TYPED_AS_BYTES] = MR_PY_BYTES,
                                    [MR_TYPED_AS_JSON] = MR_PY_JSON,
                                    [MR_TYPED_AS_MARKED] = MR_PY_TYPED_JSON};
    mr_reader *reader = talk->reader;
    const mr_input_file *file = reader->input;
    MR_TRY(mr_typed_input_start(&input->typed, reader, columns, &talk->account->error));
    const mr_py_file about = {.form = FORMS[input->typed.form], .drops_cr = reader->kind->drops_cr};
    mr_buffer *out = &input->entries;
    out->size = 0;
    mr_buffer_append(out, (mr_bytes){(const char *)&about, sizeof about});
    if (file->step > 0) /* A step's parts go by one name, however many there are. */
        mr_buffer_printf(out, "step:%u", file->step);
    else
        mr_buffer_append(out, mr_str(file->name));
    return send_entries(input, talk, MR_PY_BEGIN_FILE);
}

/* For a record that Python is not to see. Those before it go first, as they may be bad too. */
static mr_status refuse(mr_python_input *input, mr_conversation *talk, mr_chunk record,
                        const mr_error *fault) {
    mr_account *account = talk->account;
    mr_progress *progress = account->progress;
    MR_TRY(send_entries(input, talk, MR_PY_RECORDS));
    progress->offset = record.offset;
    const char *known = mr_skips_find(&account->skips, progress);
    if (known || (fault->code == MR_APP_FAILED && mr_skips_has_room(&account->skips))) {
        mr_account_skip(account, talk->reader, record.bytes, known ? known : fault->message);
        return MR_OK;
    }
    progress->callback = MR_IN_MAP;
    progress->in_chunk = false;
    account->error = *fault;
    return fault->code;
}

static bool is_known_bad(const mr_account *account, uint64_t offset) {
    return account->skips.known_count > 0 &&
           mr_bad_records_find(account->skips.known, account->progress->file, offset);
}

static mr_status map_record(mr_python_input *input, mr_conversation *talk, mr_chunk record) {
    mr_account *account = talk->account;
    mr_entry entry = {.kind = MR_PY_INPUT, .key = record.bytes, .number = (int64_t)record.offset};
    mr_error fault;
    fault.code = MR_OK;
    account->records_in++;
    if (is_known_bad(account, record.offset)) return refuse(input, talk, record, &fault);
    if (!input->typed.is_verbatim) {
        if (mr_typed_input_convert(&input->typed, record.bytes, &entry.key, &fault) != MR_OK)
            return refuse(input, talk, record, &fault);
        if (account->skips.allowed > 0) entry.value = record.bytes;
    }
    mr_entry_append(&input->entries, entry);
    if (input->entries.size < MR_PY_BATCH_SIZE) return MR_OK;
    return send_entries(input, talk, MR_PY_RECORDS);
}

static mr_status map_records(mr_python_input *input, mr_conversation *talk, mr_chunk chunk) {
    const mr_reader *reader = talk->reader;
    if (reader->kind->is_per_file) {
        MR_TRY(map_record(input, talk, (mr_chunk){.bytes = chunk.bytes}));
    } else {
        for (mr_chunk record;
             mr_chunk_take(&chunk, &reader->file_format, &input->cleaned, &record);) {
            record.offset = mr_reader_file_offset(reader, record.offset);
            MR_TRY(map_record(input, talk, record));
        }
    }
    return send_entries(input, talk, MR_PY_RECORDS);
}

mr_status mr_python_input_map(mr_python_input *input, mr_conversation *talk, mr_chunk chunk) {
    const mr_reader *reader = talk->reader;
    mr_account *account = talk->account;
    if (!reader->kind->is_lines || reader->added || reader->file_format.cr_ends_line ||
        !input->typed.is_verbatim || account->skips.known_count > 0 || chunk.bytes.size == 0)
        return map_records(input, talk, chunk);
    account->records_in +=
        1 + mr_count_byte((mr_bytes){chunk.bytes.data, chunk.bytes.size - 1}, '\n');
    const mr_py_frame request = {.kind = MR_PY_LINES, .offset = chunk.offset};
    return mr_conversation_ask(talk, request, chunk.bytes, NULL);
}

void mr_python_input_free(mr_python_input *input) {
    mr_typed_input_free(&input->typed);
    mr_buffer_free(&input->entries);
    mr_buffer_free(&input->cleaned);
}
