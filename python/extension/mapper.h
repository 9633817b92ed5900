/* Loads a map's records and gives them to its pipeline.
 *
 * Where bad records may be skipped, it keeps a copy of those whose items wait in a batch. If the
 * batch fails, all that was made of them is taken back, and they are mapped again one at a time.
 *
 * Call order: (begin_file, lines or records any number, end_file) any number, free.
 * A function that fails has set a Python exception, and returns false. */
#pragma once

#include "pipeline.h"

/* Set the first two and zero the rest. */
typedef struct {
    mr_py_pipeline *pipeline;
    bool is_singly; /* As in mr_py_task. */

    mr_py_file file;
    bool keeps_text;   /* A record may well come out as it went in. */
    mr_py_buffer held; /* INPUT entries. */
} mr_py_mapper;

void mr_py_mapper_begin_file(mr_py_mapper *mapper, mr_py_file file);
/* These take the payloads of MR_PY_LINES and MR_PY_RECORDS. */
bool mr_py_mapper_lines(mr_py_mapper *mapper, mr_bytes lines, uint64_t offset);
bool mr_py_mapper_records(mr_py_mapper *mapper, mr_bytes entries);
/* No batch holds items of two files, so batches do not depend on which files share a task. */
bool mr_py_mapper_end_file(mr_py_mapper *mapper);
void mr_py_mapper_free(mr_py_mapper *mapper);
