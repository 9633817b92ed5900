/* The simulator's command line. */
#include "meter.h"
#include "sim.h"

#include <ctype.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char USAGE[] =
    "usage: simulate SEEDS...           run faulty jobs, and stop at the first broken rule\n"
    "       simulate --trace SEEDS...   also print all that happens\n"
    "       simulate --paper SEEDS...   time the paper's sort, with 200 workers killed and "
    "without\n"
    "       simulate --cost SEEDS...    time the scheduler on jobs of up to 200,000 maps\n"
    "SEEDS is a number, or a range such as 1-2000.\n";

enum { PAPER_KILLS = 200 };

static phrase replay_hint;
static size_t replay_hint_size;

/* An assertion in the scheduler must name its seed too. */
static void name_the_seed(int number) {
    if (write(STDERR_FILENO, replay_hint.text, replay_hint_size) < 0) _exit(1);
    signal(number, SIG_DFL);
    raise(number);
}

static sim_outcome run_or_exit(const sim_scenario *scenario, bool trace) {
    sim_outcome outcome = sim_run(scenario, trace);
    if (!*outcome.violation.text) return outcome;
    fprintf(stderr, "broken rule: %s\n%s", outcome.violation.text, replay_hint.text);
    exit(1);
}

static void introduce(const sim_scenario *scenario) {
    const mr_sched_options *options = &scenario->options;
    printf("seed %" PRIu64 ": %u maps, %u reduces, %u machines of %u slots, %s options\n",
           scenario->seed, options->maps, options->reduces, scenario->machines, scenario->slots,
           options->reissue_ms ? "lab" : "production");
}

static void run_faulty_job(uint64_t seed, bool trace, sim_outcome *total) {
    sim_scenario scenario = sim_faulty_scenario(seed);
    if (trace) introduce(&scenario);
    sim_outcome outcome = run_or_exit(&scenario, trace);
    total->events += outcome.events;
    total->attempts += outcome.attempts;
    total->backups += outcome.backups;
    total->reopened += outcome.reopened;
    total->restarts += outcome.restarts;
}

static void print_cost(const sim_scenario *scenario, uint64_t calm_ms, const char *discovery) {
    sim_outcome outcome = run_or_exit(scenario, false);
    printf("  %u killed, losses found %s: %.1f s (%+.1f%%), %" PRIu64 " maps made again\n",
           scenario->kills, discovery, (double)outcome.elapsed_ms / 1000,
           100 * ((double)outcome.elapsed_ms / (double)calm_ms - 1), outcome.reopened);
}

static void run_paper_job(uint64_t seed) {
    sim_scenario calm = sim_paper_scenario(seed, 0), rough = sim_paper_scenario(seed, PAPER_KILLS);
    introduce(&calm);
    uint64_t calm_ms = run_or_exit(&calm, false).elapsed_ms;
    printf("  none killed: %.1f s\n", (double)calm_ms / 1000);
    print_cost(&rough, calm_ms, "by failed fetches");
    rough.announce_losses = true;
    print_cost(&rough, calm_ms, "at the hangup");
}

static void run_growing_jobs(uint64_t seed) {
    for (uint32_t percent = 1; percent <= 100; percent *= 10) {
        sim_scenario scenario = sim_large_scenario(seed, percent);
        scenario.meter = sim_meter_new(&scenario);
        introduce(&scenario);
        uint64_t events = run_or_exit(&scenario, false).events;
        printf("  %" PRIu64 " events: %.1f ns each\n", events,
               (double)sim_meter_finish(scenario.meter) / (double)events);
    }
}

static bool parse_seeds(const char *text, uint64_t *first, uint64_t *last) {
    char *end;
    *first = *last = strtoull(text, &end, 10);
    if (*end == '-' && isdigit((unsigned char)end[1])) *last = strtoull(end + 1, &end, 10);
    return isdigit((unsigned char)*text) && !*end && *first <= *last && *last < UINT64_MAX;
}

static int usage(void) {
    fputs(USAGE, stderr);
    return 2;
}

int main(int argc, char **argv) {
    bool trace = argc > 1 && strcmp(argv[1], "--trace") == 0;
    bool paper = argc > 1 && strcmp(argv[1], "--paper") == 0;
    bool cost = argc > 1 && strcmp(argv[1], "--cost") == 0;
    int first_range = trace || paper || cost ? 2 : 1;
    if (first_range >= argc) return usage();
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGABRT, name_the_seed);
    signal(SIGSEGV, name_the_seed);

    for (int i = first_range; i < argc; i++) {
        uint64_t first, last;
        if (!parse_seeds(argv[i], &first, &last)) return usage();
        sim_outcome total = {0};
        for (uint64_t seed = first; seed <= last; seed++) {
            replay_hint = say("replay with: simulate %s %" PRIu64 "\n",
                              first_range == 2 ? argv[1] : "--trace", seed);
            replay_hint_size = strlen(replay_hint.text);
            if (paper)
                run_paper_job(seed);
            else if (cost)
                run_growing_jobs(seed);
            else
                run_faulty_job(seed, trace, &total);
        }
        if (!paper && !cost)
            printf("seeds %s pass: %" PRIu64 " events, %" PRIu64 " attempts, %" PRIu64
                   " backups, %" PRIu64 " results reopened, %" PRIu64 " restarts\n",
                   argv[i], total.events, total.attempts, total.backups, total.reopened,
                   total.restarts);
    }
    return 0;
}
