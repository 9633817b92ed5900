#!/usr/bin/env bash
# Runs a command, and fails if any process under it wrote a sanitizer report.
#
#   sanitized.sh COMMAND...
#
# An exit status is not enough: millrace replaces an executor that dies, and the job succeeds.
set -euo pipefail

reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
chmod 1777 "$reports" # Some tests give up root.

# Tests crash plugins on purpose and expect to see the signal.
options=log_path=$reports/report:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:handle_abort=0
export ASAN_OPTIONS=$options:allocator_may_return_null=1
# Next to ASan, GCC's UBSan prints to standard error, and only its summary reaches the log.
export UBSAN_OPTIONS=$options:halt_on_error=1:print_stacktrace=1:print_summary=1:report_error_type=1
export MILLRACE_SANITIZED=1

status=0
"$@" || status=$?

shopt -s nullglob
for report in "$reports"/*; do
    # A process that is killed during its check for leaks leaves just this.
    grep -qv 'Unable to get registers from thread' "$report" || continue
    echo "Sanitizer report from process ${report##*.}:" >&2
    cat "$report" >&2
    status=1
done
exit "$status"
