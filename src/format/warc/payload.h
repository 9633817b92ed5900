/* Undoes the transfer and content codings of an HTTP message's payload. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum { MR_MAX_PAYLOAD_SIZE = 64 * MR_MIB }; /* Of one that is decompressed. */

/* Decodes *payload as the message's headers say. It may then lie in `room`, which starts empty and
 * which the caller frees. One that `is_truncated` gives what it has. One that is damaged or too
 * large is MR_APP_FAILED. */
mr_status mr_decode_payload(mr_bytes headers, bool is_truncated, mr_bytes *payload, mr_buffer *room,
                            mr_error *err);
