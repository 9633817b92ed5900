/* Parses key field options, and puts keys in their order.
 *
 *     line 1   --group-fields, as a number; or nothing, for Hadoop's rules
 *     line 2   --sort-by; or the options of Hadoop's comparator and partitioner
 *     line 3   Hadoop's field separator
 *     rest     keys, one on each line
 *
 * The keys' codes must compare as the keys do under the plain comparison here, which shares no code
 * with the encoder. */
#include "support.h"

#include "compat/partitioners.h"
#include "compat/streaming_keys.h"
#include "shuffle/grouping.h"
#include "shuffle/key_fields.h"
#include "shuffle/partition.h"

#include <ctype.h>

enum { MAX_KEYS = 5, PARTITIONS = 7, MAX_EXPONENT = 999999999, UNKNOWN = 2 };

/* Where a field starts and ends in a key. False if there are too few. */
static bool find_field(mr_bytes key, mr_bytes separator, uint32_t wanted, size_t *start,
                       size_t *end) {
    *start = 0;
    for (uint32_t field = 1;; field++, *start = *end + separator.size) {
        *end = *start;
        while (*end < key.size && !mr_bytes_start_with(mr_bytes_after(key, *end), separator))
            ++*end;
        if (field == wanted) return true;
        if (*end == key.size) return false;
    }
}

static mr_bytes cut(const mr_key_fields *fields, const mr_key_range *range, mr_bytes key) {
    mr_bytes separator = mr_from_binary(fields->separator);
    size_t first, last, end;
    if (!find_field(key, separator, range->first_field, &first, &end)) return MR_NO_VALUE;
    first += range->first_byte - 1;
    if (first >= key.size) return MR_NO_VALUE;
    if (range->last_field == 0 || !find_field(key, separator, range->last_field, &last, &end))
        end = key.size;
    else if (range->last_byte > 0)
        end = MR_MIN(last + range->last_byte, key.size);
    return (mr_bytes){key.data + first, end > first ? end - first : 0};
}

/* sign * 0.digits * 10^power, where the digits neither start nor end with 0. */
typedef struct {
    int sign;
    int64_t power;
    char *digits;
} number;

/* Returns false unless the text is just a number, perhaps with an exponent and blanks after it. */
static bool read_number(const char *at, bool is_float, number *out) {
    *out = (number){*at == '-' ? -1 : 1, 0, temp_string(mr_str(at))};
    at += *at == '-' || (*at == '+' && is_float);
    size_t count = 0;
    for (; isdigit((unsigned char)*at); out->power++) out->digits[count++] = *at++;
    if (*at == '.')
        for (at++; isdigit((unsigned char)*at);) out->digits[count++] = *at++;
    bool valid = count > 0;
    while (count > 0 && out->digits[count - 1] == '0') count--;
    out->digits[count] = '\0';
    for (; *out->digits == '0'; out->digits++) out->power--;
    if (count == 0) out->sign = 0;
    if (is_float && (*at == 'e' || *at == 'E')) {
        if (!isdigit((unsigned char)at[at[1] == '+' || at[1] == '-' ? 2 : 1])) return false;
        long long exponent = strtoll(at + 1, (char **)&at, 10);
        if (exponent < -MAX_EXPONENT || exponent > MAX_EXPONENT) return false;
        out->power += exponent;
    }
    return valid && at[strspn(at, " \t")] == '\0';
}

/* Returns false if the field counts as missing. */
static bool read_field(mr_bytes field, bool as_hadoop, bool is_float, number *out) {
    const char *text = temp_string(field);
    bool valid = read_number(text + (as_hadoop ? 0 : strspn(text, " \t")), is_float, out);
    return !is_float || (valid && strlen(text) == field.size);
}

static int compare_numbers(number x, number y) {
    if (x.sign != y.sign) return sign_of(x.sign - y.sign);
    return x.sign * sign_of(x.power != y.power ? x.power - y.power : strcmp(x.digits, y.digits));
}

static int compare_fields(mr_bytes a, mr_bytes b, const mr_key_range *range, bool as_hadoop) {
    if (as_hadoop && (!a.data || !b.data)) return !b.data - !a.data;
    if (!a.data) a = mr_str("");
    if (!b.data) b = mr_str("");
    if (!range->numeric && !range->exponents) return sign_of(mr_bytes_compare(a, b));
    number x, y;
    bool has_x = read_field(a, as_hadoop, range->exponents, &x);
    bool has_y = read_field(b, as_hadoop, range->exponents, &y);
    if (!has_x || !has_y) return has_x - has_y;
    return compare_numbers(x, y);
}

/* For a range that is `as_value`, in which an empty field is last either way. The order is UNKNOWN
 * here unless each field is that or just a number of a usual size. */
static int compare_values(mr_bytes a, mr_bytes b, const mr_key_range *range) {
    if (a.size == 0 || b.size == 0) return (a.size == 0) - (b.size == 0);
    number x, y;
    if (!read_field(a, false, true, &x) || !read_field(b, false, true, &y) ||
        llabs(x.power) > MAX_EXPONENT / 2 || llabs(y.power) > MAX_EXPONENT / 2)
        return UNKNOWN;
    return range->reverse ? compare_numbers(y, x) : compare_numbers(x, y);
}

static int compare_keys(const mr_key_fields *order, mr_bytes a, mr_bytes b) {
    for (size_t i = 0; i < order->n_ranges; i++) {
        const mr_key_range *range = order->ranges[i];
        const mr_bytes x = cut(order, range, a), y = cut(order, range, b);
        const int result = range->as_value ? compare_values(x, y, range)
                                           : compare_fields(x, y, range, !order->group_fields);
        if (result != 0) return range->reverse && !range->as_value ? -result : result;
    }
    return 0;
}

typedef struct {
    mr_bytes text, code, group_code;
} coded_key;

static coded_key encode(const mr_key_fields *order, mr_bytes text) {
    coded_key key = {temp_copy(text)};
    mr_buffer room = {0};
    mr_key_order_encode(order, key.text, &room);
    key.code = temp_copy(mr_buffer_bytes(&room));
    key.group_code = temp_copy(mr_key_group_code(order, key.text, &room));
    require(mr_bytes_start_with(key.code, key.group_code));
    mr_buffer_free(&room);
    return key;
}

static void check_pair(const mr_key_fields *order, coded_key a, coded_key b) {
    const int expected = compare_keys(order, a.text, b.text);
    const int found = sign_of(mr_bytes_compare(a.code, b.code));
    require(found == expected || expected == UNKNOWN);
    /* What follows a code in the shuffle must not affect the order. */
    require(found == 0 ||
            (!mr_bytes_start_with(a.code, b.code) && !mr_bytes_start_with(b.code, a.code)));
    if (order->group_fields > 0)
        require(mr_bytes_equal(a.group_code, b.group_code) ==
                mr_bytes_equal(mr_key_group(a.text, order->group_fields),
                               mr_key_group(b.text, order->group_fields)));
}

static void check_order(const mr_key_fields *order, mr_bytes lines) {
    coded_key keys[MAX_KEYS];
    for (size_t count = 0; count < MAX_KEYS && lines.size > 0; count++) {
        keys[count] = encode(order, take_until(&lines, "\n"));
        for (size_t i = 0; i < count; i++) check_pair(order, keys[i], keys[count]);
    }
}

static void check_partition(const mr_key_fields *fields, mr_bytes key) {
    uint32_t hash = 0;
    for (size_t i = 0; i < fields->n_ranges; i++) {
        mr_bytes text = cut(fields, fields->ranges[i], key);
        for (size_t at = 0; at < text.size; at++)
            hash = 31 * hash + (uint32_t)(int8_t)text.data[at];
    }
    mr_partitioner *partitioner;
    mr_compat_supply_partitioners();
    require(mr_partitioner_find(MR_BY_JAVA_FIELDS, &partitioner, &fuzz_error) == MR_OK);
    uint32_t part = partitioner(key, fields, PARTITIONS);
    require(fields->n_ranges > 0 ? part == (hash & INT32_MAX) % PARTITIONS : part < PARTITIONS);
}

static void check_as_hadoop(const char *options, const char *separator, mr_bytes lines) {
    mr_properties properties = {0};
    mr_property_set(&properties, MR_COMPARATOR, "KeyFieldBasedComparator");
    mr_property_set(&properties, MR_PARTITIONER, "KeyFieldBasedPartitioner");
    mr_property_set(&properties, MR_COMPARATOR_OPTIONS, options);
    mr_property_set(&properties, MR_PARTITIONER_OPTIONS, options);
    mr_property_set(&properties, MR_FIELD_SEPARATOR, separator);
    mr_dialect dialect = {0};
    mr_status status = mr_streaming_arrange_keys(&properties, false, &dialect, &fuzz_error);
    require(status == MR_OK || status == MR_USAGE);
    if (status == MR_OK && dialect.order) check_order(dialect.order, lines);
    if (status == MR_OK)
        check_partition(dialect.partition_fields, temp_copy(take_until(&lines, "\n")));
    mr_key_fields_free(dialect.partition_fields);
    mr_key_fields_free(dialect.order);
    mr_properties_free(&properties);
}

static void check_as_grouping(mr_grouping grouping, mr_bytes lines) {
    mr_key_fields *order = NULL;
    mr_status status = mr_grouping_order(grouping, &order, &fuzz_error);
    require(status == MR_OK || status == MR_USAGE);
    if (status == MR_OK) check_order(order, lines);
    mr_message_free(order);
}

void fuzz_one(mr_bytes input) {
    uint32_t group_fields = (uint32_t)strtoul(take_line(&input), NULL, 10);
    const char *options = take_line(&input), *separator = take_line(&input);
    if (group_fields == 0)
        check_as_hadoop(options, separator, input);
    else
        check_as_grouping((mr_grouping){group_fields, options, input.size % 2}, input);
}
