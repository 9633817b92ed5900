/* Lacks the one callback that is required. */
#include <millrace.h>

MR_APP(.name = "idle");
