#include "store/s3/inputs.h"

#include "base/folder.h"
#include "store/hidden_names.h"
#include "store/input_errors.h"
#include "store/pattern.h"

#include <stdlib.h>

typedef struct {
    const mr_input_search *search;
    mr_s3_objects *found;
    char *output;      /* NULL unless it is on S3. */
    bool matched;      /* Something exists, though it may be an empty folder. */
    bool is_forbidden; /* The last folder may not be listed. */
    char *left_out;    /* What was last reported as such, or NULL. */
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

/* Swift's tools leave an empty object with the folder's very name. */
static bool stands_for_folder(const mr_s3_object *object, const mr_s3_object *other) {
    size_t length = strlen(object->url);
    return object->etag && object->size == 0 && strncmp(other->url, object->url, length) == 0 &&
           other->url[length] == '/';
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
    int order = mr_bytes_compare((mr_bytes){a->url, strlen(a->url) - !a->etag},
                                 (mr_bytes){b->url, strlen(b->url) - !b->etag});
    return order != 0 ? order : strcmp(a->url, b->url);
}

static void sort(mr_s3_objects *objects, int (*compare)(const void *, const void *)) {
    if (objects->count > 0) qsort(objects->items, objects->count, sizeof *objects->items, compare);
}

/* Reports a hidden folder once, however many objects it holds. */
static void leave_out(finder *self, mr_bytes url) {
    if (self->left_out && mr_bytes_equal(url, mr_str(self->left_out))) return;
    free(self->left_out);
    self->left_out = mr_strndup(url.data, url.size);
    if (self->search->left_out) self->search->left_out(self->search->context, self->left_out);
}

/* Whether none of a URL's names is hidden, from `name` on. */
static bool is_visible(finder *self, const char *url, const char *name) {
    for (const char *end = name; *end; name = end + 1) {
        end = strchrnul(name, '/');
        mr_name_kind kind = mr_name_kind_of(mr_bytes_between(name, end), *end == '/');
        if (kind == MR_NAME_HIDDEN) leave_out(self, mr_bytes_between(url, end));
        if (kind != MR_NAME_VISIBLE) return false;
    }
    return true;
}

/* What follows the shortest start of a path that the pattern covers, or NULL if it covers none. As
 * on a disk, it reaches a marker only by naming it. */
static const char *after_match(const char *pattern, const char *path) {
    for (const char *name = path, *end = path; *end; name = end + 1) {
        end = strchrnul(name, '/');
        char *start = mr_strndup(path, (size_t)(end - path));
        const char *last = start + (name - path);
        bool is_barred =
            mr_name_kind_of(mr_str(last), *end == '/') == MR_NAME_MARKER && !strstr(pattern, last);
        bool is_covered = mr_pattern_covers(pattern, start);
        free(start);
        if (is_barred) break;
        if (is_covered) return *end ? end + 1 : end;
    }
    return NULL;
}

/* `folder` ends in a slash. Unless `pattern` is NULL, only what it covers there is wanted. */
static mr_status add_folder(finder *self, const char *folder, const char *pattern, mr_error *err) {
    mr_s3_objects all;
    mr_status status = mr_s3_list(folder, MR_S3_ALL_LEVELS, &all, err);
    sort(&all, compare_as_walked);
    size_t length = strlen(folder) - 1;
    bool holds_output = self->output && strlen(self->output) >= length;
    for (size_t i = 0; i < all.count; i++) {
        mr_s3_object *object = &all.items[i];
        if (!object->etag || is_folder_marker(object) ||
            (i + 1 < all.count && stands_for_folder(object, object + 1)) ||
            (holds_output && mr_path_is_under(object->url, self->output)))
            continue;
        const char *below = object->url + length + 1;
        if (pattern) below = after_match(pattern, below);
        if (!below || !is_visible(self, object->url, below)) continue;
        move_to(self->found, object);
        self->matched = true;
    }
    if (!pattern && (all.count > 0 || (status == MR_OK && !*mr_s3_key(folder))))
        self->matched = true;
    self->is_forbidden = all.is_forbidden;
    mr_s3_objects_free(&all);
    return status == MR_OK ? MR_OK
                           : mr_wrap(err, "cannot read the input \"%.*s\"", (int)length, folder);
}

/* Matches one name of the pattern in `folder`, and the rest in the folders that it matches. So only
 * what could match is ever listed. If the pattern `is_start` of a longer one, the folders that it
 * gives need not exist. */
static mr_status match_in(const char *folder, const char *pattern, bool is_start,
                          mr_s3_objects *matches, mr_error *err) {
    size_t length = strcspn(pattern, "/");
    const char *rest = pattern + length + strspn(pattern + length, "/");
    char *wanted = mr_strndup(pattern, length);
    char *prefix = mr_sprintf("%s%.*s", folder, (int)strcspn(wanted, "*?[\\"), wanted);
    mr_s3_objects level = {0};
    mr_status status = MR_OK;
    if (pattern[length] && (*rest || is_start) &&
        !strpbrk(wanted, "*?[\\")) /* The right to list may start further down. */
        move_to(&level, &(mr_s3_object){mr_sprintf("%s/", prefix)});
    else
        status = mr_s3_list(prefix, MR_S3_ONE_LEVEL, &level, err);
    for (size_t i = 0; i < level.count && status == MR_OK; i++) {
        mr_s3_object *entry = &level.items[i];
        if (is_folder_marker(entry) || (pattern[length] && entry->etag) ||
            !mr_pattern_matches(wanted, entry->url + strlen(folder)))
            continue;
        if (*rest)
            status = match_in(entry->url, rest, is_start, matches, err);
        else
            move_to(matches, entry);
    }
    mr_s3_objects_free(&level);
    free(prefix);
    free(wanted);
    return status;
}

/* A pattern for any depth filters a listing of all that lies under the names before it. */
static mr_status add_matches(finder *self, const char *pattern, mr_error *err) {
    const char *key = mr_s3_key(pattern), *deep = mr_pattern_any_depth(key);
    char *bucket = mr_strndup(pattern, (size_t)(key - pattern));
    char *shallow = mr_strndup(key, deep ? (size_t)(deep - key) : strlen(key));
    mr_s3_objects matches = {0};
    mr_status status = deep == key ? add_folder(self, bucket, deep, err)
                                   : match_in(bucket, shallow, deep != NULL, &matches, err);
    sort(&matches, mr_has_suffix(shallow, "/") ? compare_urls : compare_less_slashes);
    if (!deep && matches.count > 0) self->matched = true;
    for (size_t i = 0; i < matches.count && status == MR_OK; i++) {
        mr_s3_object *match = &matches.items[i];
        if (!match->etag)
            status = add_folder(self, match->url, deep, err);
        else if (i + 1 == matches.count || !stands_for_folder(match, match + 1))
            move_to(self->found, match);
    }
    mr_s3_objects_free(&matches);
    free(shallow);
    free(bucket);
    return status;
}

static mr_status add_alternatives(finder *self, const char *pattern, mr_error *err) {
    mr_strings patterns = {0};
    mr_pattern_alternatives(pattern, &patterns);
    mr_status status = MR_OK;
    for (size_t i = 0; i < patterns.count && status == MR_OK; i++)
        status = add_matches(self, patterns.items[i], err);
    mr_strings_free(patterns.items, patterns.count);
    if (status != MR_OK || self->matched) return status;
    return mr_error_set(err, MR_FAILED, "no object matches the input %s", pattern);
}

static mr_status add_named_folder(finder *self, const char *url, mr_error *err) {
    char *name = mr_s3_folder(url), *folder = mr_sprintf("%s/", name);
    mr_status status = self->output && strcmp(name, self->output) == 0
                           ? mr_input_is_output(url, err)
                           : add_folder(self, folder, NULL, err);
    free(folder);
    free(name);
    return status;
}

/* An empty object may stand for a folder, and is the input only if no such folder can be seen. */
static mr_status add_object(finder *self, mr_s3_object *object, mr_error *err) {
    mr_status status = object->size == 0 ? add_named_folder(self, object->url, err) : MR_OK;
    if (self->is_forbidden) status = err->code = MR_OK;
    if (!self->matched) move_to(self->found, object);
    mr_s3_object_free(object);
    return status;
}

/* The right to read may start within the folder, so a refusal to say whether there is an object of
 * that name counts only if there is no such folder. */
static mr_status add_argument(finder *self, const char *url, mr_error *err) {
    mr_s3_object object = {0};
    mr_error refusal;
    if (*mr_s3_key(url) && !mr_has_suffix(url, "/") &&
        mr_s3_examine(url, &object, &refusal) != MR_OK) {
        *err = refusal;
        if (!object.is_secret) return err->code;
    }
    if (object.url) return add_object(self, &object, err);
    mr_status status = add_named_folder(self, url, err);
    if (self->matched || (status != MR_OK && !self->is_forbidden)) return status;
    if (!self->search->is_literal && strpbrk(mr_s3_key(url), "*?[{"))
        return add_alternatives(self, url, err);
    if (object.is_secret) {
        *err = refusal;
        return err->code;
    }
    MR_TRY(status);
    return mr_error_set(err, MR_FAILED,
                        "cannot read the input \"%s\": there is no such object, and none in such a "
                        "folder",
                        url);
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
    const char *output = search->output_folder;
    mr_s3_objects found = {0};
    finder self = {.search = search, .found = &found};
    if (output && mr_is_s3(output)) self.output = mr_s3_folder(output);
    mr_status status = add_argument(&self, search->argument, err);
    if (status == MR_OK) status = report(search, &found, err);
    mr_s3_objects_free(&found);
    free(self.left_out);
    free(self.output);
    return status;
}
