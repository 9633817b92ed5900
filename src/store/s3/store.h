/* S3 as a store. A file is staged as a multipart upload to its own URL, and completing the upload
 * commits it. The object's metadata holds its stamp. A spare object outlasts the upload. */
#pragma once

#include "store/store.h"

/* The store of s3:// URLs. */
extern const mr_store mr_s3_store;
