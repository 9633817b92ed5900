/* Finds the local files that an INPUT stands for. Links are followed. */
#pragma once

#include "store/store.h"

/* The local store's `find_inputs`. */
mr_status mr_local_find_inputs(const mr_input_search *search, mr_error *err);
