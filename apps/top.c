/* top -p n=N: of lines key<TAB>number, the N with the largest numbers, and ties by key. The shuffle
 * sorts them; map only holds back those that it has already seen N better than. */
#include <millrace.h>

#include <stdlib.h>

enum { MAX_HEAP = 1 << 16 };

static uint64_t wanted, given;
static const char *columns[2];
/* The best ranks so far, with the worst of them first. It starts full of the worst there is. */
static uint64_t heap[MAX_HEAP];

static int setup(mr_task *task) {
    const char *n = mr_param(task, "n"), *key, *value;
    wanted = n ? strtoull(n, NULL, 10) : 10;
    given = 0;
    if (n && (!*n || n[strspn(n, "0123456789")]))
        return mr_fail(task, "-p n=\"%s\": give how many lines to print, such as 10", n);
    if (wanted <= MAX_HEAP) memset(heap, 0xff, wanted * sizeof *heap);
    if (mr_field_param(task, "key", &key) || mr_field_param(task, "value", &value)) return 1;
    columns[0] = key ? key : "1";
    columns[1] = value ? value : "2";
    task->state = key || value ? columns : NULL;
    return 0;
}

/* The start of a key, as a number: lower is better, and equal may be either. */
static uint64_t rank_of(mr_bytes key) {
    uint64_t rank = 0;
    for (size_t i = 0; i < sizeof rank; i++)
        rank = rank << 8 | (i < key.size ? (unsigned char)key.data[i] : 0);
    return rank;
}

static bool may_be_wanted(uint64_t rank) {
    if (wanted > MAX_HEAP) return true;
    if (wanted == 0 || rank > heap[0]) return false;
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < wanted; at = child) {
        child += child + 1 < wanted && heap[child + 1] > heap[child];
        if (heap[child] <= rank) break;
        heap[at] = heap[child];
    }
    heap[at] = rank;
    return true;
}

/* With no fields named, the number follows the last tab: a key from uniq may hold others. */
static int find_fields(mr_task *task, mr_bytes line, mr_bytes *key, mr_bytes *number) {
    size_t start = task->state ? 0 : line.size;
    while (start > 0 && line.data[start - 1] != '\t') start--;
    mr_bytes pair[2] = {{line.data, start - 1}, {line.data + start, line.size - start}};
    if (start == 0 && mr_fields(task, line, task->state, pair, 2)) return 1;
    *key = pair[0];
    *number = pair[1];
    return 0;
}

static int emit_line(mr_task *task, mr_bytes order, mr_bytes key, mr_bytes number) {
    char *line = malloc(key.size + 1 + number.size);
    if (!line) return mr_fail(task, "out of memory");
    memcpy(line, key.data, key.size);
    line[key.size] = '\t';
    memcpy(line + key.size + 1, number.data, number.size);
    int result = mr_emit(task, order, (mr_bytes){line, key.size + 1 + number.size});
    free(line);
    return result;
}

static int map(mr_task *task, mr_bytes line) {
    static const int ORDERS[] = {MR_AS_FLOAT | MR_REVERSED, MR_AS_TEXT};
    mr_bytes key, number, order;
    if (line.size == 0) return 0;
    if (find_fields(task, line, &key, &number) ||
        mr_order_key(task, (mr_bytes[]){number, key}, ORDERS, 2, &order))
        return 1;
    return may_be_wanted(rank_of(order)) ? emit_line(task, order, key, number) : 0;
}

static int reduce(mr_task *task, mr_bytes order, mr_values *lines) {
    for (mr_bytes line; given < wanted && mr_values_next(lines, &line); given++)
        mr_emit(task, line, MR_NO_VALUE);
    return 0;
}

MR_APP(.name = "top", .flags = MR_ONE_PARTITION, .params = "n,key,value", .setup = setup,
       .map = map, .reduce = reduce);
