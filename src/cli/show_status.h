/* `millrace status`: a job's status on standard output, for people or as JSON. */
#pragma once

#include "base/error.h"

mr_status mr_show_status(const char *output, bool as_json, bool watches, mr_error *err);
