/* Hands the memory under some bytes of a large buffer back to the system. */
#pragma once

#include "base/bytes.h"

/* From this size on, memory that has held a record is worth handing back. */
#define MR_LONG_RECORD_SIZE (4 * MR_MIB)

/* The pages that lie wholly within the bytes. */
mr_bytes mr_whole_pages(mr_bytes bytes);
/* Those pages stay usable, and read as zeros. */
void mr_release_pages(mr_bytes bytes);
