/* Shows a running job on standard error: as bars on a terminal, else as a line now and then. */
#pragma once

#include "watch/view.h"

/* Start it zeroed. */
typedef struct {
    uint64_t last_line_ms; /* By the job's clock. */
    size_t advised_round;  /* The round that the next field is about. */
    bool has_advised[2];   /* By phase. */
} mr_display;

/* Advice is printed once for each phase. The bars stay until the next message, or mr_footer_erase.
 */
void mr_display_show(mr_display *display, const mr_job_status *job);
