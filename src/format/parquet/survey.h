/* Sums up which types some JSON records have, so that a schema can be chosen for all of them.
 * Surveys merge to the same one however the records were shared out.
 * Call order: start, add or merge (any number), free. */
#pragma once

#include "base/error.h"
#include "job/job.h"
#include "parquet/builder.h"

#include "job/survey.pb-c.h"

typedef Mr__Survey mr_survey;

/* These numbers are stored: append only. */
typedef enum {
    MR_SAW_BOOLEAN = 1 << 0,
    MR_SAW_INTEGER = 1 << 1,  /* From 0 to INT64_MAX. */
    MR_SAW_NEGATIVE = 1 << 2, /* From INT64_MIN to -1. */
    MR_SAW_UNSIGNED = 1 << 3, /* Above those, up to UINT64_MAX. */
    MR_SAW_WIDE = 1 << 4,     /* Any other whole number. */
    MR_SAW_FRACTION = 1 << 5,
    MR_SAW_NAN = 1 << 6, /* It is missing, and so goes with any other kind. */
    MR_SAW_TEXT = 1 << 7,
    MR_SAW_BYTES = 1 << 8,
    MR_SAW_LIST = 1 << 9,
    MR_SAW_OBJECT = 1 << 10,
    MR_SAW_MAP = 1 << 11,       /* The objects have too many names for a struct. */
    MR_SAW_DECLARED = 1 << 12,  /* The type is known, so the values are not looked at. */
    MR_SAW_BYTE_NAME = 1 << 13, /* A member's name is no text, so it can only be a map's key. */
    MR_SAW_FIT = 1 << 14,       /* A value fits the type that is hinted for its column. */
    MR_SAW_MISFIT = 1 << 15,    /* A value does not. */
} mr_value_kind;

enum {
    MR_MAX_STRUCT_FIELDS = 1000,
    MR_MAX_SURVEYED_FIELDS = 10000, /* At all depths together. */
    MR_MAX_SURVEYED_DEPTH = 30,
};

typedef struct {
    mr_survey *root;
    size_t field_count;
    mr_builder *hints; /* If set, each column's values are tried in this. The surveyor owns it. */
    mr_buffer text;    /* The last string. */
} mr_surveyor;

/* Begins with nothing seen. */
void mr_surveyor_start(mr_surveyor *surveyor);
/* Notes a column that the result has even if no record does. */
void mr_surveyor_expect(mr_surveyor *surveyor, mr_bytes name, uint32_t position, uint32_t kinds);
/* Looks at one record. One that no column could hold together with the earlier is MR_BAD_INPUT. */
mr_status mr_surveyor_add(mr_surveyor *surveyor, mr_bytes record, mr_error *err);
/* Notes only the names of a record's members. */
mr_status mr_surveyor_add_names(mr_surveyor *surveyor, const mr_bytes *names, size_t count,
                                mr_error *err);
/* Takes in another's root, as mr_message_pack gave it. Where the two conflict, the earlier type
 * stays, and writing will name a record that does not fit it. */
mr_status mr_surveyor_merge(mr_surveyor *surveyor, mr_bytes packed, mr_error *err);
/* Accepts a zeroed one. */
void mr_surveyor_free(mr_surveyor *surveyor);
