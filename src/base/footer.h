/* Lines beneath the cursor of the terminal on standard error, which the next footer or message
 * replaces. The cursor stays above them, so erasing them never erases anything else. */
#pragma once

/* Each line comes after a newline. */
void mr_footer_show(const char *lines);
/* Safe in a signal handler. */
void mr_footer_erase(void);
/* For a process that is about to print, and cannot know whether another shows a footer. */
void mr_footer_make_way(void);
