/* aggregate: Hadoop's reducer of that name. A line Function:name<TAB>value adds the value to what
 * that function makes of the name. Numbers are read and printed as Java does it. */
#include <millrace.h>

#include <inttypes.h>
#include <math.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { NUMBER_ROOM = 32, LONGEST_NUMBER = 1100, SHOWN = 80 };

/* For "%.*s". */
#define SHOW(bytes) (int)((bytes).size < SHOWN ? (bytes).size : SHOWN), (bytes).data

static int map(mr_task *task, mr_bytes line) {
    const char *tab = memchr(line.data, '\t', line.size);
    if (!tab) return mr_emit(task, line, mr_str(""));
    size_t key_size = (size_t)(tab - line.data);
    return mr_emit(task, (mr_bytes){line.data, key_size},
                   (mr_bytes){tab + 1, line.size - key_size - 1});
}

static bool next_value(mr_values *values, mr_bytes *value) {
    if (!mr_values_next(values, value)) return false;
    if (!value->data) *value = mr_str("");
    return true;
}

static int read_long(mr_task *task, mr_bytes text, int64_t *out) {
    bool negative = text.size > 0 && *text.data == '-';
    size_t at = negative || (text.size > 0 && *text.data == '+');
    bool valid = at < text.size;
    for (*out = 0; valid && at < text.size; at++) {
        int digit = text.data[at] - '0';
        valid = digit >= 0 && digit <= 9 && !__builtin_mul_overflow(*out, 10, out) &&
                !__builtin_add_overflow(*out, negative ? -digit : digit, out);
    }
    return valid ? 0 : mr_fail(task, "\"%.*s\" is not a 64-bit integer", SHOW(text));
}

/* Of a number that strtod has read, which also takes "inf", "nan(1)" and "0x10". */
static bool is_javas_spelling(const char *number) {
    number += strspn(number, " \t\r\n+-");
    if (strpbrk(number, "nN"))
        return strncmp(number, "Infinity", 8) == 0 ||
               (strncmp(number, "NaN", 3) == 0 && number[3] != '(');
    return !strpbrk(number, "xX") || strpbrk(number, "pP");
}

/* Java allows blanks around a number, and a letter for its type after it. */
static int read_double(mr_task *task, mr_bytes text, double *out) {
    if (text.size > LONGEST_NUMBER)
        return mr_fail(task, "\"%.*s\" is not a number of at most %d bytes", SHOW(text),
                       LONGEST_NUMBER);
    char copy[LONGEST_NUMBER + 1], *end = copy;
    snprintf(copy, sizeof copy, "%.*s", (int)text.size, text.data);
    *out = strtod(copy, &end);
    bool found = end > copy;
    end += *end && strchr("dDfF", *end);
    end += strspn(end, " \t\r\n");
    if (found && end == copy + text.size && is_javas_spelling(copy)) return 0;
    return mr_fail(task, "\"%.*s\" is not a number", SHOW(text));
}

typedef struct {
    char text[NUMBER_ROOM];
} number_text;

static number_text write_double(double number) {
    number_text out;
    if (!isfinite(number)) {
        strcpy(out.text, isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
        return out;
    }
    bool plain = number == 0 || (fabs(number) >= 1e-3 && fabs(number) < 1e7);
    int decimals = 1;
    do snprintf(out.text, sizeof out.text, plain ? "%.*f" : "%.*E", decimals++, number);
    while (strtod(out.text, NULL) != number);
    char *exponent = strchr(out.text, 'E');
    if (exponent) sprintf(exponent, "E%ld", strtol(exponent + 1, NULL, 10)); /* Not E+07. */
    return out;
}

static int64_t wrapping_sum(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

/* Each function emits its result under `name`. `sign` is 1 for a maximum, and -1 for a minimum. */

static int fold_longs(mr_task *task, mr_bytes name, mr_values *values, int sign) {
    int64_t result = sign == 0 ? 0 : sign > 0 ? INT64_MIN : INT64_MAX, number;
    for (mr_bytes value; next_value(values, &value);) {
        if (read_long(task, value, &number)) return 1;
        if (sign == 0)
            result = wrapping_sum(result, number);
        else if ((number > result) == (sign > 0))
            result = number;
    }
    return mr_emit_int(task, name, result);
}

static int sum_doubles(mr_task *task, mr_bytes name, mr_values *values, int sign) {
    double sum = 0, number = 0;
    for (mr_bytes value; next_value(values, &value); sum += number)
        if (read_double(task, value, &number)) return 1;
    return mr_emit(task, name, mr_str(write_double(sum).text));
}

/* UTF-16 puts U+E000 to U+FFFF, which start with these two bytes, after every other character. */
static int utf16_rank(char byte) {
    int rank = (unsigned char)byte;
    return rank == 0xee || rank == 0xef ? rank + 0x100 : rank;
}

static int compare_strings(mr_bytes a, mr_bytes b) {
    for (size_t i = 0; i < a.size && i < b.size; i++)
        if (a.data[i] != b.data[i]) return utf16_rank(a.data[i]) - utf16_rank(b.data[i]);
    return (a.size > b.size) - (a.size < b.size);
}

/* One allocation, with the text after the struct. */
typedef struct {
    mr_bytes text;
    int64_t total;
} item;

static item *new_item(mr_bytes text) {
    item *made = malloc(sizeof *made + text.size);
    if (made) *made = (item){{memcpy(made + 1, text.data, text.size), text.size}, 0};
    return made;
}

static int pick_string(mr_task *task, mr_bytes name, mr_values *values, int sign) {
    item *best = NULL;
    for (mr_bytes value; next_value(values, &value);) {
        if (best && sign * compare_strings(value, best->text) <= 0) continue;
        free(best);
        if (!(best = new_item(value))) return mr_fail(task, "out of memory");
    }
    int result = best ? mr_emit(task, name, best->text) : 0;
    free(best);
    return result;
}

/* The distinct items among one key's values. */
typedef struct {
    void *tree;
    size_t count;
} item_set;

static int compare_items(const void *a, const void *b) {
    return compare_strings(((const item *)a)->text, ((const item *)b)->text);
}

static int add_item(mr_task *task, item_set *set, mr_bytes text, int64_t amount) {
    item **found = tfind(&(item){text, 0}, &set->tree, compare_items);
    if (!found) {
        item *made = new_item(text);
        if (!made || !(found = tsearch(made, &set->tree, compare_items))) {
            free(made);
            return mr_fail(task, "out of memory");
        }
        set->count++;
    }
    (*found)->total = wrapping_sum((*found)->total, amount);
    return 0;
}

/* Frees the items, and keeps their totals if there is an array for them. */
static void drain_items(item_set *set, int64_t *totals) {
    while (set->tree) {
        item *root = *(item **)set->tree;
        if (totals) *totals++ = root->total;
        tdelete(root, &set->tree, compare_items);
        free(root);
    }
}

static int count_distinct(mr_task *task, mr_bytes name, mr_values *values, int sign) {
    item_set set = {0};
    int result = 0;
    for (mr_bytes value; !result && next_value(values, &value);)
        result = add_item(task, &set, value, 1);
    drain_items(&set, NULL);
    return result || mr_emit_int(task, name, (int64_t)set.count);
}

/* Takes `item` or `item<TAB>count`. */
static int add_counted_item(mr_task *task, item_set *set, mr_bytes value) {
    size_t after_tab = value.size;
    while (after_tab > 0 && value.data[after_tab - 1] != '\t') after_tab--;
    if (after_tab == 0) return add_item(task, set, value, 1);
    int64_t count;
    return read_long(task, (mr_bytes){value.data + after_tab, value.size - after_tab}, &count) ||
           add_item(task, set, (mr_bytes){value.data, after_tab - 1}, count);
}

static int compare_totals(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static int emit_statistics(mr_task *task, mr_bytes name, int64_t *totals, size_t count) {
    qsort(totals, count, sizeof *totals, compare_totals);
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++) sum = wrapping_sum(sum, totals[i]);
    double mean = (double)sum / (double)count, squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += ((double)totals[i] - mean) * ((double)totals[i] - mean);
    char text[6 * NUMBER_ROOM];
    snprintf(text, sizeof text, "%zu\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%s\t%s", count,
             totals[0], totals[count / 2], totals[count - 1], write_double(mean).text,
             write_double(sqrt(squares / (double)count)).text);
    return mr_emit(task, name, mr_str(text));
}

static int describe_histogram(mr_task *task, mr_bytes name, mr_values *values, int sign) {
    item_set set = {0};
    int result = 0;
    for (mr_bytes value; !result && next_value(values, &value);)
        result = add_counted_item(task, &set, value);
    if (set.count == 0) return result;
    int64_t *totals = calloc(set.count, sizeof *totals);
    drain_items(&set, totals);
    if (!totals) return mr_fail(task, "out of memory");
    result = result || emit_statistics(task, name, totals, set.count);
    free(totals);
    return result;
}

typedef struct {
    const char *name;
    int (*apply)(mr_task *task, mr_bytes name, mr_values *values, int sign);
    int sign;
    bool combines; /* Its result can stand for its values. A rounded sum cannot. */
} function;

static const function FUNCTIONS[] = {
    {"LongValueSum", fold_longs, 0, true},        {"LongValueMax", fold_longs, 1, true},
    {"LongValueMin", fold_longs, -1, true},       {"StringValueMax", pick_string, 1, true},
    {"StringValueMin", pick_string, -1, true},    {"DoubleValueSum", sum_doubles, 0, false},
    {"UniqValueCount", count_distinct, 0, false}, {"ValueHistogram", describe_histogram, 0, false},
};

/* Fails the task if there is none. */
static const function *find_function(mr_task *task, mr_bytes key) {
    for (size_t i = 0; i < sizeof FUNCTIONS / sizeof *FUNCTIONS; i++) {
        size_t length = strlen(FUNCTIONS[i].name);
        if (key.size > length && key.data[length] == ':' &&
            strncasecmp(key.data, FUNCTIONS[i].name, length) == 0)
            return &FUNCTIONS[i];
    }
    mr_fail(task, "a key must be Function:name, where the function is LongValueSum, LongValueMax, "
                  "LongValueMin, DoubleValueSum, StringValueMax, StringValueMin, UniqValueCount "
                  "or ValueHistogram");
    return NULL;
}

static int combine(mr_task *task, mr_bytes key, mr_values *values) {
    const function *chosen = find_function(task, key);
    if (!chosen) return 1;
    if (chosen->combines) return chosen->apply(task, key, values, chosen->sign);
    for (mr_bytes value; next_value(values, &value);)
        if (mr_emit(task, key, value)) return 1;
    return 0;
}

static int reduce(mr_task *task, mr_bytes key, mr_values *values) {
    const function *chosen = find_function(task, key);
    if (!chosen) return 1;
    size_t prefix = strlen(chosen->name) + 1;
    mr_bytes name = {key.data + prefix, key.size - prefix};
    return chosen->apply(task, name, values, chosen->sign);
}

MR_APP(.name = "aggregate", .params = "", .map = map, .combine = combine, .reduce = reduce);
