/* Answers an executor's requests, and tells the user's code about its task. */
#pragma once

#include "values.h"

/* For PyModule_AddFunctions: serve, count, slot and input_path. See _native.pyi. */
extern PyMethodDef mr_py_server_functions[];
