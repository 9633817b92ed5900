/* Adds what a check has found to its report. */
#include "tools/check/trial.h"

#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

void mr_check_warn(mr_check_report *report, const char *format, ...) {
    char message[2 * sizeof((mr_error *)0)->message], shown[sizeof message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    const char *before = "warning: ";
    for (mr_bytes rest = mr_str(message); rest.size > 0; before = "    ") {
        mr_escape(mr_take_raw_line(&rest), "\t", shown, sizeof shown);
        mr_buffer_printf(&report->text, "%s%s\n", before, shown);
    }
    report->findings++;
}
