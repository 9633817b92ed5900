# Turns the common or combined log format into `client<TAB>Unix time<TAB>path`:
#   192.0.2.1 - - [28/Feb/2024:23:50:00 +0000] "GET /home HTTP/1.1" 200 512

function days_since_1970(year, month, day,    leap_days) {
    if (month < 3) { year--; month += 12 }  # From March, so that a leap day ends the year.
    leap_days = int(year / 4) - int(year / 100) + int(year / 400)
    return 365 * year + leap_days + int((153 * (month - 3) + 2) / 5) + day - 719469
}

$4 ~ /^\[[0-9]+\/[A-Z][a-z][a-z]\/[0-9]+:[0-9]+:[0-9]+:[0-9]+$/ && $5 ~ /^[-+][0-9]+\]$/ && NF >= 7 {
    split(substr($4, 2), t, "[/:]")
    month = (index("JanFebMarAprMayJunJulAugSepOctNovDec", t[2]) + 2) / 3
    zone = (substr($5, 2, 2) * 3600 + substr($5, 4, 2) * 60) * ($5 ~ /^-/ ? -1 : 1)
    time = days_since_1970(t[3], month, t[1]) * 86400 + t[4] * 3600 + t[5] * 60 + t[6] - zone
    printf "%s\t%.0f\t%s\n", $1, time, $7
    next
}

{ unreadable++ }

END { if (unreadable) print "reporter:counter:lines,unreadable," unreadable > "/dev/stderr" }
