/* Web servers as a store, which is only read. A file that its server sends in ranges, and that has
 * an ETag or a date to know it by, is read where it lies. Any other is a stream, to be downloaded.
 */
#pragma once

#include "store/store.h"

/* The store of http:// and https:// URLs. */
extern const mr_store mr_web_store;
