#include "rpc/socket.h"

#include "base/memory.h"
#include "base/process.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static const char SCHEME[] = "unix:";

typedef struct {
    struct sockaddr_un name;
    socklen_t size;
} endpoint;

char *mr_private_address(void) {
    return mr_sprintf("%s@millrace-%d-%016" PRIx64, SCHEME, getpid(), mr_random());
}

static mr_status parse(const char *address, endpoint *out, mr_error *err) {
    size_t scheme_length = strlen(SCHEME);
    if (strncmp(address, SCHEME, scheme_length) != 0 || !address[scheme_length])
        return mr_error_set(err, MR_USAGE, "the address %s is not unix:PATH", address);
    const char *path = address + scheme_length;
    size_t length = strlen(path);
    if (length >= sizeof out->name.sun_path)
        return mr_error_set(err, MR_USAGE,
                            "the socket path %s exceeds the limit of %zu bytes; a relative path "
                            "may fit",
                            path, sizeof out->name.sun_path - 1);
    *out = (endpoint){{AF_UNIX, ""}, (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)};
    memcpy(out->name.sun_path, path, length);
    if (*path == '@') out->name.sun_path[0] = '\0';
    return MR_OK;
}

static bool is_same_user(int fd) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

/* A coordinator that was killed leaves its socket's file behind. */
static void remove_if_stale(const char *address, const char *path) {
    struct stat info;
    if (!*path || lstat(path, &info) != 0 || !S_ISSOCK(info.st_mode)) return;
    int fd;
    mr_error err;
    mr_status status = mr_socket_connect(address, &fd, &err);
    if (status == MR_OK) close(fd);
    if (status == MR_CLOSED) unlink(path);
}

mr_status mr_socket_listen(const char *address, int *fd, mr_error *err) {
    endpoint at;
    MR_TRY(parse(address, &at, err));
    remove_if_stale(address, at.name.sun_path);
    *fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* Before bind, this sets the mode of the file that bind makes. */
    if (*fd >= 0 && fchmod(*fd, S_IRUSR | S_IWUSR) == 0 &&
        bind(*fd, (struct sockaddr *)&at.name, at.size) == 0 && listen(*fd, SOMAXCONN) == 0)
        return MR_OK;
    mr_error_errno(err, "cannot listen on %s", address);
    if (errno == EADDRINUSE) mr_error_append(err, "; is another coordinator running there?");
    if (*fd >= 0) close(*fd);
    return err->code;
}

void mr_socket_close_listener(int fd) {
    endpoint at = {.size = sizeof at.name - 1};
    if (getsockname(fd, (struct sockaddr *)&at.name, &at.size) == 0 && *at.name.sun_path)
        unlink(at.name.sun_path);
    close(fd);
}

int mr_socket_accept(int listener) {
    int fd;
    while ((fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0 && !is_same_user(fd)) close(fd);
    return fd;
}

mr_status mr_socket_connect(const char *address, int *fd, mr_error *err) {
    endpoint at;
    MR_TRY(parse(address, &at, err));
    *fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (*fd < 0 || connect(*fd, (struct sockaddr *)&at.name, at.size) != 0) {
        mr_error_errno(err, "cannot reach %s", address);
        if (errno == ENOENT || errno == ECONNREFUSED) err->code = MR_CLOSED;
    } else if (!is_same_user(*fd)) {
        mr_error_set(err, MR_FAILED, "%s belongs to another user", address);
    } else {
        return MR_OK;
    }
    if (*fd >= 0) close(*fd);
    return err->code;
}
