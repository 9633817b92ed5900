/* Hadoop's XML configuration files, which -conf names. */
#pragma once

#include "compat/streaming_properties.h"

/* Adds the files' properties to those that are not set already. Among the files, the last setting
 * wins, unless an earlier one is final. */
mr_status mr_streaming_read_conf(const mr_strings *paths, mr_properties *properties, mr_error *err);
