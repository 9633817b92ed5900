/* A command that starts a worker on a host, such as `ssh {host} {quoted}`. It is cut into words
 * first and filled in afterwards, so nothing that fills it can become another word.
 *
 *   {host}    the host's name, anywhere in a word
 *   {worker}  the worker's command: as many words as that has
 *   {quoted}  the same as one word, quoted for a shell at the other end
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"

/* Quotes and backslashes group as in a shell, and nothing else is special. The caller frees the
 * words, even on failure. */
mr_status mr_template_parse(const char *text, mr_strings *words, mr_error *err);

/* An argv, whose NULL is counted. The caller frees it. */
mr_strings mr_template_fill(const mr_strings *words, const char *host, const mr_strings *worker);

/* Appends the words as a shell's command. */
void mr_append_quoted(mr_buffer *out, const mr_strings *words);
