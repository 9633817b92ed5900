/* The apps that are linked into the program. */
#pragma once

#include "base/bytes.h"

/* All of them, ending with NULL. */
extern const mr_app *const mr_builtin_apps[];

/* NULL if none has that name. */
const mr_app *mr_find_builtin(const char *name);
