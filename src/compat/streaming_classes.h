/* The names of Java classes. millrace loads none, but stands in for some of Hadoop's own. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* Whether `given` names that class of Hadoop's: bare, or in any of the packages it has lived in. */
static inline bool mr_is_hadoop_class(const char *given, const char *name) {
    const char *dot = strrchr(given, '.');
    if (dot && !mr_bytes_start_with(mr_str(given), mr_str("org.apache.hadoop."))) return false;
    return strcmp(dot ? dot + 1 : given, name) == 0;
}

static inline mr_status mr_refuse_class(const char *option, const char *given, const char *choices,
                                        mr_error *err) {
    return mr_error_set(err, MR_USAGE, "%s %s needs Java, which millrace does not run; use %s",
                        option, given, choices);
}
