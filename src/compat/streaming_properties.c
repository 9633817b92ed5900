#include "compat/streaming_properties.h"

#include "base/buffer.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

static const struct {
    const char *older, *current;
} RENAMED[] = {
    {"mapred.job.name", MR_JOB_NAME},
    {"mapred.reduce.tasks", MR_REDUCES},
    {"mapred.map.child.env", MR_MAP_ENV},
    {"mapred.reduce.child.env", MR_REDUCE_ENV},
    {"mapred.map.max.attempts", MR_MAP_ATTEMPTS},
    {"mapred.reduce.max.attempts", MR_REDUCE_ATTEMPTS},
    {"mapred.cache.files", MR_CACHE_FILES},
    {"mapred.cache.archives", MR_CACHE_ARCHIVES},
    {"mapred.input.dir.recursive", MR_RECURSIVE},
    {"key.value.separator.in.input.line", MR_KEY_VALUE_SEPARATOR},
    {"mapred.line.input.format.linespermap", MR_LINES_PER_MAP},
    {"mapred.min.split.size", MR_MIN_SPLIT_SIZE},
    {"map.output.key.field.separator", MR_FIELD_SEPARATOR},
    {"mapred.text.key.partitioner.options", MR_PARTITIONER_OPTIONS},
    {"mapred.output.key.comparator.class", MR_COMPARATOR},
    {"mapred.text.key.comparator.options", MR_COMPARATOR_OPTIONS},
    {"mapred.output.value.groupfn.class", MR_GROUP_COMPARATOR},
    {"mapred.textoutputformat.separator", MR_PART_SEPARATOR},
    {"mapred.output.compress", MR_COMPRESS},
    {"mapred.output.compression.codec", MR_COMPRESS_CODEC},
    /* These matter only to a script that reads its environment. */
    {"mapred.map.tasks", "mapreduce.job.maps"},
    {"mapred.job.queue.name", "mapreduce.job.queuename"},
    {"mapred.job.priority", "mapreduce.job.priority"},
    {"mapred.task.timeout", "mapreduce.task.timeout"},
};

static const char *current_name(const char *name) {
    for (size_t i = 0; i < MR_COUNT(RENAMED); i++)
        if (strcmp(name, RENAMED[i].older) == 0) return RENAMED[i].current;
    return name;
}

static mr_property *find(const mr_properties *properties, const char *name) {
    for (size_t i = 0; i < properties->count; i++)
        if (strcmp(current_name(properties->items[i].name), current_name(name)) == 0)
            return &properties->items[i];
    return NULL;
}

void mr_property_set(mr_properties *properties, const char *name, const char *value) {
    mr_property property = {mr_strdup(name), mr_strdup(value)}, *earlier = find(properties, name);
    if (earlier) {
        free(earlier->name);
        free(earlier->value);
        *earlier = property;
    } else {
        MR_PUSH(properties->items, properties->count, property);
    }
}

void mr_property_assign(mr_properties *properties, const char *assignment) {
    const char *equals = strchr(assignment, '=');
    if (!equals || equals == assignment) {
        mr_log("warning: ignoring the property %s, which is not NAME=VALUE",
               mr_quote(mr_str(assignment)).text);
        return;
    }
    char *name = mr_strndup(assignment, (size_t)(equals - assignment));
    if (strcmp(equals + 1, "\\t") == 0 || strcmp(equals + 1, "\\n") == 0)
        mr_log("warning: %s is a backslash and a letter, since values are literal; in bash, write "
               "%s=$'%s'",
               name, name, equals + 1);
    mr_property_set(properties, name, equals + 1);
    free(name);
}

bool mr_property_is_set(const mr_properties *properties, const char *name) {
    return find(properties, name);
}

void mr_properties_free(mr_properties *properties) {
    for (size_t i = 0; i < properties->count; i++) {
        free(properties->items[i].name);
        free(properties->items[i].value);
    }
    free(properties->items);
}

const char *mr_property_text(const mr_properties *properties, const char *name,
                             const char *fallback) {
    mr_property *property = find(properties, name);
    if (property) property->was_read = true;
    return property && *property->value ? property->value : fallback;
}

/* Hadoop allows blanks around a flag or a number. NULL if there is no value. */
static char *trimmed_value(const mr_properties *properties, const char *name) {
    mr_bytes text = mr_trimmed(mr_str(mr_property_text(properties, name, "")));
    return text.size > 0 ? mr_strndup(text.data, text.size) : NULL;
}

bool mr_property_flag(const mr_properties *properties, const char *name, bool fallback) {
    char *text = trimmed_value(properties, name);
    if (!text) return fallback;
    bool is_true = strcasecmp(text, "true") == 0, is_false = strcasecmp(text, "false") == 0;
    if (!is_true && !is_false)
        mr_log("warning: ignoring %s=%s, which is neither true nor false",
               find(properties, name)->name, text);
    free(text);
    return is_true || (fallback && !is_false);
}

const char *mr_property_separator(const mr_properties *properties, const char *name) {
    return mr_property_text(properties, name, "\t");
}

mr_status mr_property_count(const mr_properties *properties, const char *name, uint64_t min,
                            uint64_t max, uint64_t *out, mr_error *err) {
    char *text = trimmed_value(properties, name);
    mr_status status = text ? mr_parse_count(text, min, max, out, err) : MR_OK;
    free(text);
    return status == MR_OK ? MR_OK : mr_wrap(err, "%s", find(properties, name)->name);
}

void mr_property_warn_unused(const mr_properties *properties, const char *name,
                             const char *needed) {
    if (mr_property_text(properties, name, NULL))
        mr_log("warning: %s has no effect without %s", find(properties, name)->name, needed);
}

static bool shapes_result(const char *name) {
    static const char *const starts[] = {"stream.", "mapreduce.partition.", MR_FIELD_SEPARATOR,
                                         MR_PARTITION_FIELD_COUNT};
    for (size_t i = 0; i < MR_COUNT(starts); i++)
        if (mr_bytes_start_with(mr_str(name), mr_str(starts[i]))) return true;
    return mr_has_suffix(name, ".class");
}

void mr_properties_warn_unread(const mr_properties *properties) {
    for (size_t i = 0; i < properties->count; i++) {
        const mr_property *property = &properties->items[i];
        if (*property->value && !property->was_read && shapes_result(current_name(property->name)))
            mr_log("warning: %s has no effect on this job", property->name);
    }
}

static void export_as(const char *name, const char *value, mr_strings *variables) {
    mr_buffer variable = {0};
    for (const char *at = name; *at; at++)
        if ((*at & 0xc0) != 0x80) /* One underscore stands for a whole UTF-8 character. */
            mr_buffer_printf(&variable, "%c", isalnum((unsigned char)*at) ? *at : '_');
    mr_buffer_printf(&variable, "=%s", value);
    MR_PUSH(variables->items, variables->count, variable.data);
}

void mr_properties_export(const mr_properties *properties, mr_strings *variables) {
    for (size_t i = 0; i < properties->count; i++) {
        const mr_property *property = &properties->items[i];
        const char *current = current_name(property->name);
        export_as(current, property->value, variables);
        if (current != property->name) export_as(property->name, property->value, variables);
    }
}
