/* Lists of hosts, as users write them. Each function appends to `out`, which the caller frees even
 * on failure, and finds at least one host. A host that is named twice gets two workers. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <millrace.h>

/* "HOST,HOST,..." or "@FILE". */
mr_status mr_hosts_parse(const char *list, mr_strings *out, mr_error *err);
/* One on each line, less blank lines and comments. */
mr_status mr_hosts_from_lines(mr_bytes text, mr_strings *out, mr_error *err);
/* As mr_hosts_parse, and a number N stands for 1,2,...,N. */
mr_status mr_hosts_parse_or_count(const char *list, mr_strings *out, mr_error *err);
