/* Whether one partition held the job up, and what to tell the user if it did. */
#pragma once

#include "coordinator/ledger.h"

typedef Mr__Skew mr_skew;

/* Judges the reduces that were accepted in this `epoch`, which has lasted `elapsed_ms`. NULL if
 * none stands out; else the caller frees it with mr_message_free. */
mr_skew *mr_skew_find(const mr_ledger *ledger, uint32_t epoch, uint64_t elapsed_ms);

/* Appends lines that are safe to show, each after `before`. Accepts NULL. */
void mr_skew_describe(const mr_skew *skew, const char *before, mr_buffer *text);
/* What the user can do about it. */
const char *mr_skew_advice(const mr_skew *skew, const mr_plan *plan);
/* What the user can do about a hot key in that app. */
const char *mr_hot_key_advice(const mr_app_info *app);
