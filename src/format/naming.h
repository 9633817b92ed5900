/* What Format.named_titles says of one file. */
#pragma once

#include "format/head_row.h"

/* How the job names the fields of the file's input. */
typedef struct {
    bool any;
    bool by_path;          /* It must be JSON. */
    bool by_title;         /* It must have titles. */
    bool may_by_title;     /* It has titles if a row holds one that is named. */
    size_t highest_number; /* Of the columns that it must have. */
} mr_naming;

/* Sorts the names by their kind. */
mr_naming mr_naming_of(const mr_format_spec *format, const mr_input_file *file);
/* How many of the named fields a row has as titles. */
size_t mr_count_named_titles(const mr_format_spec *format, const mr_input_file *file,
                             const mr_head_row *titles);
