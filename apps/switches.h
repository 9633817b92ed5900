/* Parameters that are on or off. */
#pragma once

#include <millrace.h>

/* Sets *is_on to 0 if the parameter is not given. */
static inline int read_switch(mr_task *task, const char *name, int *is_on) {
    return mr_choice_param(task, name, "no|false|0,yes|true|1", is_on);
}
