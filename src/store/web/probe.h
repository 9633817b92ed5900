/* What a request for a file's first bytes shows. Unlike a HEAD, every server and every signed URL
 * allows one, and it proves whether ranges work. */
#pragma once

#include "store/store.h"

typedef struct {
    int status;
    mr_snapshot snapshot; /* Its size is unknown if the file's own bytes were not counted. */
    mr_head head;
    bool is_stream;
    bool is_page; /* It is HTML. */
} mr_web_probe;

/* The caller frees out->snapshot.etag. */
mr_status mr_web_examine(const char *url, mr_web_probe *out, mr_error *err);
