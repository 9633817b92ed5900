#include "runtime/compile.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/helper.h"
#include "base/memory.h"
#include "base/process.h"

#include <spawn.h>
#include <stdlib.h>
#include <unistd.h>

/* The program carries millrace.h, so it needs nothing installed beside it. */
__asm__(".pushsection .rodata\n"
        "public_header: .incbin \"" MR_PUBLIC_HEADER "\"\n"
        ".byte 0\n"
        "first_header: .incbin \"" MR_FIRST_HEADER "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char public_header[] __attribute__((visibility("hidden")));
/* That of the first release, byte for byte. */
extern const char first_header[] __attribute__((visibility("hidden")));

/* The shell splits the user's variables, as make would. Paths reach it only as arguments.
 * A fourth silences the compiler. The folder's name is kept out of the plugin, whose bytes decide
 * whether a resume can use old work. */
static const char COMPILE_SCRIPT[] =
    "[ -z \"$4\" ] || exec 2>/dev/null; "
    "exec ${CC:-cc} -O2 -g -shared -fPIC -fno-semantic-interposition "
    "-Werror=implicit-function-declaration -Werror=incompatible-pointer-types "
    "-Werror=int-conversion -Werror=return-type -fdebug-prefix-map=\"$1\"=millrace "
    "-I\"$1\" $CFLAGS \"$2\" -o \"$3\" -lm $LDLIBS";

static mr_status run_compiler(void *arguments, mr_buffer *out, mr_error *err) {
    enum { NOT_FOUND = 127 };
    pid_t pid;
    int problem = posix_spawn(&pid, "/bin/sh", NULL, NULL, arguments, environ);
    if (problem) return mr_error_set(err, MR_FAILED, "cannot run /bin/sh: %s", strerror(problem));
    int wait_status = mr_wait(pid);
    if (wait_status == 0) return MR_OK;
    if (WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == NOT_FOUND)
        return mr_error_set(err, MR_FAILED, "there is no C compiler; install one, or set CC");
    return mr_error_set(err, MR_FAILED, "the compiler %s", mr_describe_exit(wait_status).text);
}

static mr_status compile(const char *source, const char *folder, const char *plugin, bool is_quiet,
                         mr_error *err) {
    char *not_an_option = mr_sprintf("%s%s", *source == '-' ? "./" : "", source);
    const char *arguments[] = {"sh",          "-c",   COMPILE_SCRIPT,          "sh", folder,
                               not_an_option, plugin, is_quiet ? "quiet" : "", NULL};
    mr_buffer nothing = {0};
    const mr_status status = mr_helper_run(run_compiler, arguments, &nothing, err);
    mr_buffer_free(&nothing);
    free(not_an_option);
    return status;
}

/* A plugin's bytes follow the header, down to its line numbers. So work that an earlier version
 * began stands only if the job is built with that version's header. An unfinished job's folder
 * still has that. A finished one's does not, but its plugin's digest tells if it was the first. */
static bool builds_as_before(const char *source, const char *folder, const char *header,
                             const char *plugin, uint64_t earlier_digest) {
    mr_buffer kept = {0};
    mr_error ignored;
    const bool is_kept = mr_read_file(header, &kept, &ignored) == MR_OK;
    const bool is_current = mr_bytes_equal(mr_buffer_bytes(&kept), mr_str(public_header));
    mr_buffer_free(&kept);
    if (is_kept) return !is_current && compile(source, folder, plugin, true, &ignored) == MR_OK;
    uint64_t digest;
    return earlier_digest &&
           mr_replace_file(header, mr_str(first_header), false, &ignored) == MR_OK &&
           compile(source, folder, plugin, true, &ignored) == MR_OK &&
           mr_digest_file(plugin, &digest, &ignored) == MR_OK && digest == earlier_digest;
}

mr_status mr_compile_job(const char *source, const char *folder, const uint64_t *earlier_digest,
                         char **plugin, mr_error *err) {
    char *header = mr_path_join(folder, "millrace.h");
    *plugin = mr_path_join(folder, "app.so");
    mr_status status = mr_make_folder(folder, err);
    if (status == MR_OK &&
        !(earlier_digest && builds_as_before(source, folder, header, *plugin, *earlier_digest))) {
        status = mr_replace_file(header, mr_str(public_header), false, err);
        if (status == MR_OK) status = compile(source, folder, *plugin, false, err);
    }
    free(header);
    return status == MR_OK ? MR_OK : mr_wrap(err, "cannot compile %s", source);
}
