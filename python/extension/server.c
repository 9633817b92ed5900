#include "server.h"

#include "failure.h"
#include "mapper.h"
#include "reducer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_COUNTER_NAME = 200 };

/* An interpreter serves one executor, and the user's code asks about it from anywhere. */
static struct {
    mr_py_channel channel;
    const char *shared_input;
    PyObject *code; /* A millrace._serve.Code; NULL outside an executor's interpreter. */

    /* Of the attempt that is under way. */
    mr_py_task task;
    PyObject *plan; /* What Code.plan gave, which lends the functions below. */
    PyObject *combiner;
    mr_py_pipeline pipeline;
    mr_py_mapper mapper;
    mr_py_reduction reduction;
    PyObject *input_path; /* NULL outside a file. */
} server;

static bool call_code(const char *method) {
    PyObject *result = PyObject_CallMethod(server.code, method, NULL);
    Py_XDECREF(result);
    return result != NULL;
}

static void forget_task(void) {
    mr_py_mapper_free(&server.mapper);
    mr_py_pipeline_free(&server.pipeline);
    Py_CLEAR(server.plan);
    Py_CLEAR(server.input_path);
    server.channel.output.committed = 0;
    server.channel.output.is_tentative = server.channel.output.has_leaked = false;
    mr_py_take_back(&server.channel.output);
}

static bool follow_plan(void) {
    const mr_py_task *task = &server.task;
    PyObject *operations, *function;
    int shuffle;
    if (!PyArg_ParseTuple(server.plan, "O!iOO", &PyList_Type, &operations, &shuffle, &function,
                          &server.combiner))
        return false;
    const bool shuffles = !task->is_reduce && task->feeds_shuffle;
    server.pipeline.emitter =
        (mr_py_emitter){.channel = &server.channel,
                        .shuffle = shuffles ? (mr_py_shuffle)shuffle : MR_PY_NO_SHUFFLE,
                        .sort_key = function,
                        .writes_lines = task->writes_lines};
    server.mapper = (mr_py_mapper){.pipeline = &server.pipeline, .is_singly = task->is_singly};
    server.reduction = (mr_py_reduction){.pipeline = &server.pipeline,
                                         .shuffle = (mr_py_shuffle)shuffle,
                                         .function = function,
                                         .doing = MR_PY_REDUCING,
                                         .wants_keys = task->wants_keys};
    return mr_py_pipeline_start(&server.pipeline, operations);
}

static bool start(mr_bytes payload) {
    mr_py_channel *channel = &server.channel;
    mr_py_task *task = &server.task;
    forget_task();
    memcpy(task, payload.data, sizeof *task);
    *channel->place = (mr_py_place){.doing = MR_PY_LOADING};
    if (!call_code("load")) return false;
    channel->place->doing = MR_PY_SETTING_UP;
    server.plan = PyObject_CallMethod(server.code, "plan", "ii", task->is_reduce, task->echoes);
    if (!server.plan || !follow_plan() || !mr_py_commit(channel)) return false;
    channel->output.is_tentative = task->may_skip || task->is_singly;
    return true;
}

static bool begin_file(mr_bytes payload) {
    mr_py_file file;
    memcpy(&file, payload.data, sizeof file);
    mr_py_mapper_begin_file(&server.mapper, file);
    const mr_bytes name = mr_bytes_after(payload, sizeof file);
    Py_CLEAR(server.input_path);
    server.input_path = PyUnicode_DecodeFSDefaultAndSize(name.data, (Py_ssize_t)name.size);
    return server.input_path != NULL;
}

/* Fails only if no answer could be sent. A failure leaves the place as it was then. */
static bool answer(bool has_succeeded) {
    mr_py_channel *channel = &server.channel;
    if (!has_succeeded) return mr_py_report_failure(channel);
    if (channel->is_aborted) return mr_py_send_failure(channel, mr_str(""));
    channel->place->doing = MR_PY_BETWEEN;
    return mr_py_send_done(channel);
}

/* Map may be in the middle of a record, so its output and its place are set aside. */
static bool combine(mr_py_channel *channel) {
    const mr_py_output of_map = channel->output;
    mr_py_place place = *channel->place;
    mr_py_pipeline pipeline = {.emitter = {.channel = channel, .shuffle = MR_PY_TO_REDUCE}};
    channel->output = (mr_py_output){0};
    const bool has_succeeded = mr_py_reduce(&(mr_py_reduction){.pipeline = &pipeline,
                                                               .shuffle = MR_PY_TO_REDUCE,
                                                               .function = server.combiner,
                                                               .doing = MR_PY_COMBINING});
    const bool ok = answer(has_succeeded);
    mr_py_output_free(&channel->output);
    channel->output = of_map;
    place.pulse = channel->place->pulse;
    if (has_succeeded) *channel->place = place;
    return ok;
}

static bool obey(const mr_py_frame *request, mr_bytes payload) {
    mr_py_mapper *mapper = &server.mapper;
    mr_py_place *place = server.channel.place;
    place->blames_machine = false;
    if (request->kind == MR_PY_LINES || request->kind == MR_PY_RECORDS ||
        request->kind == MR_PY_END_FILE)
        place->doing = MR_PY_MAPPING;
    switch (request->kind) {
    case MR_PY_START: return start(payload);
    case MR_PY_BEGIN_FILE: return begin_file(payload);
    case MR_PY_LINES: return mr_py_mapper_lines(mapper, payload, request->offset);
    case MR_PY_RECORDS: return mr_py_mapper_records(mapper, payload);
    case MR_PY_END_FILE: return mr_py_mapper_end_file(mapper);
    case MR_PY_REDUCE: return mr_py_reduce(&server.reduction);
    case MR_PY_FINISH: return call_code("flush") && mr_py_commit(&server.channel);
    default: return PyErr_Format(PyExc_SystemError, "unknown request %u", request->kind) != NULL;
    }
}

static bool connect_to_executor(void) {
    mr_py_shared *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, MR_PY_MEMORY, 0);
    if (shared == MAP_FAILED || fcntl(MR_PY_SOCKET, F_SETFD, FD_CLOEXEC) != 0)
        return PyErr_SetFromErrno(PyExc_OSError) != NULL;
    close(MR_PY_MEMORY);
    server.shared_input = shared->input;
    server.channel = (mr_py_channel){
        .output = {.shared = shared->output}, .place = &shared->place, .combine = combine};
    return true;
}

static PyObject *serve(PyObject *module, PyObject *code) {
    if (!connect_to_executor() || !mr_py_reducer_prepare()) return NULL;
    server.code = Py_NewRef(code);
    mr_py_channel *channel = &server.channel;
    mr_py_buffer payload = {0};
    for (mr_py_frame request; mr_py_receive(&request, &payload);) {
        channel->is_aborted = false;
        channel->skips = request.skips;
        const mr_bytes bytes = request.is_shared ? (mr_bytes){server.shared_input, request.size}
                                                 : mr_py_bytes_of(&payload);
        if (!(request.kind == MR_PY_COMBINE ? combine(channel) : answer(obey(&request, bytes))))
            break;
    }
    free(payload.data);
    if (!PyErr_ExceptionMatches(PyExc_EOFError)) return NULL;
    PyErr_Clear();
    forget_task();
    Py_CLEAR(server.code);
    Py_RETURN_NONE;
}

static bool check_counter_name(PyObject *name) {
    if (!PyUnicode_CheckExact(name))
        return mr_py_type_error("a counter's name must be a str, not %U", name);
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(name, &size);
    if (!text) return false;
    if (size > 0 && size <= MAX_COUNTER_NAME && strlen(text) == (size_t)size) return true;
    PyErr_Format(PyExc_ValueError, "a counter's name must have 1 to %d bytes and no NUL, unlike %R",
                 MAX_COUNTER_NAME, name);
    return false;
}

/* No Python code runs between the reading and the writing, so any thread may count. */
static PyObject *count(PyObject *module, PyObject *arguments) {
    PyObject *name, **counts = &server.channel.output.counts;
    long long amount;
    if (!PyArg_ParseTuple(arguments, "OL", &name, &amount) || !check_counter_name(name))
        return NULL;
    if (!server.code) Py_RETURN_NONE;
    if (!*counts && !(*counts = PyDict_New())) return NULL;
    PyObject *before = PyDict_GetItem(*counts, name);
    if (before && __builtin_add_overflow(PyLong_AsLongLong(before), amount, &amount))
        return PyErr_Format(PyExc_OverflowError, "the counter %R does not fit in 64 bits", name);
    PyObject *total = PyLong_FromLongLong(amount);
    const bool ok = total && PyDict_SetItem(*counts, name, total) == 0;
    Py_XDECREF(total);
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *slot(PyObject *module, PyObject *unused) {
    return PyLong_FromUnsignedLong(server.task.slot);
}

static PyObject *input_path(PyObject *module, PyObject *unused) {
    return Py_NewRef(server.input_path ? server.input_path : Py_None);
}

PyMethodDef mr_py_server_functions[] = {
    {"serve", serve, METH_O, "Answers the executor's requests until it closes the socket."},
    {"count", count, METH_VARARGS, "Adds to a counter of the task, if there is one."},
    {"slot", slot, METH_NOARGS, "The task's slot, or 0."},
    {"input_path", input_path, METH_NOARGS, "The file that is being mapped, or None."},
    {0},
};
