/* Divides one machine's --memory among its slots. */
#pragma once

#include "base/error.h"

typedef struct {
    uint32_t slots;
    uint64_t memory;      /* For the worker and its executors together. */
    uint64_t task_memory; /* Each slot's arena. */
} mr_budget;

/* Zero for either takes the machine's default. `reserved` is what a coordinator on the same
 * machine needs of the memory, and `for_codecs` what each slot does. There may be fewer slots than
 * were asked for. */
mr_status mr_budget_plan(uint64_t slots, uint64_t memory, uint64_t reserved, uint64_t for_codecs,
                         mr_budget *out, mr_error *err);

/* How many children may publish to `folder`, within their share of `memory`, or of the default if
 * that is 0. The slots still hold theirs by then. */
uint32_t mr_budget_publishers(const char *folder, uint64_t memory);

/* Half of what the machine allows. */
uint64_t mr_default_memory(void);
