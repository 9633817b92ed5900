/* `millrace logs`: what attempts printed, and why those that failed did so. */
#pragma once

#include "job/settings.h"

typedef struct {
    mr_optional phase, task;
    bool only_failed;
} mr_log_filter;

mr_status mr_show_logs(const char *output, mr_log_filter filter, mr_error *err);
