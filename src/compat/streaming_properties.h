/* Hadoop's configuration properties, each known by its current name however it was set. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#define MR_JOB_NAME "mapreduce.job.name"
#define MR_REDUCES "mapreduce.job.reduces"
#define MR_MAP_ENV "mapreduce.map.env"
#define MR_REDUCE_ENV "mapreduce.reduce.env"
#define MR_MAP_ATTEMPTS "mapreduce.map.maxattempts"
#define MR_REDUCE_ATTEMPTS "mapreduce.reduce.maxattempts"
#define MR_CACHE_FILES "mapreduce.job.cache.files"
#define MR_CACHE_ARCHIVES "mapreduce.job.cache.archives"
#define MR_RECURSIVE "mapreduce.input.fileinputformat.input.dir.recursive"
#define MR_KEY_VALUE_SEPARATOR "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
#define MR_LINES_PER_MAP "mapreduce.input.lineinputformat.linespermap"
#define MR_MIN_SPLIT_SIZE "mapreduce.input.fileinputformat.split.minsize"
#define MR_FIELD_SEPARATOR "mapreduce.map.output.key.field.separator"
#define MR_PARTITIONER "mapred.partitioner.class"
#define MR_PARTITIONER_OPTIONS "mapreduce.partition.keypartitioner.options"
#define MR_PARTITION_FIELD_COUNT "num.key.fields.for.partition"
#define MR_COMPARATOR "mapreduce.job.output.key.comparator.class"
#define MR_COMPARATOR_OPTIONS "mapreduce.partition.keycomparator.options"
#define MR_GROUP_COMPARATOR "mapreduce.job.output.group.comparator.class"
#define MR_PART_SEPARATOR "mapreduce.output.textoutputformat.separator"
#define MR_COMPRESS "mapreduce.output.fileoutputformat.compress"
#define MR_COMPRESS_CODEC "mapreduce.output.fileoutputformat.compress.codec"

typedef struct {
    char *name; /* As it was given. */
    char *value;
    bool was_read;
} mr_property;

/* A zeroed mr_properties is empty. */
typedef struct {
    mr_property *items;
    size_t count;
} mr_properties;

/* Copies both. The last setting wins. */
void mr_property_set(mr_properties *properties, const char *name, const char *value);
/* Takes NAME=VALUE. */
void mr_property_assign(mr_properties *properties, const char *assignment);
/* Whether it has been set, even to an empty value. */
bool mr_property_is_set(const mr_properties *properties, const char *name);
void mr_properties_free(mr_properties *properties);

/* To all of these, an empty value is no value. Each notes that the property was read. */
const char *mr_property_text(const mr_properties *properties, const char *name,
                             const char *fallback);
bool mr_property_flag(const mr_properties *properties, const char *name, bool fallback);
/* A tab by default. */
const char *mr_property_separator(const mr_properties *properties, const char *name);
/* Leaves *out alone if there is no value. */
mr_status mr_property_count(const mr_properties *properties, const char *name, uint64_t min,
                            uint64_t max, uint64_t *out, mr_error *err);

/* Warns, if the property has a value, that it does nothing without `needed`. */
void mr_property_warn_unused(const mr_properties *properties, const char *name, const char *needed);
/* Warns of each that was never read, though its name is of those that shape a result. */
void mr_properties_warn_unread(const mr_properties *properties);

/* Appends each property as an environment variable. The caller frees them. */
void mr_properties_export(const mr_properties *properties, mr_strings *variables);
