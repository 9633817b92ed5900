/* Finds a job's app, among the built-ins or in a plugin. */
#pragma once

#include "base/error.h"
#include "job/job.h"

/* A plugin of this ABI or lower keeps that release's words, and prints its own titles. */
enum { MR_FIRST_RELEASE_ABI = 4 };

typedef struct {
    mr_app app;     /* Fields that an older plugin lacks are zero. */
    void *library;  /* NULL unless it is a plugin. */
    char *path;     /* Of the library. */
    size_t threads; /* That the process had before it loaded the library. */
} mr_loaded_app;

/* Gives the job's stage of the app, configured. Loading a plugin runs its constructors. */
mr_status mr_app_load(const mr_job *job, mr_loaded_app *out, mr_error *err);
/* Returns false if a plugin stays in the process, with its static variables as it left them. */
bool mr_app_unload(mr_loaded_app *loaded);
