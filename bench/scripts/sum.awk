# Adds up the numbers of each key, in lines that are sorted by key.
BEGIN { FS = "\t" }
$1 != key { if (NR > 1) printf "%s\t%.0f\n", key, sum; key = $1; sum = 0 }
{ sum += $2 }
END { if (NR) printf "%s\t%.0f\n", key, sum }
