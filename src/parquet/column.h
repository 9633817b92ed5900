/* Types as the Column message has them, which is how they travel, and as Arrow has them. */
#pragma once

#include "base/buffer.h"
#include "parquet/arrow.h"

#include "job/input.pb-c.h"

/* Appends a type as a packed Column. */
void mr_schema_pack(const struct ArrowSchema *schema, mr_buffer *out);
/* *out borrows from `column`, and the caller releases it. */
void mr_schema_export(const Mr__Column *column, struct ArrowSchema *out);
