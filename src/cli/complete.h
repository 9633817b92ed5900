/* `millrace shell-complete WORD...`, which the scripts in packaging/completions/ call, so that they
 * need know no command or option. */
#pragma once

#include <stddef.h>

/* `words` follow "millrace", and the last is under the cursor, perhaps empty. Prints a line of
 * WORD<TAB>DESCRIPTION for each word that may stand there, and leaves it to the shell to pick those
 * that match. A word that ends in : or = is only a beginning. The last line says what else to
 * offer: "files", "folders" or "nothing". After "--name=", all of this is about the value. */
void mr_complete(char **words, size_t count);
