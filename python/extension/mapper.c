#include "mapper.h"

#include "failure.h"

enum { MAX_HELD_SIZE = 16 * MR_MIB };

static mr_py_channel *channel_of(const mr_py_mapper *self) {
    return self->pipeline->emitter.channel;
}

void mr_py_mapper_begin_file(mr_py_mapper *mapper, mr_py_file file) {
    mr_py_pipeline *pipeline = mapper->pipeline;
    mr_py_pipeline_discard(pipeline); /* A sample goes on after a failure. */
    mapper->held.size = 0;
    mapper->file = file;
    const bool starts_with_filter =
        pipeline->count == 0 || pipeline->operations->kind == MR_PY_FILTER;
    mapper->keeps_text = file.form >= MR_PY_JSON && starts_with_filter;
}

static PyObject *load(mr_py_form form, mr_bytes text) {
    switch (form) {
    case MR_PY_TEXT: return mr_py_load_line(text.data, text.size);
    case MR_PY_BYTES: return PyBytes_FromStringAndSize(text.data, (Py_ssize_t)text.size);
    case MR_PY_JSON: return mr_py_load_json(text.data, text.size);
    case MR_PY_TYPED_JSON: break;
    }
    return mr_py_load_record(text.data, text.size);
}

static bool push_keeping_text(mr_py_pipeline *pipeline, PyObject *record, mr_bytes text) {
    mr_py_emitter *emitter = &pipeline->emitter;
    emitter->original_text = text;
    const bool ok = mr_py_snapshot_take(&emitter->original, record) &&
                    mr_py_pipeline_push(pipeline, Py_NewRef(record));
    emitter->original_text = MR_NO_VALUE;
    mr_py_snapshot_clear(&emitter->original);
    Py_DECREF(record);
    return ok;
}

MR_HOT_INLINE bool map(mr_py_mapper *self, mr_entry input) {
    mr_py_place *place = channel_of(self)->place;
    place->offset = (uint64_t)input.number;
    place->in_batch = false;
    PyObject *record = load((mr_py_form)self->file.form, input.key);
    if (record && self->keeps_text) return push_keeping_text(self->pipeline, record, input.key);
    return mr_py_pipeline_push(self->pipeline, record);
}

/* As in any other job, a record is bad once it has failed twice. */
static bool map_or_skip(mr_py_mapper *self, mr_entry input) {
    mr_py_channel *channel = channel_of(self);
    PyObject *reason = NULL;
    for (int tries = 0; tries < 2; tries++) {
        Py_XDECREF(reason);
        if (map(self, input) && mr_py_pipeline_drain(self->pipeline)) return mr_py_commit(channel);
        if (!(reason = mr_py_excuse_failure(self->pipeline))) return false;
    }
    channel->skips--;
    const mr_bytes text = input.value.size > 0 ? input.value : input.key;
    const bool ok = mr_py_skip(channel, MR_PY_SKIPPED_RECORD, text, mr_py_content(reason));
    Py_DECREF(reason);
    return ok;
}

/* `is_well` says whether the held records have got so far without a failure. */
static bool settle_held(mr_py_mapper *self, bool is_well) {
    mr_bytes held = mr_py_bytes_of(&self->held);
    self->held.size = 0;
    if (is_well && mr_py_pipeline_drain(self->pipeline)) return mr_py_commit(channel_of(self));
    PyObject *reason = mr_py_excuse_failure(self->pipeline);
    if (!reason) return false;
    Py_DECREF(reason);
    for (mr_entry record; mr_entry_take(&held, &record);)
        if (!map_or_skip(self, record)) return false;
    return true;
}

static bool map_tentatively(mr_py_mapper *self, mr_entry input) {
    const mr_py_pipeline *pipeline = self->pipeline;
    if (pipeline->largest_batch == 0 || self->is_singly) return map_or_skip(self, input);
    if (!mr_py_add_entry(&self->held, input)) return false;
    const bool is_well = map(self, input);
    if (is_well && !pipeline->has_filled_batch && mr_py_pipeline_is_waiting(pipeline) &&
        self->held.size < MAX_HELD_SIZE)
        return true;
    return settle_held(self, is_well);
}

MR_HOT_INLINE bool map_record(mr_py_mapper *self, mr_entry input) {
    if (channel_of(self)->output.is_tentative) return map_tentatively(self, input);
    return map(self, input);
}

bool mr_py_mapper_lines(mr_py_mapper *mapper, mr_bytes lines, uint64_t offset) {
    const char *const end = lines.data + lines.size;
    for (const char *at = lines.data; at < end;) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        mr_bytes line = mr_bytes_between(at, line_end ? line_end : end);
        if (line_end && mapper->file.drops_cr && line.size > 0 && line_end[-1] == '\r') line.size--;
        const mr_entry input = {
            .kind = MR_PY_INPUT, .key = line, .number = (int64_t)offset + (at - lines.data)};
        if (!map_record(mapper, input)) return false;
        at = line_end ? line_end + 1 : end;
    }
    return true;
}

bool mr_py_mapper_records(mr_py_mapper *mapper, mr_bytes entries) {
    for (mr_entry record; mr_entry_take(&entries, &record);)
        if (!map_record(mapper, record)) return false;
    return true;
}

bool mr_py_mapper_end_file(mr_py_mapper *mapper) {
    return settle_held(mapper, true);
}

void mr_py_mapper_free(mr_py_mapper *mapper) {
    free(mapper->held.data);
    *mapper = (mr_py_mapper){0};
}
