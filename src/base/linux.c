#include "base/linux.h"

#include "base/base.h"

#include <dirent.h>
#include <linux/memfd.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

int mr_memfd_create(const char *name) {
    return (int)syscall(SYS_memfd_create, name, MFD_CLOEXEC);
}

/* With system calls alone, since opendir allocates. */
void mr_visit_folder(int folder, void (*visit)(void *owner, const char *name), void *owner) {
    _Alignas(struct dirent64) char entries[4096];
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (const char *at = entries; at < entries + size;) {
            const struct dirent64 *entry = (const struct dirent64 *)at;
            const char *name = entry->d_name;
            if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0) visit(owner, name);
            at += entry->d_reclen;
        }
    }
}

typedef struct {
    int first, listing;
} closing;

static void close_listed(void *owner, const char *name) {
    const closing *self = owner;
    int fd = 0;
    for (; *name; name++) fd = fd * 10 + (*name - '0');
    if (fd >= self->first && fd != self->listing) close(fd);
}

void mr_close_from(int first) {
    if (syscall(SYS_close_range, first, ~0U, 0) == 0) return; /* Since Linux 5.9. */
    close(first); /* In case that no descriptor is free. */
    closing self = {.first = first, .listing = open("/proc/self/fd", O_RDONLY | O_DIRECTORY)};
    mr_visit_folder(self.listing, close_listed, &self);
    close(self.listing);
}

const char *mr_signal_name(int number) {
#define NAMED(name) [SIG##name] = #name
    static const char *const NAMES[] = {
        NAMED(HUP),  NAMED(INT),    NAMED(QUIT), NAMED(ILL),    NAMED(TRAP), NAMED(ABRT),
        NAMED(BUS),  NAMED(FPE),    NAMED(KILL), NAMED(USR1),   NAMED(SEGV), NAMED(USR2),
        NAMED(PIPE), NAMED(ALRM),   NAMED(TERM), NAMED(STKFLT), NAMED(CHLD), NAMED(CONT),
        NAMED(STOP), NAMED(TSTP),   NAMED(TTIN), NAMED(TTOU),   NAMED(URG),  NAMED(XCPU),
        NAMED(XFSZ), NAMED(VTALRM), NAMED(PROF), NAMED(WINCH),  NAMED(POLL), NAMED(PWR),
        NAMED(SYS),
    };
    return (size_t)number < MR_COUNT(NAMES) ? NAMES[number] : NULL;
}
