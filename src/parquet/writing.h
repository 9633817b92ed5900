/* The companion's side of writing a file. This is what the requests of wire.h carry:
 *
 *   CREATE       an mr_parquet_codec in one byte, and then the schema as a packed Column
 *   WRITE        records as values.h has them, each followed by LF
 *   END_GROUP    nothing. The records since the last one become a row group.
 *   FINISH       nothing. It ends any row group, and writes the footer.
 *   WRITE_BYTES  the file's next bytes. It is a call back, and any of those may cause some.
 *
 * No answer carries anything. */
#pragma once

#include "parquet/service.h"

/* Serve those requests. */
mr_parquet_handler mr_serve_create, mr_serve_write, mr_serve_end_group, mr_serve_finish;
