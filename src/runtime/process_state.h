/* What user code can change of the process that it runs in, and that the next job must not inherit:
 * the working folder, the umask, the environment, the locale, the standard streams, resource
 * limits, and signals' handlers, mask and timers. */
#pragma once

#include "base/base.h"

typedef struct mr_process_state mr_process_state;

/* Notes the state, for one call of mr_process_state_restore. */
mr_process_state *mr_process_state_save(void);
/* Puts the state back, and frees the note. Returns false if some of it could not be put back. */
bool mr_process_state_restore(mr_process_state *state);

/* What a process holds that cannot be taken back from the code that has leaked it. */
typedef struct {
    size_t heap_bytes, descriptors;
} mr_process_usage;

/* Measures this process. */
mr_process_usage mr_process_usage_now(void);
