/* Copies a file that cannot be read in ranges. A transfer that breaks starts again. */
#pragma once

#include "base/file.h"

/* See mr_store.download. */
mr_status mr_web_download(const char *url, mr_file *to, char **encoding, mr_error *err);
