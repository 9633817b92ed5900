/* A part, as what a runtime emits to. */
#pragma once

#include "output/part_writer.h"
#include "runtime/runtime.h"

typedef struct {
    mr_text_sink text;
    mr_title_sink titles;
    mr_sink converted, lines;
    mr_part_writer writer;
} mr_part_target;

/* Gives the ways into a part whose writer has been opened. */
mr_emit_target mr_part_target_of(mr_part_target *part);
/* Heads the part with the job's titles, unless a mapper has yet to bear them out. */
mr_status mr_part_target_begin(mr_part_target *part, mr_account *account);
