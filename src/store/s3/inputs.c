#include "store/s3/inputs.h"

#include "base/folder.h"
#include "store/input_errors.h"
#include "store/pattern.h"

#include <stdlib.h>

typedef struct {
    mr_s3_objects *found;
    char *output; /* NULL unless it is on S3. */
    bool matched; /* Something exists, though it may be an empty folder. */
} finder;

static void move_to(mr_s3_objects *objects, mr_s3_object *object) {
    MR_PUSH(objects->items, objects->count, *object);
    *object = (mr_s3_object){0};
}

/* Consoles and Hadoop leave empty objects to stand for folders. */
static bool is_folder_marker(const mr_s3_object *object) {
    return object->etag && object->size == 0 &&
           (mr_has_suffix(object->url, "/") || mr_has_suffix(object->url, "_$folder$"));
}

static int rank(char byte) {
    return byte == '\0' ? -2 : byte == '/' ? -1 : (unsigned char)byte;
}

/* Name by name, as a walk through folders meets them: a/z comes before a.txt. */
static int compare_as_walked(const void *left, const void *right) {
    const char *a = ((const mr_s3_object *)left)->url, *b = ((const mr_s3_object *)right)->url;
    while (*a && *a == *b) a++, b++;
    return rank(*a) - rank(*b);
}

/* As glob(3) sorts its matches, which end in a slash only if the pattern does. */
static int compare_urls(const void *left, const void *right) {
    return strcmp(((const mr_s3_object *)left)->url, ((const mr_s3_object *)right)->url);
}

static int compare_less_slashes(const void *left, const void *right) {
    const mr_s3_object *a = left, *b = right;
    return mr_bytes_compare((mr_bytes){a->url, strlen(a->url) - !a->etag},
                            (mr_bytes){b->url, strlen(b->url) - !b->etag});
}

static void sort(mr_s3_objects *objects, int (*compare)(const void *, const void *)) {
    if (objects->count > 0) qsort(objects->items, objects->count, sizeof *objects->items, compare);
}

/* `folder` ends in a slash. */
static mr_status add_folder(finder *self, const char *folder, mr_error *err) {
    mr_s3_objects all;
    mr_status status = mr_s3_list(folder, MR_S3_ALL_LEVELS, &all, err);
    sort(&all, compare_as_walked);
    size_t length = strlen(folder) - 1;
    bool holds_output = self->output && strlen(self->output) >= length;
    for (size_t i = 0; i < all.count; i++) {
        mr_s3_object *object = &all.items[i];
        const char *below = object->url + length;
        if (object->etag && !is_folder_marker(object) && !strstr(below, "/.") &&
            !strstr(below, "/_") && !(holds_output && mr_path_is_under(object->url, self->output)))
            move_to(self->found, object);
    }
    self->matched = self->matched || all.count > 0 || (status == MR_OK && !*mr_s3_key(folder));
    mr_s3_objects_free(&all);
    return status == MR_OK ? MR_OK
                           : mr_wrap(err, "cannot read the input \"%.*s\"", (int)length, folder);
}

/* Matches one name of the pattern in `folder`, and the rest in the folders that it matches. So only
 * what could match is ever listed. */
static mr_status match_in(const char *folder, const char *pattern, mr_s3_objects *matches,
                          mr_error *err) {
    size_t length = strcspn(pattern, "/");
    const char *rest = pattern + length + strspn(pattern + length, "/");
    char *wanted = mr_strndup(pattern, length);
    char *prefix = mr_sprintf("%s%.*s", folder, (int)strcspn(wanted, "*?[\\"), wanted);
    mr_s3_objects level = {0};
    mr_status status = MR_OK;
    if (*rest && !strpbrk(wanted, "*?[\\")) /* The right to list may start further down. */
        move_to(&level, &(mr_s3_object){mr_sprintf("%s/", prefix)});
    else
        status = mr_s3_list(prefix, MR_S3_ONE_LEVEL, &level, err);
    for (size_t i = 0; i < level.count && status == MR_OK; i++) {
        mr_s3_object *entry = &level.items[i];
        if (is_folder_marker(entry) || (pattern[length] && entry->etag) ||
            !mr_pattern_matches(wanted, entry->url + strlen(folder)))
            continue;
        if (*rest)
            status = match_in(entry->url, rest, matches, err);
        else
            move_to(matches, entry);
    }
    mr_s3_objects_free(&level);
    free(prefix);
    free(wanted);
    return status;
}

static mr_status add_matches(finder *self, const char *pattern, mr_error *err) {
    const char *key = mr_s3_key(pattern);
    char *bucket = mr_strndup(pattern, (size_t)(key - pattern));
    mr_s3_objects matches = {0};
    mr_status status = match_in(bucket, key, &matches, err);
    sort(&matches, mr_has_suffix(pattern, "/") ? compare_urls : compare_less_slashes);
    self->matched = self->matched || matches.count > 0;
    for (size_t i = 0; i < matches.count && status == MR_OK; i++) {
        if (matches.items[i].etag)
            move_to(self->found, &matches.items[i]);
        else
            status = add_folder(self, matches.items[i].url, err);
    }
    mr_s3_objects_free(&matches);
    free(bucket);
    return status;
}

static mr_status add_alternatives(finder *self, const char *pattern, mr_error *err) {
    const char *open = mr_pattern_find(mr_s3_key(pattern), "{");
    const char *close = *open ? mr_pattern_find(open + 1, "}") : open;
    if (!*close) return add_matches(self, pattern, err);
    mr_status status = MR_OK;
    for (const char *start = open + 1, *end; start <= close && status == MR_OK; start = end + 1) {
        end = mr_pattern_find(start, ",}");
        char *chosen = mr_sprintf("%.*s%.*s%s", (int)(open - pattern), pattern, (int)(end - start),
                                  start, close + 1);
        status = add_alternatives(self, chosen, err);
        free(chosen);
    }
    return status;
}

static mr_status add_as_named(finder *self, const char *url, const char *name, mr_error *err) {
    mr_s3_object object = {0};
    if (*mr_s3_key(url) && !mr_has_suffix(url, "/")) MR_TRY(mr_s3_examine(url, &object, err));
    if (object.url) {
        move_to(self->found, &object);
        self->matched = true;
        return MR_OK;
    }
    if (self->output && strcmp(name, self->output) == 0) return mr_input_is_output(url, err);
    char *folder = mr_sprintf("%s/", name);
    mr_status status = add_folder(self, folder, err);
    free(folder);
    return status;
}

/* Frees each object as it goes, so that a long listing is not in memory twice. */
static mr_status report(const mr_input_search *search, mr_s3_objects *objects, mr_error *err) {
    const mr_head unknown = {0};
    for (size_t i = 0; i < objects->count; i++) {
        mr_s3_object *object = &objects->items[i];
        mr_snapshot snapshot = {.size = object->size, .etag = object->etag};
        MR_TRY(search->found(search->context, object->url, &snapshot, &unknown, err));
        mr_s3_object_free(object);
    }
    return MR_OK;
}

mr_status mr_s3_find_inputs(const mr_input_search *search, mr_error *err) {
    const char *argument = search->argument, *output = search->output_folder;
    mr_s3_objects found = {0};
    finder self = {.found = &found};
    if (output && mr_is_s3(output)) self.output = mr_s3_folder(output);
    char *name = mr_s3_folder(argument);
    bool is_glob = !search->is_literal && strpbrk(mr_s3_key(argument), "*?[{");
    mr_status status = add_as_named(&self, argument, name, err);
    if (status == MR_OK && is_glob && !self.matched)
        status = add_alternatives(&self, argument, err);
    if (status == MR_OK && !self.matched)
        status = mr_error_set(err, MR_FAILED,
                              is_glob ? "no object matches the input %s"
                                      : "cannot read the input \"%s\": there is no such object, "
                                        "and none in such a folder",
                              argument);
    if (status == MR_OK) status = report(search, &found, err);
    mr_s3_objects_free(&found);
    free(name);
    free(self.output);
    return status;
}
