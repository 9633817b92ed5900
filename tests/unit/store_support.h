/* For tests that run on any store. Such a program takes a folder or a URL to work under, and with
 * none uses the test's temporary folder. A store that is only read must show TMPDIR at that URL.
 * Whatever is returned lives until the test ends. */
#pragma once

#include "store/store.h"
#include "support.h"

/* Takes the program's arguments. */
void choose_store(int argc, char **argv);
/* The store under test. */
const mr_store *test_store(void);
/* The path of `name` in a folder on that store which is this test's own, and starts absent. */
char *store_path(const char *name);

/* Commits a file, as any writer might. */
void store_put(const char *path, const char *text);
/* Removes a file likewise. */
void store_remove(const char *path);
/* A whole file as text, or NULL if there is none. */
char *store_get(const char *path);
/* A folder's entries with spaces between, and a slash after each folder. */
char *store_names(const char *folder, const char *prefix);
