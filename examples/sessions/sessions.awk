# Reads each client's requests in order of time, and prints a line for each session: the client,
# its start, its seconds, its requests, and its first and last paths.
# A pause of over -p gap=SECONDS, 1800 by default, ends a session.

function finish() {
    if (requests) print client, start, last - start, requests, first_path, last_path
    requests = 0
}

BEGIN {
    FS = OFS = "\t"
    gap = ("MILLRACE_PARAM_gap" in ENVIRON) ? ENVIRON["MILLRACE_PARAM_gap"] + 0 : 1800
}

# With "" after it, a name that looks like a number is compared as text.
$1 "" != client || $2 - last > gap { finish() }

!requests { client = $1; start = $2; first_path = $3 }

{ requests++; last = $2; last_path = $3 }

END { finish() }
