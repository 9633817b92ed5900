/* Reads a file in ranges, each of which must have the snapshot's version and size. A range that is
 * cut short is asked for again from where it ended. */
#pragma once

#include "store/store.h"

/* See mr_store.open. */
mr_status mr_web_open(const mr_range_request *request, mr_range **out, mr_error *err);
