/* Finds a job's app, among the built-ins or in a plugin. */
#pragma once

#include "base/error.h"
#include "job/job.h"

/* The built-in apps, ending with NULL. */
extern const mr_app *const mr_builtin_apps[];

const mr_app *mr_find_builtin(const char *name);

/* Gives the job's stage of the app, configured. Loading a plugin runs its constructors, and it is
 * never unloaded. Fields that an older plugin lacks are zero in *out. */
mr_status mr_app_load(const mr_job *job, mr_app *out, mr_error *err);
