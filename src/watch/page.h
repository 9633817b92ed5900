/* The status page, and the feed of JSON that it draws. Its own files are in page/. */
#pragma once

#include "watch/limit.h"
#include "watch/view.h"

/* Appends the view, the limit unless it is NULL, and the history as mr_history_read gives it. */
mr_status mr_page_feed(const char *state_folder, const mr_job_view *view, const mr_limit *limit,
                       uint64_t *from, uint64_t until, mr_buffer *out, mr_error *err);

/* A page is these two. With a feed between them it stands alone; without, it asks a server. */
void mr_page_begin(mr_buffer *out, bool has_feed);
void mr_page_end(mr_buffer *out, bool has_feed);
/* Whether a file's first KiB is that of a page, of this release or an earlier one. */
bool mr_is_page(mr_bytes head);
