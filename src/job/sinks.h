/* Where user code's output goes, other than as records to an mr_sink. An implementation embeds one
 * of these as its first member. */
#pragma once

#include "base/error.h"

/* Takes text that a program printed, and keeps its bytes as they are. */
typedef struct mr_text_sink mr_text_sink;
struct mr_text_sink {
    /* Adds a piece that is not empty, and that may end within a line. */
    mr_status (*put)(mr_text_sink *sink, mr_bytes text, mr_error *err);
    /* Marks the end of one program's text. */
    mr_status (*end)(mr_text_sink *sink, mr_error *err);
};

/* Heads a part with the titles that were planned for it. */
typedef struct mr_title_sink mr_title_sink;
struct mr_title_sink {
    /* Does nothing the second time, or after the part's first record. */
    mr_status (*put)(mr_title_sink *sink, mr_error *err);
};

/* Takes an attempt's named outputs, and its commands' own files. `output` is an index into
 * Job.named_outputs. */
typedef struct mr_named_sink mr_named_sink;
struct mr_named_sink {
    /* Adds a record. */
    mr_status (*put)(mr_named_sink *sink, size_t output, mr_bytes key, mr_bytes value,
                     mr_error *err);
    /* The absolute path of a file to which a program may write lines. The caller frees it. */
    char *(*path)(const mr_named_sink *sink, size_t output);
    /* The absolute path of a folder that a program may be given for files of any name. */
    const char *(*folder)(const mr_named_sink *sink);
    /* Takes what a program that has ended wrote in those places, before another can overwrite it.
     */
    mr_status (*collect)(mr_named_sink *sink, mr_error *err);
};
