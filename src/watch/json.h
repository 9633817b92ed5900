/* The status and the history as JSON, which docs/watching.md describes. The caller owns each. */
#pragma once

#include "watch/view.h"

#include <jansson.h>

json_t *mr_job_status_json(const mr_job_view *view);
/* Fields that are zero or empty are left out, since there may be a million attempts. */
json_t *mr_attempt_json(const mr_attempt *attempt);
/* Appends it compactly, in a form that is safe within a <script>, and releases it. */
void mr_json_append(mr_buffer *out, json_t *json);
/* Likewise, to an array that is still open. */
void mr_json_append_item(mr_buffer *array, json_t *item);
