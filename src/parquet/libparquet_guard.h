// Keeps libparquet's exceptions from reaching C.
#pragma once

#include "parquet/backend.h"

#include <exception>

// Runs `work`, and turns what it throws into an error with the status `failure`.
template <mr_status failure, typename Work> mr_status guarded(mr_error *err, Work work) {
    try {
        work();
        return MR_OK;
    } catch (const std::exception &error) {
        return mr_error_set(err, failure, "%s", error.what());
    }
}
