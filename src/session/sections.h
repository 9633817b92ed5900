/* Where each stage of each round has its entries in the journal. Sections are in the order in
 * which their rounds run, and a round's record is in the section of its maps and reduces. */
#pragma once

#include "coordinator/journal.h"
#include "plan/step.h"

static inline uint64_t mr_section_of(mr_round_id id, mr_work work) {
    return (uint64_t)id.step << 48 | (uint64_t)id.turn << 16 | id.app_stage << 8 | work;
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
