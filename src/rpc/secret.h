/* The secret that a job's processes share, and the TLS 1.3 in which each proves that it holds it.
 */
#pragma once

#include "base/buffer.h"
#include "rpc/link.h"

typedef struct mr_secret mr_secret;

/* Appends the text of a new secret, with a line end. */
void mr_secret_invent(mr_buffer *out);
/* Writes a new secret to a file that does not exist yet, for its owner alone. */
mr_status mr_secret_create_file(const char *path, mr_error *err);

/* A byte order mark, and the spaces and line ends around the text, are not part of it. */
mr_status mr_secret_from_text(mr_bytes text, mr_secret **out, mr_error *err);
/* "-" is the first line of standard input. */
mr_status mr_secret_from_file(const char *path, mr_secret **out, mr_error *err);
/* Accepts NULL. */
void mr_secret_free(mr_secret *secret);

/* Each puts a TCP socket under TLS, ready for mr_link_handshake. The link owns the socket. */
mr_link mr_secret_call(const mr_secret *secret, int fd);
mr_link mr_secret_answer(const mr_secret *secret, int fd);
