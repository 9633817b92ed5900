/* The credentials that this machine's environment holds for web servers. */
#pragma once

#include "store/http.h"

/* Whether a URL's host is this machine. */
bool mr_url_is_loopback(const mr_url *url);
/* The Authorization header for a URL. NULL if its host has no token, or if others could read the
 * token on its way. The caller frees it. */
char *mr_web_authorization(const mr_url *url);
