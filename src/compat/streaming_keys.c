#include "compat/streaming_keys.h"

#include "base/log.h"
#include "compat/partitioners.h"
#include "compat/streaming_classes.h"

#include <ctype.h>
#include <stdlib.h>

#define BLANKS " \t\n\r\f"

static mr_key_fields *new_fields(const mr_properties *properties) {
    mr_key_fields *fields = MR_NEW(mr_key_fields);
    mr__key_fields__init(fields);
    fields->separator = mr_to_binary(mr_str(mr_property_separator(properties, MR_FIELD_SEPARATOR)));
    return fields;
}

/* The new range is the whole key, as text. */
static mr_key_range *add_range(mr_key_fields *fields) {
    mr_key_range *range = MR_NEW(mr_key_range);
    mr__key_range__init(range);
    range->first_field = range->first_byte = 1;
    MR_PUSH(fields->ranges, fields->n_ranges, range);
    return range;
}

void mr_key_fields_free(mr_key_fields *fields) {
    if (!fields) return;
    for (size_t i = 0; i < fields->n_ranges; i++) free(fields->ranges[i]);
    free(fields->ranges);
    free(fields);
}

static bool take(const char **at, char wanted) {
    if (**at != wanted) return false;
    ++*at;
    return true;
}

static bool take_number(const char **at, uint32_t *out) {
    if (!isdigit((unsigned char)**at)) return false;
    unsigned long long number = strtoull(*at, (char **)at, 10);
    *out = (uint32_t)MR_MIN(number, UINT32_MAX);
    return true;
}

/* F[.C][n][r] */
static bool take_position(const char **at, uint32_t *field, uint32_t *byte, mr_key_range *range) {
    if (!take_number(at, field) || (take(at, '.') && !take_number(at, byte))) return false;
    for (; **at == 'n' || **at == 'r'; ++*at)
        *(**at == 'n' ? &range->numeric : &range->reverse) = true;
    return true;
}

static bool parse_range(mr_bytes word, mr_key_range *range) {
    const char *at = word.data;
    return take_position(&at, &range->first_field, &range->first_byte, range) &&
           (!take(&at, ',') || take_position(&at, &range->last_field, &range->last_byte, range)) &&
           at == word.data + word.size && range->first_field > 0 && range->first_byte > 0;
}

static mr_bytes take_word(const char **at) {
    const char *start = *at + strspn(*at, BLANKS);
    *at = start + strcspn(start, BLANKS);
    return mr_bytes_between(start, *at);
}

/* Any options at all give at least one range. */
static mr_status parse_options(const mr_properties *properties, const char *name,
                               mr_key_fields *fields, mr_error *err) {
    const char *at = mr_property_text(properties, name, NULL);
    if (!at) return MR_OK;
    bool numeric = false, reverse = false;
    for (mr_bytes word; (word = take_word(&at)).size > 0;) {
        bool is_both = mr_bytes_equal(word, mr_str("-nr"));
        bool is_numeric = is_both || mr_bytes_equal(word, mr_str("-n"));
        bool is_reverse = is_both || mr_bytes_equal(word, mr_str("-r"));
        numeric |= is_numeric;
        reverse |= is_reverse;
        if (mr_bytes_start_with(word, mr_str("-k"))) {
            word = word.size > 2 ? mr_bytes_after(word, 2) : take_word(&at);
            if (!parse_range(word, add_range(fields)))
                return mr_error_set(err, MR_USAGE,
                                    "%s: -k%.*s is not -kF[.C][n][r][,F[.C][n][r]], counted from 1",
                                    name, (int)word.size, word.data);
        } else if (!is_numeric && !is_reverse) {
            mr_log("warning: %s: ignoring %s, as Hadoop does; it knows -n, -r, -nr and -k", name,
                   mr_quote(word).text);
        }
    }
    if (fields->n_ranges == 0) add_range(fields);
    for (size_t i = 0; i < fields->n_ranges; i++) {
        mr_key_range *range = fields->ranges[i];
        if (range->numeric || range->reverse) continue;
        range->numeric = numeric;
        range->reverse = reverse;
    }
    return MR_OK;
}

static mr_status choose_partitioner(const mr_properties *properties, bool keys_are_offsets,
                                    mr_dialect *dialect, mr_error *err) {
    const char *chosen = mr_property_text(properties, MR_PARTITIONER, "HashPartitioner");
    if (mr_is_hadoop_class(chosen, "HashPartitioner")) {
        const char *needed = "-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner";
        mr_property_warn_unused(properties, MR_PARTITIONER_OPTIONS, needed);
        mr_property_warn_unused(properties, MR_PARTITION_FIELD_COUNT, needed);
        dialect->partitioning = keys_are_offsets ? MR_BY_NUMBER : MR_BY_JAVA_HASH;
        return MR_OK;
    }
    if (!mr_is_hadoop_class(chosen, "KeyFieldBasedPartitioner"))
        return mr_refuse_class("-partitioner", chosen,
                               "HashPartitioner or KeyFieldBasedPartitioner", err);
    dialect->partitioning = MR_BY_JAVA_FIELDS;
    dialect->partition_fields = new_fields(properties);
    uint64_t count = 0;
    MR_TRY(mr_property_count(properties, MR_PARTITION_FIELD_COUNT, 0, INT32_MAX, &count, err));
    if (!mr_property_text(properties, MR_PARTITION_FIELD_COUNT, NULL))
        return parse_options(properties, MR_PARTITIONER_OPTIONS, dialect->partition_fields, err);
    mr_property_warn_unused(properties, MR_PARTITIONER_OPTIONS,
                            "dropping " MR_PARTITION_FIELD_COUNT);
    if (count > 0) add_range(dialect->partition_fields)->last_field = (uint32_t)count;
    return MR_OK;
}

static mr_status choose_order(const mr_properties *properties, bool keys_are_offsets,
                              mr_dialect *dialect, mr_error *err) {
    const char *chosen = mr_property_text(properties, MR_COMPARATOR, "Text$Comparator");
    if (mr_is_hadoop_class(chosen, "Text$Comparator")) {
        mr_property_warn_unused(properties, MR_COMPARATOR_OPTIONS,
                                "-D " MR_COMPARATOR
                                "=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator");
    } else if (!mr_is_hadoop_class(chosen, "KeyFieldBasedComparator")) {
        return mr_refuse_class(MR_COMPARATOR, chosen, "KeyFieldBasedComparator", err);
    } else if (mr_property_text(properties, MR_COMPARATOR_OPTIONS, NULL)) {
        dialect->order = new_fields(properties);
        MR_TRY(parse_options(properties, MR_COMPARATOR_OPTIONS, dialect->order, err));
        add_range(dialect->order); /* Hadoop lets keys that tie interleave; no reducer wants it. */
    }
    if (keys_are_offsets && !dialect->order) {
        dialect->order = new_fields(properties);
        add_range(dialect->order)->numeric = true;
    }
    return MR_OK;
}

mr_status mr_streaming_arrange_keys(const mr_properties *properties, bool keys_are_offsets,
                                    mr_dialect *dialect, mr_error *err) {
    const char *grouping = mr_property_text(properties, MR_GROUP_COMPARATOR, NULL);
    if (grouping)
        return mr_refuse_class(MR_GROUP_COMPARATOR, grouping, "the reducer to group lines", err);
    MR_TRY(choose_partitioner(properties, keys_are_offsets, dialect, err));
    return choose_order(properties, keys_are_offsets, dialect, err);
}

static void check_fields(const mr_properties *properties, const char *user,
                         const mr_key_fields *fields, const mr_line_syntax *map_output) {
    if (!fields || map_output->key_fields == 0) return;
    uint32_t highest_start = 0;
    bool has_end = false;
    for (size_t i = 0; i < fields->n_ranges; i++) {
        highest_start = MR_MAX(highest_start, fields->ranges[i]->first_field);
        has_end |= fields->ranges[i]->last_field > 0;
    }
    mr_bytes map_separator = mr_from_binary(map_output->separator);
    if (mr_bytes_equal(mr_from_binary(fields->separator), map_separator)) {
        if (highest_start > map_output->key_fields)
            mr_log("warning: the %s's -k%u lies beyond the key, and cannot see the value; give "
                   "-D stream.num.map.output.key.fields=%u",
                   user, highest_start, highest_start);
    } else if ((highest_start > 1 || (has_end && map_output->key_fields > 1)) &&
               !mr_property_text(properties, MR_FIELD_SEPARATOR, NULL)) {
        mr_log("warning: the %s divides keys at tabs, not at the mapper's %s; set %s too", user,
               mr_quote(map_separator).text, MR_FIELD_SEPARATOR);
    }
}

void mr_streaming_check_key_fields(const mr_properties *properties, const mr_dialect *dialect,
                                   const mr_line_syntax *map_output) {
    check_fields(properties, "partitioner", dialect->partition_fields, map_output);
    check_fields(properties, "comparator", dialect->order, map_output);
}
