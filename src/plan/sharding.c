#include "plan/sharding.h"

#include "base/log.h"
#include "base/units.h"
#include "format/fields.h"
#include "format/shape.h"
#include "format/titles.h"
#include "output/shards/folder_name.h"

#include <stdlib.h>

bool mr_result_is_sharded(const mr_job_site *site) {
    const mr_settings *settings = site->settings;
    return site->publishes && !site->is_trial &&
           (settings->partition_by || settings->part_records || settings->part_size);
}

/* Without titles, a name is one that --output-format gives to totals, or else is looked for
 * in JSON in any other lines. The caller frees it. */
static char *field_for(const mr_job *job, const mr_shape *shape, const char *name) {
    const mr_format_spec *format = shape->format;
    const char *bare = name + (*name == '.');
    if (mr_shape_has_title_row(shape) || mr_field_is_numbered(name)) return mr_strdup(name);
    if (job->prints_totals && strcmp(bare, "key") == 0) return mr_strdup("1");
    if (job->prints_totals && strcmp(bare, "value") == 0) return mr_strdup("2");
    return mr_format_is_lines(format) && *name != '.' ? mr_sprintf(".%s", name) : mr_strdup(name);
}

/* The caller frees it. */
static char *column_for(mr_field_finder *finder, size_t field, const char *name) {
    const mr_cell_list *header = mr_header_titles(finder);
    mr_bytes column = mr_str(name + (*name == '.'));
    if (finder->in_json) {
        const mr_json_path *path = &finder->json.paths[field];
        if (path->length == 1 && path->steps[0].name.data) column = path->steps[0].name;
    } else if (finder->columns[field] < header->count) {
        column = header->titles[finder->columns[field]];
    }
    return mr_strndup(column.data, column.size);
}

static mr_status add_column(mr_sharding *sharding, char *column, mr_error *err) {
    MR_PUSH(sharding->columns, sharding->n_columns, column);
    if (!mr_folder_name_can_hold(mr_str(column)))
        return mr_error_set(err, MR_USAGE,
                            "the column %s cannot name a folder; rename it with select",
                            mr_quote(mr_str(column)).text);
    for (size_t i = 0; i + 1 < sharding->n_columns; i++)
        if (strcmp(sharding->columns[i], column) == 0)
            return mr_error_set(err, MR_USAGE, "%s is named twice", mr_quote(mr_str(column)).text);
    return MR_OK;
}

static mr_status resolve(const mr_job *job, mr_strings names, mr_field_finder *finder,
                         mr_sharding *sharding, mr_error *err) {
    if (names.count > MR_MAX_KEY_FIELDS)
        return mr_error_set(err, MR_USAGE, "a key has at most %d fields", MR_MAX_KEY_FIELDS);
    for (size_t i = 0; i < names.count; i++) {
        if (!*names.items[i])
            return mr_error_set(err, MR_USAGE, "the key has a field with no name");
        MR_PUSH(sharding->fields, sharding->n_fields,
                field_for(job, sharding->shape, names.items[i]));
    }
    MR_TRY(mr_resolve_fields(finder, (const char *const *)sharding->fields, names.count,
                             MR_NO_VALUE, err));
    if (finder->in_json && job->prints_totals)
        return mr_error_set(
            err, MR_USAGE,
            "the result is pairs, which have no field %s; give key, value or a number",
            mr_quote(mr_str(sharding->key)).text);
    for (size_t i = 0; i < names.count; i++)
        MR_TRY(add_column(sharding, column_for(finder, i, names.items[i]), err));
    return MR_OK;
}

mr_status mr_check_json_names(const mr_sharding *sharding, const mr_shape *shape, mr_error *err) {
    if (shape->schema && !shape->schema->is_open) return MR_OK; /* They were resolved in that. */
    for (size_t i = 0; i < sharding->n_fields; i++) {
        mr_json_path path;
        MR_TRY(mr_json_path_parse(sharding->fields[i], &path, err));
        if (path.length == 0 || !path.steps[0].name.data) continue;
        mr_nearest nearest = {path.steps[0].name};
        bool is_found = false;
        for (size_t at = 0; at < shape->n_titles; at++) {
            is_found |= mr_bytes_equal(mr_from_binary(shape->titles[at]), path.steps[0].name);
            mr_nearest_offer(&nearest, mr_from_binary(shape->titles[at]));
        }
        if (is_found) continue;
        mr_error_set(err, MR_USAGE, "--partition-by: the result has no field %s",
                     mr_quote(path.steps[0].name).text);
        return mr_nearest_suggest(&nearest, err);
    }
    return MR_OK;
}

mr_status mr_plan_sharding(const mr_settings *settings, const mr_job *job, const mr_shape *shape,
                           mr_sharding **out, mr_error *err) {
    mr_format_spec format = *mr_shape_format(shape);
    format.quotes_breaks |= job->quotes_keys;
    if (shape && mr_format_holds_json(&format)) format.schema = shape->schema;
    mr_shape cut = MR__SHAPE__INIT;
    cut.format = &format;
    cut.title_row = mr_to_binary(mr_shape_title_row(shape));
    mr_sharding planned = MR__SHARDING__INIT;
    if (settings->partition_by) planned.key = (char *)settings->partition_by;
    planned.part_records = settings->part_records;
    planned.part_size = settings->part_size;
    planned.keeps_parts = !settings->partition_by && !planned.part_records && !planned.part_size;
    planned.shape = &cut;
    mr_sharding *sharding = *out = mr_message_copy(&planned);
    if (!settings->partition_by) return MR_OK;

    mr_field_finder finder = {
        .format = &format, .path = "the result", .header = mr_shape_title_row(shape)};
    const mr_cell_list *header = mr_header_titles(&finder);
    const mr_strings names = mr_split_key(sharding->key, header->titles, header->count);
    const mr_status status = resolve(job, names, &finder, sharding, err);
    mr_strings_free(names.items, names.count);
    mr_field_finder_free(&finder);
    return status == MR_OK ? MR_OK : mr_wrap(err, "--partition-by");
}
