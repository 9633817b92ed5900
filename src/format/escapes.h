/* Backslash escapes in the values of options. */
#pragma once

#include "base/bytes.h"

/* Replaces \n, \r, \t, \0, \\ and \xHH in place, and returns the result. */
mr_bytes mr_unescape(char *text);
