/* One round of PageRank, from and to lines of `page<TAB>rank<TAB>target<TAB>...`.
 *
 * The ranks average 1. They are added up as whole billionths, so the totals do not depend on the
 * order of addition. The rank of pages that link nowhere is shared among all: each round counts it
 * as `stranded`, and --pass hands that to the next. `moved` counts the ranks yet to settle. */
#include <millrace.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double ONE = 1e9, DAMPING = 0.85, TOLERANCE = 1e-5;

static double stranded_share;

static int setup(mr_task *task) {
    /* Setup also runs before the job, when there are no counters to pass yet. */
    const char *pages = mr_param(task, "pages"), *stranded = mr_param(task, "stranded");
    if (pages && stranded) stranded_share = strtod(stranded, NULL) / strtod(pages, NULL);
    return mr_count(task, "moved", 0); /* So that --until finds it, even in an empty graph. */
}

/* Takes a field off the front of `text`, and leaves the tab that ends it. */
static mr_bytes take_field(mr_bytes *text) {
    const char *tab = memchr(text->data, '\t', text->size);
    mr_bytes field = {text->data, tab ? (size_t)(tab - text->data) : text->size};
    *text = (mr_bytes){text->data + field.size, text->size - field.size};
    return field;
}

static mr_bytes take_next_field(mr_bytes *text) {
    if (text->size > 0) *text = (mr_bytes){text->data + 1, text->size - 1};
    return take_field(text);
}

static double number(mr_bytes field) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.*s", (int)field.size, field.data);
    return strtod(digits, NULL);
}

/* Sends a page its own row, which starts with a tab, and each target a share of the rank. */
static int map(mr_task *task, mr_bytes row) {
    mr_bytes page = take_field(&row);
    mr_emit(task, page, row);
    double rank = number(take_next_field(&row)) * ONE, links = 0;
    for (size_t i = 0; i < row.size; i++) links += row.data[i] == '\t';
    while (row.size > 0) mr_emit_int(task, take_next_field(&row), llround(rank / links));
    return 0;
}

static int reduce(mr_task *task, mr_bytes page, mr_values *values) {
    enum { ROOM = 32 }; /* For the new rank, which goes before the links. */
    char *row = NULL;
    size_t links_size = 0;
    double old = 0;
    int64_t received = 0;
    for (mr_bytes value; mr_values_next(values, &value);) {
        if (value.size == 0 || value.data[0] != '\t') {
            received += llround(number(value));
        } else if (!row) {
            old = number(take_next_field(&value)) * ONE;
            links_size = value.size;
            row = malloc(ROOM + links_size);
            if (!row) return mr_fail(task, "out of memory");
            memcpy(row + ROOM, value.data, links_size);
        }
    }
    if (!row) return 0;
    double rank = round((1 - DAMPING) * ONE + DAMPING * ((double)received + stranded_share));
    size_t digits = (size_t)snprintf(row, ROOM, "%.9f", rank / ONE);
    memmove(row + digits, row + ROOM, links_size);
    mr_emit(task, page, (mr_bytes){row, digits + links_size});
    free(row);
    return mr_count(task, "stranded", links_size ? 0 : llround(rank)) ||
           mr_count(task, "moved", fabs(rank - old) > TOLERANCE * rank);
}

MR_APP(.name = "rank", .params = "pages,stranded", .setup = setup, .map = map, .reduce = reduce);
