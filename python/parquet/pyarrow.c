/* millrace._parquet: the Parquet companion, with pyarrow as its backend. Each call of backend.h
 * becomes a call of a method in millrace/_pyarrow.py. Structs cross as their addresses. */
#include <Python.h>

#include "base/memory.h"
#include "parquet/service.h"

#include <errno.h>
#include <stdlib.h>

/* The interpreter and pyarrow's modules, and a row group that waits unencoded. */
enum { OVERHEAD = 20 * MR_MIB };

/* Borrowed while serve runs. */
static PyObject *library, *data_errors;

/* Takes the pending exception. Only one that blames the data gets `code`, so that a good file is
 * never skipped for a fault of the interpreter's. */
static mr_status failure(mr_status code, mr_error *err) {
    if (!PyErr_ExceptionMatches(data_errors)) code = MR_FAILED;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PyObject *text = code == MR_FAILED ? PyObject_Repr(value) : PyObject_Str(value);
    const char *message = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    mr_error_set(err, code, "%s", message ? message : "pyarrow failed");
    PyErr_Clear();
    Py_XDECREF(text);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return code;
}

/* Takes the result of a call whose value is of no use. */
static mr_status outcome(PyObject *result, mr_status code, mr_error *err) {
    if (!result) return failure(code, err);
    Py_DECREF(result);
    return MR_OK;
}

static Py_ssize_t address(const void *pointer) {
    return (Py_ssize_t)pointer;
}

/* Reading. An mr_parquet_file is a Reader. */

static mr_status open_file(mr_parquet_source *source, mr_parquet_file **out, mr_error *err) {
    *out = (mr_parquet_file *)PyObject_CallMethod(library, "Reader", "nK", address(source),
                                                  (unsigned long long)source->size);
    return *out ? MR_OK : failure(MR_BAD_FILE, err);
}

static mr_status get_schema(mr_parquet_file *file, struct ArrowSchema *out, mr_error *err) {
    return outcome(PyObject_CallMethod((PyObject *)file, "export_schema", "n", address(out)),
                   MR_BAD_FILE, err);
}

static int group_count(mr_parquet_file *file) {
    PyObject *number = mr_allocated(PyObject_GetAttrString((PyObject *)file, "group_count"));
    const int count = (int)PyLong_AsLong(number);
    Py_DECREF(number);
    return count;
}

static mr_status get_chunk(mr_parquet_file *file, int group, int leaf, mr_parquet_chunk *out,
                           mr_error *err) {
    PyObject *facts = PyObject_CallMethod((PyObject *)file, "chunk", "ii", group, leaf);
    int has_dictionary = 0;
    *out = (mr_parquet_chunk){0};
    if (facts &&
        !PyArg_ParseTuple(facts, "KKKKKKp", &out->rows, &out->stored, &out->encoded, &out->values,
                          &out->first_page, &out->dictionary_page, &has_dictionary))
        Py_CLEAR(facts);
    out->has_dictionary = has_dictionary;
    return outcome(facts, MR_BAD_FILE, err);
}

typedef struct {
    PyObject *batches; /* A Batches. */
    mr_error error;
} stream_state;

static int export_from(struct ArrowArrayStream *stream, const char *method, void *out) {
    stream_state *self = stream->private_data;
    PyObject *result = PyObject_CallMethod(self->batches, method, "n", address(out));
    return outcome(result, MR_BAD_FILE, &self->error) == MR_OK ? 0 : EIO;
}

static int get_stream_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    return export_from(stream, "export_schema", out);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    out->release = NULL;
    return export_from(stream, "export_next", out);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    return ((stream_state *)stream->private_data)->error.message;
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream_state *self = stream->private_data;
    Py_DECREF(self->batches);
    free(self);
    stream->release = NULL;
}

static PyObject *int_list(const int *numbers, size_t count) {
    PyObject *list = mr_allocated(PyList_New((Py_ssize_t)count));
    for (size_t i = 0; i < count; i++)
        PyList_SetItem(list, (Py_ssize_t)i, mr_allocated(PyLong_FromLong(numbers[i])));
    return list;
}

static mr_status read_group(mr_parquet_file *file, const mr_parquet_selection *selection,
                            struct ArrowArrayStream *out, mr_error *err) {
    PyObject *batches =
        PyObject_CallMethod((PyObject *)file, "read", "iNNLL", selection->group,
                            int_list(selection->leaves, selection->leaf_count),
                            int_list(selection->coded, selection->coded_count),
                            (long long)selection->batch_rows, (long long)selection->buffer_size);
    if (!batches) return failure(MR_BAD_FILE, err);
    stream_state *state = MR_NEW(stream_state);
    state->batches = batches;
    *out = (struct ArrowArrayStream){.get_schema = get_stream_schema,
                                     .get_next = get_next,
                                     .get_last_error = get_last_error,
                                     .release = release_stream,
                                     .private_data = state};
    return MR_OK;
}

static void close_file(mr_parquet_file *file) {
    Py_DECREF((PyObject *)file);
}

/* Writing. An mr_parquet_output is a Writer. */

static mr_status open_output(mr_parquet_sink *sink, struct ArrowSchema *schema,
                             struct ArrowSchema *layout, mr_parquet_codec codec,
                             mr_parquet_output **out, mr_error *err) {
    static const char *const CODECS[] = {
        [MR_PARQUET_GZIP] = "gzip", [MR_PARQUET_ZSTD] = "zstd", [MR_PARQUET_LZ4] = "lz4"};
    const int level = codec == MR_PARQUET_GZIP ? MR_PARQUET_GZIP_LEVEL : 0;
    *out = (mr_parquet_output *)PyObject_CallMethod(library, "Writer", "nnnsi", address(sink),
                                                    address(schema), address(layout), CODECS[codec],
                                                    level);
    return *out ? MR_OK : failure(MR_BAD_INPUT, err);
}

static mr_status write_batch(mr_parquet_output *file, struct ArrowArray *batch, mr_error *err) {
    return outcome(PyObject_CallMethod((PyObject *)file, "write", "n", address(batch)),
                   MR_BAD_INPUT, err);
}

static mr_status end_group(mr_parquet_output *file, mr_error *err) {
    return outcome(PyObject_CallMethod((PyObject *)file, "end_group", NULL), MR_BAD_INPUT, err);
}

static mr_status finish(mr_parquet_output *file, mr_error *err) {
    return outcome(PyObject_CallMethod((PyObject *)file, "finish", NULL), MR_BAD_INPUT, err);
}

static void close_output(mr_parquet_output *file) {
    Py_DECREF((PyObject *)file);
}

/* The module. */

static PyObject *read_source(PyObject *module, PyObject *arguments) {
    Py_ssize_t place, size;
    unsigned long long offset;
    if (!PyArg_ParseTuple(arguments, "nKn", &place, &offset, &size)) return NULL;
    mr_parquet_source *source = (mr_parquet_source *)place;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, size);
    if (!bytes || size == 0 || source->read(source, offset, (size_t)size, PyBytes_AsString(bytes)))
        return bytes;
    Py_DECREF(bytes);
    return PyErr_Format(PyExc_OSError, "it could not be read");
}

static PyObject *write_sink(PyObject *module, PyObject *arguments) {
    Py_ssize_t place;
    PyObject *bytes;
    if (!PyArg_ParseTuple(arguments, "nS", &place, &bytes)) return NULL;
    mr_parquet_sink *sink = (mr_parquet_sink *)place;
    if (!sink->write(sink, PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes)))
        return PyErr_Format(PyExc_OSError, "it could not be written");
    return Py_NewRef(Py_None);
}

static PyObject *serve(PyObject *module, PyObject *arguments) {
    static const mr_parquet_read_calls READING = {.open = open_file,
                                                  .schema = get_schema,
                                                  .group_count = group_count,
                                                  .chunk = get_chunk,
                                                  .read = read_group,
                                                  .close = close_file};
    static const mr_parquet_write_calls WRITING = {.open = open_output,
                                                   .write = write_batch,
                                                   .end_group = end_group,
                                                   .finish = finish,
                                                   .close = close_output};
    if (!PyArg_ParseTuple(arguments, "OO", &library, &data_errors)) return NULL;
    const mr_parquet_backend backend = {
        .reading = &READING, .writing = &WRITING, .overhead = OVERHEAD};
    return PyLong_FromLong(mr_parquet_main(&backend));
}

static PyObject *refuse(PyObject *module, PyObject *arguments) {
    mr_parquet_backend backend = {0};
    if (!PyArg_ParseTuple(arguments, "s", &backend.why_absent)) return NULL;
    return PyLong_FromLong(mr_parquet_main(&backend));
}

PyMODINIT_FUNC PyInit__parquet(void) {
    static PyMethodDef functions[] = {{"serve", serve, METH_VARARGS, NULL},
                                      {"refuse", refuse, METH_VARARGS, NULL},
                                      {"read", read_source, METH_VARARGS, NULL},
                                      {"write", write_sink, METH_VARARGS, NULL},
                                      {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "millrace._parquet", .m_size = -1,
                                 .m_methods = functions};
    return PyModule_Create(&module);
}
