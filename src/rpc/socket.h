/* Unix sockets between one user's processes.
 *
 * An address is "unix:PATH", or "unix:@NAME" in Linux's abstract namespace, which needs no file and
 * so has no path to outgrow or to clean up. Both ends check that the other runs as the same user.
 */
#pragma once

#include "base/error.h"

/* A new abstract address that nobody can guess. The caller frees it. */
char *mr_private_address(void);

mr_status mr_socket_listen(const char *address, int *fd, mr_error *err);
/* Also removes its file. */
void mr_socket_close_listener(int fd);
/* Returns -1 if no connection from this user is waiting, with errno set. */
int mr_socket_accept(int listener);
/* Fails with MR_CLOSED if nothing listens there. */
mr_status mr_socket_connect(const char *address, int *fd, mr_error *err);
