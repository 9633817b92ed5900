/* Works out what a stage takes of --memory outside its slots, and leaves the rest to budget.h. */
#pragma once

#include "plan/job_site.h"
#include "plan/plan.h"

/* Sets the plan's `budget` and `can_spare_publishers`. `held` is what else the coordinator holds
 * meanwhile, such as lists of files. */
mr_status mr_budget_stage(const mr_job_site *site, uint64_t held, mr_plan *plan, mr_error *err);

/* Whether the slots would miss the memory that the plan's listing could give up. */
bool mr_listing_must_move(const mr_plan *plan);
/* What the listing takes once it has been moved to disk, if it must be. */
uint64_t mr_resident_listing(const mr_plan *plan);
/* Refuses a listing that does not fit before it is moved. */
mr_status mr_check_room_to_list(const mr_plan *plan, mr_error *err);
/* What the coordinator holds while shards are cut from the piles of the stage `main`. */
uint64_t mr_held_for_shards(const mr_plan *main, size_t shard_count);
