/* Counts each run of k bases in FASTQ reads: `kmer<TAB>count`. -p k=K is 21 by default.
 *
 * A read may come from either strand, so a k-mer and its reverse complement count as one, under
 * whichever sorts first. A k-mer with anything but A, C, G or T in it is left out. */
#include <millrace.h>

#include <ctype.h>
#include <stdlib.h>

enum { MAX_K = 255 };

static const char COMPLEMENT[256] = {['A'] = 'T', ['C'] = 'G', ['G'] = 'C', ['T'] = 'A'};
static size_t k;

static int setup(mr_task *task) {
    const char *text = mr_param(task, "k");
    char *end;
    k = strtoul(text ? text : "21", &end, 10);
    return k > 0 && k <= MAX_K && !*end ? 0 : mr_fail(task, "k must be from 1 to %d", MAX_K);
}

static int map(mr_task *task, mr_bytes read) {
    const char *title_end = memchr(read.data, '\n', read.size), *end = read.data + read.size;
    if (!title_end || read.data[0] != '@') return mr_fail(task, "this is not a FASTQ read");
    char forward[MAX_K] = {0}, reverse[MAX_K] = {0};
    size_t known = 0;
    for (const char *at = title_end + 1; at < end && *at != '\n'; at++) {
        memmove(forward, forward + 1, k - 1);
        memmove(reverse + 1, reverse, k - 1);
        forward[k - 1] = (char)toupper((unsigned char)*at);
        reverse[0] = COMPLEMENT[(unsigned char)forward[k - 1]];
        known = reverse[0] ? known + 1 : 0;
        if (known < k) continue;
        mr_emit_int(task, (mr_bytes){memcmp(forward, reverse, k) < 0 ? forward : reverse, k}, 1);
    }
    return 0;
}

MR_APP(.name = "kmers", .params = "k", .fold = MR_FOLD_SUM, .setup = setup, .map = map);
