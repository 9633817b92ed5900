/* Translates the arguments of `millrace streaming`, one on each line of the input, into a job.
 *
 * The job is checked instead of run. The command that it prints for resuming must give the same job
 * again. The arguments may name any path, so the linker sends the calls that look at files through
 * the guards here, which admit only what lies in the temporary folder. */
#include "support.h"

#include "base/folder.h"
#include "base/hash.h"
#include "compat/streaming.h"
#include "session/session.h"

#include <errno.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_confined; /* libFuzzer's own calls come through the guards too. */

static bool admits(const char *path) {
    if (!is_confined || (*path != '/' && !strstr(path, ".."))) return true;
    errno = ENOENT;
    return false;
}

int __real_stat(const char *path, struct stat *out);
int __wrap_stat(const char *path, struct stat *out) {
    return admits(path) ? __real_stat(path, out) : -1;
}

int __real_lstat(const char *path, struct stat *out);
int __wrap_lstat(const char *path, struct stat *out) {
    return admits(path) ? __real_lstat(path, out) : -1;
}

int __real_access(const char *path, int mode);
int __wrap_access(const char *path, int mode) {
    return admits(path) ? __real_access(path, mode) : -1;
}

/* Braces and escapes could spell a path that leads out, and so could a wildcard after a dot. */
int __real_glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *out);
int __wrap_glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *out) {
    if (!admits(pattern) || strpbrk(pattern, ".{\\")) return GLOB_NOMATCH;
    return __real_glob(pattern, flags, on_error, out);
}

static void fill_folder(void) {
    static const char *const FILES[] = {"bin/cat", "map.py", "lib.zip", "a#b",      "in/a",
                                        "in/_log", "in/b",   "old.lz4", "deep/in/c"};
    for (size_t i = 0; i < MR_COUNT(FILES); i++) {
        const char *slash = strrchr(FILES[i], '/');
        char *parent = temp_string(mr_bytes_between(FILES[i], slash ? slash : FILES[i]));
        require_ok(mr_make_folder(temp_path(parent), &fuzz_error));
        require(chmod(temp_file(FILES[i], (mr_bytes){"x", i % 2}), S_IRWXU) == 0);
    }
}

/* Of the last job that came to be run. */
static uint64_t job_digest;
static const char *resume_command;

static void check_command(const mr_command *command) {
    if (!command) return;
    require(command->n_argv > 0 && *command->argv[0]);
    require(command->input_separator.len > 0 && command->output->separator.len > 0);
}

static void check_key_fields(const mr_key_fields *fields) {
    for (size_t i = 0; fields && i < fields->n_ranges; i++)
        require(fields->separator.len > 0 && fields->ranges[i]->first_field > 0 &&
                fields->ranges[i]->first_byte > 0);
}

/* Takes the place of the engine, which is not linked in. */
mr_status mr_run_job(const mr_settings *settings, mr_error *err) {
    require(settings->step_count == 1);
    const mr_step_settings *step = &settings->steps[0];
    const mr_dialect *dialect = &settings->dialect;
    const mr_commands *commands = dialect->commands;
    require(*settings->output && *dialect->separator && step->split_size > 0);
    require(step->reducers.value <= MR_MAX_PARTITIONS);
    require(step->reducers.value > 0 || (!commands->reduce && !commands->combine));
    check_command(commands->map);
    check_command(commands->combine);
    check_command(commands->reduce);
    check_key_fields(dialect->order);
    check_key_fields(dialect->partition_fields);
    for (size_t i = 0; i < commands->n_environment; i++)
        require(strchr(commands->environment[i], '='));

    const void *messages[] = {commands, &step->format, dialect->order, dialect->partition_fields};
    job_digest = mr_hash_text(step->reducers.value, settings->output);
    for (size_t i = 0; i < MR_COUNT(messages); i++)
        job_digest = mr_hash_message(job_digest, messages[i]);
    for (size_t i = 0; i < step->inputs.count; i++)
        job_digest = mr_hash_text(job_digest, step->inputs.items[i]);
    resume_command = temp_string(mr_str(settings->resume_command));
    return MR_OK;
}

/* Frees the array. Returns whether it came to a job. */
static bool translate(mr_strings arguments) {
    MR_PUSH(arguments.items, arguments.count, NULL);
    resume_command = NULL;
    *fuzz_error.message = '\0';
    if (mr_streaming_run((int)arguments.count - 1, arguments.items, &fuzz_error) != MR_OK)
        require(*fuzz_error.message);
    free(arguments.items);
    return resume_command;
}

/* As bash would, for the quoting that millrace writes: '...', \' and $'...\xHH...'. */
static char *take_shell_word(mr_bytes *command) {
    char *word = temp_string(*command), *to = word;
    for (uint8_t byte; (byte = take_byte(command)) && byte != ' ';) {
        if (byte == '\'') {
            to = mr_put_bytes(to, take_until(command, "'"));
        } else if (byte == '$') {
            require(take_byte(command) == '\'');
            for (mr_bytes rest = take_until(command, "'"); (byte = take_byte(&rest)); to++) {
                *to = (char)byte;
                if (byte != '\\') continue;
                require(rest.size >= 3 && *rest.data == 'x');
                *to = (char)strtol((char[]){rest.data[1], rest.data[2], '\0'}, NULL, 16);
                rest = mr_bytes_after(rest, 3);
            }
        } else {
            require(!strchr("\t\n\"`|&;()<>*?[{~#!", byte));
            *to++ = (char)(byte == '\\' ? take_byte(command) : byte);
        }
    }
    *to = '\0';
    return word;
}

static void check_resuming(void) {
    const uint64_t expected = job_digest;
    mr_strings arguments = {0};
    for (mr_bytes command = mr_str(resume_command); command.size > 0;)
        MR_PUSH(arguments.items, arguments.count, take_shell_word(&command));
    require(translate(arguments) && job_digest == expected);
}

void fuzz_one(mr_bytes input) {
    static char *home;
    if (!home) {
        require((home = getcwd(NULL, 0)));
        fill_folder();
    }
    mr_strings arguments = {0};
    MR_PUSH(arguments.items, arguments.count, "millrace");
    MR_PUSH(arguments.items, arguments.count, "streaming");
    while (input.size > 0) MR_PUSH(arguments.items, arguments.count, take_line(&input));

    require(chdir(temp_folder()) == 0 && setenv("PATH", "bin", true) == 0);
    is_confined = true;
    if (translate(arguments)) check_resuming();
    is_confined = false;
    require(chdir(home) == 0);
}
