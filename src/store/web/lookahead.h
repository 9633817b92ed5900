/* Examines many URLs at once, ahead of a listing that takes them one at a time.
 *
 * A few child processes each make one request after another. They give only successes: a URL that
 * fails is examined again in its turn, with the usual retries and errors. */
#pragma once

#include "store/web/probe.h"

/* Implements mr_store's `look_ahead`. */
void mr_web_look_ahead(char *const *urls, size_t count);
/* As mr_web_examine, if the URL has been examined ahead. Returns whether it has. */
bool mr_web_take_examined(const char *url, mr_web_probe *out);
