/* Writes to the log of paths. This and the hooks are built twice: into millrace, for apps in C, and
 * as the library that commands preload. They run in any program, even between vfork and exec, so
 * they use nothing of millrace, allocate nothing and leave errno alone. */
#pragma once

#include "observe/log.h"

#include <stddef.h>

#pragma GCC visibility push(hidden)

/* Has this process's notes go to `log`, or nowhere if that is NULL. */
void mr_notes_direct(mr_path_log *log);
/* Whether notes go anywhere. */
bool mr_notes_are_taken(void);
/* The path by which this code was preloaded, or NULL if it is part of millrace. */
const char *mr_notes_library(void);

/* Notes a path, which may be relative to the descriptor `folder` or to AT_FDCWD. */
void mr_note_path(mr_path_use use, int folder, const char *path);
/* Notes a path that is about to be opened with these flags. */
void mr_note_open(int folder, const char *path, int flags);
/* Notes a program that is about to be run, and its arguments if it cannot be observed. With
 * `searches`, a bare name is looked for in PATH. */
void mr_note_program(const char *name, bool searches, char *const *arguments);
/* Notes the shared libraries of this process but the first few. Returns how many there are. */
size_t mr_note_libraries(size_t skipped);

#pragma GCC visibility pop
