/* What Linux offers and glibc 2.17 does not. The portable build links against that one, so every
 * build takes the same way round it. */
#pragma once

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/syscall.h>

#ifndef F_OFD_GETLK
#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#define F_OFD_SETLKW 38
#endif

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#if !defined SYS_statx && defined __x86_64__
#define SYS_statx 332
#elif !defined SYS_statx && defined __aarch64__
#define SYS_statx 291
#endif

#ifndef TCP_NOTSENT_LOWAT
#define TCP_NOTSENT_LOWAT 25
#endif

/* Makes a file in memory, which exec closes. Returns its descriptor, or -1 and sets errno. */
int mr_memfd_create(const char *name);

/* Calls `visit` with each name in an open folder but . and .., and is safe in a signal handler. */
void mr_visit_folder(int folder, void (*visit)(void *owner, const char *name), void *owner);

/* Closes `first` and every higher descriptor, and is safe in a signal handler. */
void mr_close_from(int first);

/* "SEGV" for SIGSEGV. NULL if the signal has no name. */
const char *mr_signal_name(int number);
