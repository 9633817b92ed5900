/* The operations of mr_store that compare paths, for a store whose files are known by their URLs
 * alone: an object has just one, and only a request could tell that two on the web lead to one. */
#pragma once

#include "store/store.h"

/* Whether the URL lies under the folder, by its text. */
bool mr_url_may_hold(const char *folder, const char *url);
/* A hash of the URL's text. */
uint64_t mr_url_file_key(const char *url, const mr_snapshot *known);
/* Whether the two are the same text. */
bool mr_url_is_same_file(const char *url, const char *other);
