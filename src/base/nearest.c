#include "base/nearest.h"

#include "base/log.h"

#include <ctype.h>

static bool alike(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many bytes must be added, dropped, changed or swapped with a neighbour, whatever the case. */
static size_t count_edits(mr_bytes a, mr_bytes b) {
    uint8_t edits[MR_NEAREST_SIZE + 1][MR_NEAREST_SIZE + 1];
    for (size_t j = 0; j <= b.size; j++) edits[0][j] = (uint8_t)j;
    for (size_t i = 1; i <= a.size; i++) {
        edits[i][0] = (uint8_t)i;
        for (size_t j = 1; j <= b.size; j++) {
            int least = MR_MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            least = MR_MIN(least, edits[i - 1][j - 1] + !alike(a.data[i - 1], b.data[j - 1]));
            if (i > 1 && j > 1 && alike(a.data[i - 1], b.data[j - 2]) &&
                alike(a.data[i - 2], b.data[j - 1]))
                least = MR_MIN(least, edits[i - 2][j - 2] + 1);
            edits[i][j] = (uint8_t)least;
        }
    }
    return edits[a.size][b.size];
}

void mr_nearest_offer(mr_nearest *nearest, mr_bytes name) {
    mr_bytes typed = nearest->typed;
    size_t shorter = MR_MIN(typed.size, name.size), longer = MR_MAX(typed.size, name.size);
    if (shorter == 0 || longer > MR_NEAREST_SIZE) return;
    size_t distance = count_edits(typed, name);
    bool abbreviates = shorter >= 3 && memcmp(typed.data, name.data, shorter) == 0;
    if (distance > (longer + 1) / 3 && !abbreviates) return;
    if (*nearest->best && distance >= nearest->distance) return;
    *mr_put_bytes(nearest->best, name) = '\0';
    nearest->distance = distance;
}

mr_status mr_nearest_suggest(const mr_nearest *nearest, mr_error *err) {
    if (!*nearest->best) return err->code;
    return mr_error_append(err, "\n  did you mean %s?", mr_quote(mr_str(nearest->best)).text);
}
