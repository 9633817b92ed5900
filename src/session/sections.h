/* Where each stage of each round has its entries in the journal. Sections are in the order in
 * which their rounds run, and a round's record is in the section of its maps and reduces. */
#pragma once

#include "coordinator/journal.h"
#include "plan/step.h"

/* The section of one stage of a round. */
static inline uint64_t mr_section_of(mr_round_id id, mr_work work) {
    const uint64_t loops = (uint64_t)id.turn + id.reruns; /* Each goes back to some stage. */
    return (uint64_t)id.step << 48 | loops << 16 | id.app_stage << 8 | work;
}

/* What the tasks in a section do. */
static inline mr_work mr_work_of(uint64_t section) {
    return (mr_work)(section & UINT8_MAX);
}

/* All the sections of one round. */
static inline mr_journal_range mr_sections_of(mr_round_id id) {
    const uint64_t first = mr_section_of(id, MR_MAP_AND_REDUCE);
    return (mr_journal_range){.first = first, .last = first | UINT8_MAX};
}

/* The key of a round's MR_CHOICES_ENTRY or MR_ROUND_ENTRY. */
static inline mr_journal_key mr_round_key(mr_round_id id, uint64_t entry) {
    return (mr_journal_key){.section = mr_section_of(id, MR_MAP_AND_REDUCE), .identity = entry};
}
