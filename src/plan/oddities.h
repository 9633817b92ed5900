/* Tells the user of files that are evidently not what their names and the options say. */
#pragma once

#include "format/inputs.h"

/* Refuses a compressed file or ZIP archive that would be read as text. Warns, once for each kind,
 * of text that will not fall into the records that the user expects. Sets *not_utf8 if it warned of
 * the encoding. What an earlier step wrote is never judged. */
mr_status mr_inputs_check(const mr_inputs *inputs, const mr_format_spec *given,
                          const mr_format_spec *format, bool *not_utf8, mr_error *err);
