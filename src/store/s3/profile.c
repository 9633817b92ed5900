#include "store/s3/profile.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <strings.h>

typedef struct {
    mr_buffer credentials, config;
    const char *profile;
} sources;

/* Takes off the front of `text` all up to a delimiter, or to the end, and trims it. */
static mr_bytes take_until(mr_bytes *text, char delimiter) {
    const char *found = memchr(text->data, delimiter, text->size);
    mr_bytes taken = found ? mr_bytes_between(text->data, found) : *text;
    *text = mr_bytes_after(*text, taken.size + (found != NULL));
    return mr_trimmed(taken);
}

static bool is_named(mr_bytes text, const char *name) {
    return text.size == strlen(name) && strncasecmp(text.data, name, text.size) == 0;
}

/* Whether a heading is `KIND NAME`; or just NAME, if the kind is empty. */
static bool is_section(mr_bytes heading, const char *kind, const char *name) {
    if (*kind && !is_named(take_until(&heading, ' '), kind)) return false;
    heading = mr_trimmed(heading);
    if (heading.size >= 2 && *heading.data == '"' && heading.data[heading.size - 1] == '"')
        heading = (mr_bytes){heading.data + 1, heading.size - 2};
    return mr_bytes_equal(heading, mr_str(name));
}

/* A key in a section; or, given a `group`, a key that is indented below a line `GROUP =`. With no
 * key, any text if the section exists. */
static mr_bytes look_up(const mr_buffer *file, const char *kind, const char *section,
                        const char *group, const char *key) {
    mr_bytes rest = mr_without_bom(mr_buffer_bytes(file)), found = mr_str(""), parent = mr_str("");
    ptrdiff_t parent_indent = 0;
    for (bool inside = false; rest.size > 0;) {
        const char *start = rest.data;
        mr_bytes line = take_until(&rest, '\n');
        if (line.size == 0 || *line.data == '#' || *line.data == ';') continue;
        if (*line.data == '[') {
            line = mr_bytes_after(line, 1);
            inside = is_section(take_until(&line, ']'), kind, section);
            parent.size = 0;
            if (inside && !key) return mr_str(section);
        } else if (inside) {
            mr_bytes name = take_until(&line, '='), value = mr_trimmed(line);
            if (name.data - start <= parent_indent) parent.size = 0;
            if (is_named(parent, group) && is_named(name, key)) found = value;
            if (parent.size > 0 || value.size > 0) continue;
            parent = name;
            parent_indent = name.data - start;
        }
    }
    return found;
}

static mr_bytes either(mr_bytes first, mr_bytes second) {
    return first.size > 0 ? first : second;
}

static mr_bytes setting(const sources *from, const char *key) {
    mr_bytes found = either(look_up(&from->credentials, "", from->profile, "", key),
                            look_up(&from->config, "profile", from->profile, "", key));
    bool is_default = strcmp(from->profile, "default") == 0;
    return is_default ? either(found, look_up(&from->config, "", "default", "", key)) : found;
}

/* Trimmed, since a variable that came from a file with CRLF ends in CR. */
static mr_bytes variable(const char *name) {
    const char *value = getenv(name);
    return mr_trimmed(mr_str(value ? value : ""));
}

static char *copy(mr_bytes text) {
    return mr_strndup(text.data, text.size);
}

static mr_status read_source(const char *path_variable, const char *usual_path, mr_buffer *out,
                             mr_error *err) {
    char *path = copy(either(variable(path_variable), mr_str(usual_path)));
    if (strncmp(path, "~/", 2) == 0) {
        char *expanded = mr_sprintf("%s%s", variable("HOME").data, path + 1);
        free(path);
        path = expanded;
    }
    mr_status status = mr_exists(path) ? mr_read_file(path, out, err) : MR_OK;
    if (status == MR_OK && memchr(mr_buffer_bytes(out).data, '\0', out->size))
        status = mr_error_set(err, MR_FAILED,
                              "%s holds NUL bytes, as UTF-16 does; save it as UTF-8", path);
    free(path);
    return status;
}

static char *find_endpoint(const sources *from) {
    char *services = copy(setting(from, "services"));
    mr_bytes in_files = either(look_up(&from->config, "services", services, "s3", "endpoint_url"),
                               setting(from, "endpoint_url"));
    free(services);
    return copy(
        either(either(variable("AWS_ENDPOINT_URL_S3"), variable("AWS_ENDPOINT_URL")), in_files));
}

static const char *find_unsupported(const sources *from) {
    static const char *const KEYS[] = {"role_arn", "sso_session", "sso_start_url"};
    for (size_t i = 0; i < MR_COUNT(KEYS); i++)
        if (setting(from, KEYS[i]).size > 0) return KEYS[i];
    return "";
}

/* The keys come all from the variables or all from the files. */
static void fill_in(mr_s3_profile *out, const sources *from) {
    out->endpoint = find_endpoint(from);
    out->region = copy(either(either(variable("AWS_REGION"), variable("AWS_DEFAULT_REGION")),
                              either(setting(from, "region"), mr_str("us-east-1"))));
    out->ca_bundle = copy(either(variable("AWS_CA_BUNDLE"), setting(from, "ca_bundle")));
    out->requester_pays = is_named(
        either(variable("AWS_REQUEST_PAYER"), setting(from, "request_payer")), "requester");
    bool given = out->keys_are_variables = variable("AWS_ACCESS_KEY_ID").size > 0;
    out->key_id = copy(given ? variable("AWS_ACCESS_KEY_ID") : setting(from, "aws_access_key_id"));
    out->secret =
        copy(given ? variable("AWS_SECRET_ACCESS_KEY") : setting(from, "aws_secret_access_key"));
    out->token = copy(given ? variable("AWS_SESSION_TOKEN") : setting(from, "aws_session_token"));
    out->process = copy(setting(from, "credential_process"));
    out->unsupported = mr_strdup(given ? "" : find_unsupported(from));
}

mr_status mr_s3_profile_read(mr_s3_profile *out, mr_error *err) {
    *out = (mr_s3_profile){copy(either(
        either(variable("AWS_PROFILE"), variable("AWS_DEFAULT_PROFILE")), mr_str("default")))};
    sources from = {.profile = out->name};
    mr_status status =
        read_source("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", &from.credentials, err);
    if (status == MR_OK)
        status = read_source("AWS_CONFIG_FILE", "~/.aws/config", &from.config, err);
    if (status == MR_OK && strcmp(out->name, "default") != 0 && setting(&from, NULL).size == 0)
        status = mr_error_set(err, MR_FAILED,
                              "there is no profile %s in the AWS credentials or config file; "
                              "check AWS_PROFILE",
                              out->name);
    fill_in(out, &from);
    mr_buffer_free(&from.credentials);
    mr_buffer_free(&from.config);
    return status;
}

void mr_s3_profile_free(mr_s3_profile *profile) {
    char *strings[] = {profile->name,      profile->endpoint, profile->region,
                       profile->ca_bundle, profile->key_id,   profile->secret,
                       profile->token,     profile->process,  profile->unsupported};
    for (size_t i = 0; i < MR_COUNT(strings); i++) free(strings[i]);
    *profile = (mr_s3_profile){0};
}
