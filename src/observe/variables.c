/* OpenSSL's newer calls start the whole library, and crash if an allocation fails meanwhile. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "observe/variables.h"

#include "base/file.h"
#include "base/process.h"

#include <ctype.h>
#include <fnmatch.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <unistd.h>

/* These change what programs do without being named. */
/* clang-format off */
static const char *const ALWAYS[] = {
    "TZ", "LANG", "LC_*",
    /* Where code is looked for. */
    "PYTHONPATH", "LD_LIBRARY_PATH", "AWKPATH", "CLASSPATH", "NODE_PATH", "PERL5LIB", "R_LIBS",
    "RUBYLIB", NULL};
/* clang-format on */

/* These differ between logins or allocations, so they count only if a command names them. */
/* clang-format off */
static const char *const AMBIENT[] = {
    /* The login shell's. */
    "_", "BASH*", "COLORTERM", "COLUMNS", "DBUS_*", "DISPLAY", "HOME", "HOST", "HOSTNAME", "KRB5*",
    "LINES", "LOGNAME", "LS_COLORS", "MAIL", "OLDPWD", "PATH", "PS[1-4]", "PWD", "SHELL", "SHLVL",
    "SSH_*", "STY", "SUDO_*", "TERM", "TERM_*", "TMUX*", "USER", "WINDOW", "WINDOWID", "XAUTHORITY",
    "XDG_*",
    /* A scheduler's. */
    "SLURM*", "SBATCH_*", "SRUN_*", "SALLOC_*", "PMI*", "OMPI_*", "I_MPI_*", "HYDRA_*", "PBS_*",
    "LSB_*", "LSF_*", "SGE_*", "JOB_ID", "JOB_NAME", "NSLOTS", "NHOSTS", "PE_HOSTFILE", "_CONDOR_*",
    "KUBERNETES_*", "SPARK_*", "*_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK",
    "ENVIRONMENT", "TMP", "TMPDIR", "MILLRACE_*",
    /* A store's credentials. */
    "AWS_*", "HF_TOKEN", NULL};
/* clang-format on */

static bool is_among(const char *const *patterns, const char *name) {
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, 0) == 0) return true;
    return false;
}

/* A value may be a secret, so the hash is one that cannot be run backwards. */
static uint64_t hash_variable(uint64_t salt, const char *variable) {
    char *salted = mr_sprintf("%016llx%s", (unsigned long long)salt, variable);
    unsigned char hash[SHA256_DIGEST_LENGTH];
    SHA256_CTX state;
    SHA256_Init(&state);
    SHA256_Update(&state, salted, strlen(salted));
    SHA256_Final(hash, &state);
    free(salted);
    uint64_t start;
    memcpy(&start, hash, sizeof start);
    return start;
}

static mr_dependencies *hash_variables(const mr_strings *variables, uint64_t salt) {
    mr_dependencies *all = mr_message_copy(&(mr_dependencies)MR__DEPENDENCIES__INIT);
    all->salt = salt;
    for (size_t i = 0; i < variables->count; i++) {
        mr_dependency item = MR__DEPENDENCY__INIT;
        item.kind = MR__DEPENDENCY__KIND__VARIABLE;
        item.name = mr_strndup(variables->items[i], strcspn(variables->items[i], "="));
        item.digest = hash_variable(salt, variables->items[i]);
        MR_PUSH(all->items, all->n_items, mr_message_copy(&item));
        free(item.name);
    }
    return all;
}

mr_variables mr_variables_now(void) {
    mr_variables now = {0};
    for (char **variable = environ; variable && *variable; variable++)
        MR_PUSH(now.settings.items, now.settings.count, mr_strdup(*variable));
    now.salt = mr_random();
    return now;
}

const mr_dependencies *mr_variables_hashed(mr_variables *variables) {
    if (!variables->hashed)
        variables->hashed = hash_variables(&variables->settings, variables->salt);
    return variables->hashed;
}

/* Adds the names of the variables in `these` that `those` do not have alike. */
static void add_differing(const mr_dependencies *these, const mr_dependencies *those,
                          mr_strings *names) {
    for (size_t i = 0; i < these->n_items; i++) {
        bool is_alike = false;
        for (size_t k = 0; k < those->n_items && !is_alike; k++)
            is_alike = these->items[i]->digest == those->items[k]->digest;
        if (!is_alike) MR_PUSH(names->items, names->count, mr_strdup(these->items[i]->name));
    }
}

mr_strings mr_variables_changed(const mr_variables *variables, const mr_dependencies *earlier) {
    mr_dependencies *now = hash_variables(&variables->settings, earlier->salt);
    mr_strings names = {0};
    add_differing(earlier, now, &names);
    add_differing(now, earlier, &names);
    mr_message_free(now);
    return names;
}

void mr_variables_free(mr_variables *variables) {
    mr_strings_free(variables->settings.items, variables->settings.count);
    mr_message_free(variables->hashed);
}

static bool is_in_word(char byte) {
    return isalnum((unsigned char)byte) || byte == '_';
}

static bool has_word(mr_bytes text, const char *word) {
    const size_t size = strlen(word);
    const char *end = text.data + text.size;
    for (const char *at = text.data; size > 0 && (at = memmem(at, (size_t)(end - at), word, size));
         at++)
        if ((at == text.data || !is_in_word(at[-1])) && (at + size == end || !is_in_word(at[size])))
            return true;
    return false;
}

const char *mr_file_mentions(const char *path, const mr_strings *variables) {
    size_t first = 0;
    while (first < variables->count && is_among(AMBIENT, variables->items[first])) first++;
    struct stat info;
    if (first == variables->count || stat(path, &info) != 0 || !S_ISREG(info.st_mode) ||
        info.st_size > MR_MAX_DIGESTED_SIZE)
        return NULL;
    mr_buffer text = {0};
    mr_error ignored;
    mr_read_file(path, &text, &ignored);
    const char *found = NULL;
    for (size_t i = first; i < variables->count && !found; i++) {
        const char *name = variables->items[i];
        if (!is_among(AMBIENT, name) && has_word(mr_buffer_bytes(&text), name)) found = name;
    }
    mr_buffer_free(&text);
    return found;
}

static bool text_names(const char *text, const char *name) {
    if (strcmp(name, "_") == 0)
        return false; /* A word of Perl and Python, set anew by the shell. */
    return has_word(mr_str(text), name) || (strcmp(name, "HOME") == 0 && strstr(text, "~/"));
}

static bool command_names(const mr_command *command, const char *name) {
    return command && text_names(command->text, name);
}

static bool templates_name(char *const *templates, size_t count, const char *name) {
    char *reference = mr_sprintf("{$%s}", name);
    bool is_named = false;
    for (size_t i = 0; i < count && !is_named; i++) is_named = strstr(templates[i], reference);
    free(reference);
    return is_named;
}

static bool reduce_names(const mr_commands *commands, const char *name) {
    return commands &&
           (command_names(commands->reduce, name) ||
            templates_name(commands->reduce_variables, commands->n_reduce_variables, name));
}

static bool map_names(const mr_job *job, const char *name) {
    const mr_commands *commands = job->commands;
    if (text_names(job->format->decode, name)) return true;
    for (size_t i = 0; commands && i < commands->n_later_maps; i++)
        if (command_names(commands->later_maps[i], name)) return true;
    return commands &&
           (command_names(commands->map, name) || command_names(commands->combine, name) ||
            templates_name(commands->map_variables, commands->n_map_variables, name));
}

bool mr_job_uses_variable(const mr_job *job, unsigned phases, const char *name) {
    if (is_among(ALWAYS, name)) return true;
    for (size_t i = 0; i < job->n_variables; i++)
        if (strcmp(job->variables[i], name) == 0) return true;
    if (phases & 1u << MR_MAP && map_names(job, name)) return true;
    if (phases & 1u << MR_REDUCE && reduce_names(job->commands, name)) return true;
    /* A Python step lists its own, and its file has the whole script, for tracebacks. */
    if (mr_has_suffix(job->plugin, ".pystep")) return false;
    return mr_file_mentions(job->plugin, &(mr_strings){(char **)&name, 1}) != NULL;
}
