#include "random.h"
#include "sim.h"

mr_sched_options sim_production_options(uint32_t maps, uint32_t reduces) {
    return (mr_sched_options){.maps = maps,
                              .reduces = reduces,
                              .epoch = 1,
                              .max_failures = 4,
                              .max_losses = 16,
                              .backoff_ms = 50,
                              .lease_ms = 10000,
                              .poll_ms = 10000,
                              .set_aside_ms = 60000,
                              .backup_ms = 1000};
}

mr_sched_options sim_lab_options(uint32_t maps, uint32_t reduces) {
    return (mr_sched_options){.maps = maps,
                              .reduces = reduces,
                              .epoch = 1,
                              .backoff_ms = 50,
                              .lease_ms = 10000,
                              .poll_ms = 10000,
                              .reissue_ms = 10000,
                              .losers_run_on = true};
}

static sim_scenario draw_job(uint64_t seed, uint64_t *random) {
    uint32_t maps = random_between(random, 1, 24);
    uint32_t reduces = random_between(random, 0, 10);
    sim_scenario scenario = {seed, sim_production_options(maps, reduces), .spread_percent = 15};
    scenario.machines = random_between(random, 1, 7);
    scenario.slots = random_between(random, 1, SIM_MAX_SLOTS);
    scenario.map_ms = random_between(random, 20, 3000);
    scenario.reduce_ms = random_between(random, 20, 5000);
    scenario.max_size = random_between(random, 1, 8);
    return scenario;
}

sim_scenario sim_healthy_scenario(uint64_t seed) {
    uint64_t random = seed;
    return draw_job(seed, &random);
}

static void vary_options(sim_scenario *scenario, uint64_t *random) {
    mr_sched_options *options = &scenario->options;
    if (random_chance(random, 25)) {
        *options = sim_lab_options(options->maps, options->reduces);
        if (random_chance(random, 30)) options->lease_ms = 0;
        return;
    }
    if (random_chance(random, 50)) options->max_losses = 4;
    if (random_chance(random, 20)) options->backup_ms = 0;
    if (random_chance(random, 30))
        options->timeout_ms =
            2 * MR_MAX(scenario->map_ms, scenario->reduce_ms) * scenario->max_size;
}

static uint32_t perhaps_up_to(uint64_t *random, uint32_t most) {
    return random_chance(random, 50) ? random_between(random, 1, most) : 0;
}

/* Each run leaves out about half of the faults, since one kind often hides another. */
sim_scenario sim_faulty_scenario(uint64_t seed) {
    uint64_t random = seed;
    sim_scenario scenario = draw_job(seed, &random);
    vary_options(&scenario, &random);
    scenario.unstable_percent = perhaps_up_to(&random, 100);
    scenario.local_output = random_chance(&random, 50);
    scenario.announce_losses = random_chance(&random, 50);
    scenario.heal_at_ms = random_between(&random, 5000, 200000);
    scenario.faults = random_between(&random, 1, (1 << SIM_FAULT_KINDS) - 1);
    scenario.fault_gap_ms = random_between(&random, 50, 2000);
    scenario.loss_percent = perhaps_up_to(&random, 15);
    scenario.delay_percent = perhaps_up_to(&random, 15);
    scenario.repeat_percent = perhaps_up_to(&random, 15);
    if (random_chance(&random, 20)) scenario.options.max_slots = random_between(&random, 1, 2);
    scenario.band_width = perhaps_up_to(&random, 8);
    scenario.late_percent = perhaps_up_to(&random, 100);
    return scenario;
}

/* The paper gives no times for single tasks. These put the end of the maps near its 200 s, and the
 * end of the job near its 891 s. The kills come halfway through the maps. */
sim_scenario sim_paper_scenario(uint64_t seed, uint32_t kills) {
    return (sim_scenario){.seed = seed,
                          .options = sim_production_options(15000, 4000),
                          .machines = 1746,
                          .slots = 1,
                          .map_ms = 21000,
                          .reduce_ms = 220000,
                          .max_size = 1,
                          .spread_percent = 25,
                          .local_output = true,
                          .kills = kills,
                          .kill_at_ms = 100000};
}

/* Tasks are short, or heartbeats would hide what the other events cost. A tenth of the workers are
 * killed halfway through the maps. */
sim_scenario sim_large_scenario(uint64_t seed, uint32_t percent) {
    return (sim_scenario){.seed = seed,
                          .options = sim_production_options(2000 * percent, 50 * percent),
                          .machines = 20 * percent,
                          .slots = 1,
                          .map_ms = 1000,
                          .reduce_ms = 5000,
                          .max_size = 1,
                          .spread_percent = 25,
                          .local_output = true,
                          .announce_losses = true,
                          .kills = 2 * percent,
                          .kill_at_ms = 50000};
}
