/* The companion's handlers for the requests in read_messages.h. */
#pragma once

#include "parquet/service.h"

mr_parquet_handler mr_serve_open, mr_serve_select, mr_serve_next, mr_serve_measure;
