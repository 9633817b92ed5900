/* millrace._native: the codecs of values, and the loop that serves an executor. */
#include "server.h"

#include "runtime/python/protocol.h"

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "millrace._native",
    .m_doc = "The parts of millrace's Python package that are written in C.",
    .m_size = -1,
};

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddFunctions(module, mr_py_value_functions) != 0 ||
                   PyModule_AddFunctions(module, mr_py_server_functions) != 0 ||
                   PyModule_AddIntConstant(module, "PROTOCOL", MR_PY_PROTOCOL) != 0))
        Py_CLEAR(module);
    return module;
}
