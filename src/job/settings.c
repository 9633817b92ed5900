#include "job/settings.h"

#include <stdlib.h>

bool mr_is_step_number(const char *name) {
    return *name && name[strspn(name, "0123456789")] == '\0';
}

size_t mr_find_step(const mr_settings *settings, const char *name) {
    if (mr_is_step_number(name)) return MR_MIN(strtoul(name, NULL, 10) - 1, settings->step_count);
    size_t i = 0;
    while (i < settings->step_count &&
           !(settings->steps[i].name && strcmp(settings->steps[i].name, name) == 0))
        i++;
    return i;
}

bool mr_names_a_step(const char *argument) {
    return strncmp(argument, MR_STEP_PREFIX, strlen(MR_STEP_PREFIX)) == 0 && !mr_exists(argument);
}
