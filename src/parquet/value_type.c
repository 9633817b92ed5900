/* Makes an mr_value_type from the format strings of an Arrow schema. */
#include "parquet/value_type.h"

#include "base/memory.h"
#include "parquet/scalar_text.h"

#include <stdlib.h>

/* A format's first letters. Any parameters follow them. */
static const struct {
    const char *start;
    family kind;
    layout layout;
    uint8_t size, decimals;
} FORMATS[] = {
    {"n", NOTHING, FIXED, 0},         {"b", BOOLEAN, FIXED, 0},
    {"c", SIGNED, FIXED, 1},          {"C", UNSIGNED, FIXED, 1},
    {"s", SIGNED, FIXED, 2},          {"S", UNSIGNED, FIXED, 2},
    {"i", SIGNED, FIXED, 4},          {"I", UNSIGNED, FIXED, 4},
    {"l", SIGNED, FIXED, 8},          {"L", UNSIGNED, FIXED, 8},
    {"e", FLOAT, FIXED, 2},           {"f", FLOAT, FIXED, 4},
    {"g", FLOAT, FIXED, 8},           {"d:", DECIMAL, FIXED, 16},
    {"u", TEXT, OFFSETS, 4},          {"z", BINARY, OFFSETS, 4},
    {"U", TEXT, OFFSETS, 8},          {"Z", BINARY, OFFSETS, 8},
    {"vu", TEXT, VIEWS, 16},          {"vz", BINARY, VIEWS, 16},
    {"w:", BINARY, FIXED, 0},         {"tD", SIGNED, FIXED, 8},
    {"tdD", DATE, FIXED, 4},          {"tdm", DATE, FIXED, 8},
    {"tts", TIME, FIXED, 4, 0},       {"ttm", TIME, FIXED, 4, 3},
    {"ttu", TIME, FIXED, 8, 6},       {"ttn", TIME, FIXED, 8, 9},
    {"tss:", TIMESTAMP, FIXED, 8, 0}, {"tsm:", TIMESTAMP, FIXED, 8, 3},
    {"tsu:", TIMESTAMP, FIXED, 8, 6}, {"tsn:", TIMESTAMP, FIXED, 8, 9},
    {"+l", LIST, OFFSETS, 4},         {"+L", LIST, OFFSETS, 8},
    {"+vl", LIST, VIEWS, 4},          {"+vL", LIST, VIEWS, 8},
    {"+w:", LIST, FIXED, 0},          {"+m", MAP, OFFSETS, 4},
    {"+s", STRUCT, FIXED, 0},
};

static mr_bytes take_metadata_text(const char **at) {
    int32_t size;
    memcpy(&size, *at, sizeof size);
    const mr_bytes text = {*at + sizeof size, (size_t)size};
    *at = text.data + text.size;
    return text;
}

static bool is_extension(const struct ArrowSchema *schema, const char *name) {
    if (!schema->metadata) return false;
    int32_t pairs;
    memcpy(&pairs, schema->metadata, sizeof pairs);
    for (const char *at = schema->metadata + sizeof pairs; pairs > 0; pairs--) {
        const mr_bytes key = take_metadata_text(&at), value = take_metadata_text(&at);
        if (mr_bytes_equal(key, mr_str("ARROW:extension:name")))
            return mr_bytes_equal(value, mr_str(name));
    }
    return false;
}

/* Reads "PRECISION,SCALE[,BITS]". */
static bool parse_decimal(const char *parameters, mr_value_type *type) {
    char *rest = strchr(parameters, ',');
    const long scale = rest ? strtol(rest + 1, &rest, 10) : -1;
    if (scale < 0 || scale > MR_MAX_ARROW_SCALE) return false;
    type->decimals = (int)scale;
    if (*rest == ',') type->size = strtoul(rest + 1, NULL, 10) / 8;
    return true;
}

static bool parse_format(const struct ArrowSchema *schema, mr_value_type *type) {
    for (size_t i = 0; i < MR_COUNT(FORMATS); i++) {
        if (!mr_bytes_start_with(mr_str(schema->format), mr_str(FORMATS[i].start))) continue;
        const char *parameters = schema->format + strlen(FORMATS[i].start);
        *type = (mr_value_type){.kind = FORMATS[i].kind,
                                .layout = FORMATS[i].layout,
                                .size = FORMATS[i].size,
                                .decimals = FORMATS[i].decimals,
                                .is_utc = FORMATS[i].kind == TIMESTAMP && *parameters};
        if (type->size == 0) type->size = strtoul(parameters, NULL, 10);
        if (strcmp(schema->format, "w:16") == 0 && is_extension(schema, "arrow.uuid"))
            type->kind = UUID;
        return type->kind != DECIMAL || parse_decimal(parameters, type);
    }
    return false;
}

// NOLINTBEGIN(misc-no-recursion): no deeper than the type.
mr_status mr_value_type_new(const struct ArrowSchema *schema, mr_value_type **out, mr_error *err) {
    mr_value_type *type = *out = MR_NEW(mr_value_type);
    const char *name = schema->name ? schema->name : "";
    mr_scalar_text_prepare();
    if (!parse_format(schema, type))
        return mr_error_set(err, MR_BAD_INPUT,
                            "the column %s has a type that millrace cannot read, Arrow's \"%s\"",
                            name, schema->format);
    mr_write_json_string(mr_str(name), &type->label);
    mr_buffer_append(&type->label, mr_str(":"));
    type->child_count = (size_t)schema->n_children;
    type->children = mr_alloc(type->child_count, sizeof(mr_value_type *));
    for (size_t i = 0; i < type->child_count; i++)
        MR_TRY(mr_value_type_new(schema->children[i], &type->children[i], err));
    if (type->kind == MAP && type->children[0]->children[0]->kind != TEXT) {
        mr_value_type **pair = type->children[0]->children;
        type->kind = LIST;
        pair[0]->label.size = pair[1]->label.size = 0;
        mr_buffer_append(&pair[0]->label, mr_str("\"key\":"));
        mr_buffer_append(&pair[1]->label, mr_str("\"value\":"));
    }
    if (!schema->dictionary) return MR_OK;
    return mr_value_type_new(schema->dictionary, &type->dictionary, err);
}

void mr_value_type_free(mr_value_type *type) {
    if (!type) return;
    for (size_t i = 0; i < type->child_count; i++) mr_value_type_free(type->children[i]);
    mr_value_type_free(type->dictionary);
    mr_buffer_free(&type->label);
    free(type->children);
    free(type);
}
// NOLINTEND(misc-no-recursion)

const mr_value_type *mr_value_dictionary(const mr_value_type *type) {
    return type->dictionary;
}
