/* Guesses what a file is from its first bytes. The guess is only ever for a message: how a file is
 * read depends on its name and the options alone. */
#pragma once

#include "job/job.h"

/* Sets `content` and `seeming_codec`. `head` is the start of the file, after any decompressing.
 * What an earlier step wrote is left unremarkable. */
void mr_input_sniff(mr_input_file *input, mr_bytes head);
