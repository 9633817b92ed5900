#include "cluster/launch/launcher.h"

#include "base/log.h"
#include "base/process.h"
#include "base/units.h"
#include "cluster/launch/command.h"
#include "cluster/launch/process.h"
#include "cluster/launch/template.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    FIRST_PAUSE_MS = 100,
    PAUSE_GROWTH = 4,
    LONGEST_PAUSE_MS = 60000,
    GOOD_LIFE_MS = 60000,
    GRACE_MS = 2000,
    LONGEST_START_MS = 5000, /* After that, a host that does not answer holds up no other. */
    TURN_POLL_MS = 20,
    HOSTS_IN_MESSAGE = 3,
};

typedef struct {
    mr_launched process;
    uint64_t start_ms;        /* When it was started, or is to be. */
    uint64_t accepted_before; /* The job's finished tasks at that time. */
    uint64_t deaths;          /* Since its last good life. */
} host;

struct mr_launcher {
    const mr_settings *settings;
    const mr_launch_plan *plan;
    mr_loop *loop;
    mr_strings worker_command; /* Its first word is the program. */
    mr_strings shell_command;  /* The same, behind a shell. Empty unless the program is portable. */
    mr_program_bundle bundle;  /* Empty until a host needs it. */
    uint64_t max_deaths;
    host *hosts;
    size_t hosts_left;
    uint64_t next_start_ms;
};

#define FOR_EACH_HOST(each, launcher)                                                              \
    for (host * (each) = (launcher)->hosts;                                                        \
         (each) < (launcher)->hosts + (launcher)->plan->hosts.count; (each)++)

/* The script is not among the words, which so need no quotes and suit any login shell. */
static mr_strings behind_shell(const mr_strings *command) {
    mr_strings words = {0};
    MR_PUSH(words.items, words.count, mr_strdup("sh"));
    MR_PUSH(words.items, words.count, mr_strdup("-s"));
    for (size_t i = 0; i < command->count; i++)
        MR_PUSH(words.items, words.count, mr_strdup(command->items[i]));
    return words;
}

mr_status mr_launcher_new(const mr_settings *settings, const mr_launch_plan *plan,
                          const mr_endpoint *bound, mr_loop *loop, mr_launcher **out,
                          mr_error *err) {
    mr_strings command = {0};
    MR_TRY(mr_launch_command(settings, bound, &command, err));
    size_t count = plan->hosts.count;
    host *hosts = mr_alloc(count, sizeof *hosts);
    for (size_t i = 0; i < count; i++)
        hosts[i].process = (mr_launched){.host = plan->hosts.items[i],
                                         .secret_line = mr_buffer_bytes(&plan->secret_line),
                                         .program = command.items[0]};
    *out = MR_NEW(mr_launcher);
    **out = (mr_launcher){.settings = settings,
                          .plan = plan,
                          .loop = loop,
                          .worker_command = command,
                          .max_deaths = settings->attempts,
                          .hosts = hosts,
                          .hosts_left = count};
    if (mr_is_portable(command.items[0])) (*out)->shell_command = behind_shell(&command);
    return MR_OK;
}

static bool can_send(const mr_launcher *launcher) {
    return launcher->shell_command.count > 0;
}

static mr_status prepare_bundle(mr_launcher *launcher, mr_error *err) {
    if (launcher->bundle.count > 0 ||
        mr_program_bundle_make(launcher->worker_command.items[0], launcher->settings,
                               launcher->plan->uses_parquet, &launcher->bundle, err) == MR_OK)
        return MR_OK;
    return mr_wrap(err, "list the files of millrace for its hosts");
}

static mr_status start(mr_launcher *launcher, host *self, uint64_t accepted, mr_error *err) {
    const char *name = self->process.host;
    const mr_launch_plan *plan = launcher->plan;
    const size_t index = plan->templates.count > 1 ? (size_t)(self - launcher->hosts) : 0;
    const bool sends = can_send(launcher) && (plan->reaches_shell || self->process.lacks_program);
    if (sends) MR_TRY(prepare_bundle(launcher, err));
    mr_strings argv =
        mr_template_fill(&plan->templates.items[index], name,
                         sends ? &launcher->shell_command : &launcher->worker_command);
    mr_status status = mr_launched_start(&self->process, argv.items,
                                         sends ? &launcher->bundle : NULL, launcher->loop, err);
    mr_strings_free(argv.items, argv.count);
    self->start_ms = mr_now_ms();
    self->accepted_before = accepted;
    return status == MR_OK ? MR_OK : mr_wrap(err, "launch a worker on %s", name);
}

static uint64_t pause_after(uint64_t deaths) {
    uint64_t pause_ms = FIRST_PAUSE_MS;
    while (--deaths > 0 && pause_ms < LONGEST_PAUSE_MS) pause_ms *= PAUSE_GROWTH;
    return MR_MIN(pause_ms, LONGEST_PAUSE_MS);
}

/* A long life forgives earlier deaths only if the job moved on meanwhile, or else a command that
 * takes long to fail would be tried for ever. */
static void mourn(mr_launcher *launcher, host *self, uint64_t accepted) {
    if (self->process.lacks_program && can_send(launcher)) return; /* The attempt goes on. */
    if (self->process.lacks_program && self->deaths == 0)
        mr_log("%s: it needs this version of millrace as %s; only a portable build, such as the "
               "tarball's, sends itself",
               self->process.host, self->process.program);
    uint64_t now_ms = mr_now_ms();
    bool lived_well = now_ms - self->start_ms >= GOOD_LIFE_MS && accepted > self->accepted_before;
    self->deaths = lived_well ? 1 : self->deaths + 1;
    bool given_up = self->deaths >= launcher->max_deaths;
    self->start_ms = given_up ? UINT64_MAX : now_ms + pause_after(self->deaths);
    launcher->hosts_left -= given_up;
    mr_log("%s: the launcher %s; %s", self->process.host,
           mr_describe_exit(self->process.wait_status).text,
           given_up ? "giving up on this host" : "starting it again");
}

static mr_status no_host_is_left(const mr_launcher *launcher, mr_error *err) {
    size_t count = launcher->plan->hosts.count;
    mr_error_set(err, MR_FAILED, "no host is left, after %" PRIu64 " attempt%s on each",
                 launcher->max_deaths, mr_plural(launcher->max_deaths));
    for (size_t i = 0; i < MR_MIN(count, HOSTS_IN_MESSAGE); i++) {
        const mr_launched *last = &launcher->hosts[i].process;
        mr_bytes tail = mr_buffer_bytes(&last->tail);
        mr_error_append(err, "\n  %s: the launcher %s%.*s", last->host,
                        mr_describe_exit(last->wait_status).text, (int)tail.size, tail.data);
    }
    if (count > HOSTS_IN_MESSAGE)
        mr_error_append(err, "\n  and %zu more", count - HOSTS_IN_MESSAGE);
    return MR_FAILED;
}

static size_t count_free_turns(const mr_launcher *launcher) {
    size_t turns = launcher->plan->most_starting;
    if (turns == 0) return SIZE_MAX;
    const uint64_t now_ms = mr_now_ms();
    FOR_EACH_HOST(self, launcher) {
        bool is_starting = self->process.pid && !self->process.has_worker &&
                           now_ms - self->start_ms < LONGEST_START_MS;
        if (is_starting && turns > 0) turns--;
    }
    return turns;
}

static mr_status visit_hosts(mr_launcher *launcher, uint64_t accepted, mr_error *err) {
    launcher->loop->child_ended = false;
    launcher->next_start_ms = UINT64_MAX;
    size_t turns = count_free_turns(launcher);
    FOR_EACH_HOST(self, launcher) {
        if (mr_launched_reap(&self->process)) mourn(launcher, self, accepted);
        if (self->process.pid) continue;
        if (mr_now_ms() < self->start_ms) {
            launcher->next_start_ms = MR_MIN(launcher->next_start_ms, self->start_ms);
        } else if (turns == 0) {
            launcher->next_start_ms = MR_MIN(launcher->next_start_ms, mr_now_ms() + TURN_POLL_MS);
        } else {
            turns--;
            MR_TRY(start(launcher, self, accepted, err));
        }
    }
    return launcher->hosts_left > 0 ? MR_OK : no_host_is_left(launcher, err);
}

mr_status mr_launcher_tend(mr_launcher *launcher, uint64_t accepted, uint64_t *wake_at_ms,
                           mr_error *err) {
    if (launcher->loop->child_ended || mr_now_ms() >= launcher->next_start_ms)
        MR_TRY(visit_hosts(launcher, accepted, err));
    *wake_at_ms = MR_MIN(*wake_at_ms, launcher->next_start_ms);
    return MR_OK;
}

static void await_ends(mr_launcher *launcher) {
    for (uint64_t deadline_ms = mr_now_ms() + GRACE_MS; mr_now_ms() < deadline_ms;) {
        bool any_runs = false;
        FOR_EACH_HOST(self, launcher) {
            mr_launched_reap(&self->process);
            any_runs |= self->process.pid != 0;
        }
        if (!any_runs) return;
        mr_loop_turn(launcher->loop, deadline_ms);
    }
}

/* A signal is the second resort: srun answers it by killing the worker, which cannot tidy up. */
void mr_launcher_free(mr_launcher *launcher) {
    if (!launcher) return;
    FOR_EACH_HOST(self, launcher) mr_launched_release(&self->process);
    await_ends(launcher);
    FOR_EACH_HOST(self, launcher) mr_launched_signal(&self->process, SIGTERM);
    await_ends(launcher);
    FOR_EACH_HOST(self, launcher) mr_launched_free(&self->process);
    mr_strings_free(launcher->worker_command.items, launcher->worker_command.count);
    mr_strings_free(launcher->shell_command.items, launcher->shell_command.count);
    mr_program_bundle_free(&launcher->bundle);
    free(launcher->hosts);
    free(launcher);
}
