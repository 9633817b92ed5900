#include "store/retries.h"

#include "base/log.h"
#include "base/process.h"
#include "base/stopwatch.h"
#include "base/units.h"
#include "store/store.h"

#include <inttypes.h>
#include <poll.h>

enum {
    FIRST_CONTACT_MS = 2000,
    QUIET_MS = 15000,
    FIRST_BACKOFF_MS = 50,
    DOUBLINGS = 7, /* To 6.4 s. */
    MAX_ASKED_MS = 600000,
};

static uint64_t patience; /* 0 until it is set, or a server has let us in. */

void mr_stores_set_patience(uint64_t patience_ms) {
    patience = patience_ms;
}

void mr_retries_note_contact(void) {
    if (!patience) patience = MR_STORE_PATIENCE_MS;
}

static void sleep_for(uint64_t wait_ms) {
    const uint64_t end_ms = mr_now_ms() + wait_ms;
    for (uint64_t now_ms; (now_ms = mr_now_ms()) < end_ms;)
        MR_TIMED(MR_ON_NETWORK, poll(NULL, 0, (int)(end_ms - now_ms)));
}

/* The wait is random, so that tasks which were turned away together do not come back together. */
mr_status mr_retries_wait(mr_retries *retries, const char *url, uint64_t asked_ms, mr_error *err) {
    if (retries->count++ == 0) retries->since_ms = mr_now_ms();
    const uint64_t tried_ms = mr_now_ms() - retries->since_ms;
    if (asked_ms > MAX_ASKED_MS) {
        mr_error_append(err, " (the server asks for a wait of %" PRIu64 " s)", asked_ms / 1000);
    } else if (err->code == MR_CLOSED && tried_ms < (patience ? patience : FIRST_CONTACT_MS)) {
        if (tried_ms + asked_ms >= QUIET_MS && !retries->is_told) {
            mr_log("still trying %s: %s", url, err->message);
            retries->is_told = true;
        }
        const unsigned limit_ms = (unsigned)FIRST_BACKOFF_MS
                                  << MR_MIN(retries->count - 1, DOUBLINGS);
        sleep_for(asked_ms + mr_random() % limit_ms);
        return err->code = MR_OK;
    } else if (err->code == MR_CLOSED) {
        mr_error_append(err, " (tried %u times in %" PRIu64 " s)", retries->count, tried_ms / 1000);
    }
    err->code = MR_FAILED;
    return mr_wrap(err, "%s", url);
}
