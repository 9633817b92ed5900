#include "job/record.h"

static mr_status discard(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    return MR_OK;
}

mr_sink mr_null_sink = {.put = discard};
