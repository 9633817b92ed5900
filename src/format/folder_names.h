/* The columns that Hive-style folders stand for, as in data/lang=en/year=2024/x.csv. */
#pragma once

#include "format/cells.h"
#include "format/inputs.h"

/* Whether a folder's name is NAME=VALUE. */
bool mr_is_named_folder(mr_bytes name);

/* Notes which folders count for the files from `first` on, which one INPUT stood for: those below
 * it, and the unbroken run of them that ends at it, as far up as the working folder's own path. */
void mr_inputs_find_named_folders(mr_inputs *inputs, size_t first, const char *argument);
/* Notes which columns are numbers: those that have only plain integers, in all the files. */
void mr_inputs_type_named_folders(mr_inputs *inputs);

/* Lists a file's columns with their values, decoded. Of two with one name, the deeper counts. */
void mr_list_folder_columns(const mr_input_file *file, mr_cell_list *out);
/* Continues a hash with what the above have noted of a file, if anything. */
uint64_t mr_hash_named_folders(uint64_t digest, const mr_input_file *file);
