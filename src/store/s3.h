/* For callers that do not yet use store/store.h. */
#pragma once

#include "store/s3/object.h"
