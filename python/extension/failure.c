#include "failure.h"

static PyObject *take_exception(void) {
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback) PyException_SetTraceback(exception, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return exception;
}

/* Takes the reference. */
static void restore_exception(PyObject *exception) {
    PyErr_Restore(Py_NewRef((PyObject *)Py_TYPE(exception)), exception,
                  PyException_GetTraceback(exception));
}

static PyObject *ask_about(const char *function, PyObject *exception) {
    PyObject *module = PyImport_ImportModule("millrace._failure");
    PyObject *answer = module ? PyObject_CallMethod(module, function, "(O)", exception) : NULL;
    Py_XDECREF(module);
    return answer;
}

static bool blames_machine(PyObject *exception) {
    PyObject *answer = ask_about("blames_machine", exception);
    if (!answer) PyErr_Clear();
    const bool is_so = answer != Py_False;
    Py_XDECREF(answer);
    return is_so;
}

bool mr_py_report_failure(mr_py_channel *channel) {
    PyObject *exception = take_exception();
    if (channel->is_aborted) {
        Py_DECREF(exception);
        return mr_py_send_failure(channel, mr_str(""));
    }
    channel->place->blames_machine = blames_machine(exception);
    PyObject *message = ask_about("explain", exception);
    Py_DECREF(exception);
    const bool ok = message && mr_py_send_failure(channel, mr_py_content(message));
    Py_XDECREF(message);
    return ok;
}

PyObject *mr_py_excuse_failure(mr_py_pipeline *pipeline) {
    mr_py_channel *channel = pipeline->emitter.channel;
    const mr_py_output *output = &channel->output;
    if (!output->is_tentative || output->has_leaked || channel->is_aborted || channel->skips == 0)
        return NULL;
    PyObject *exception = take_exception();
    if (blames_machine(exception)) {
        restore_exception(exception);
        return NULL;
    }
    PyObject *reason = ask_about("summarize", exception);
    Py_DECREF(exception); /* Its frames may count something as they end. */
    mr_py_pipeline_discard(pipeline);
    mr_py_take_back(&channel->output);
    return reason;
}

bool mr_py_skip(mr_py_channel *channel, mr_py_entry_kind kind, mr_bytes what, mr_bytes reason) {
    const mr_entry entry = {
        .kind = kind, .key = what, .value = reason, .number = (int64_t)channel->place->offset};
    return mr_py_add_entry(&channel->output.entries, entry) && mr_py_commit(channel);
}
