#include "store/s3/credentials.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/process.h"

#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { RENEW_EARLY_S = 300, ASK_AGAIN_S = 10, NOT_FOUND = 127 };

static mr_s3_profile current;
static time_t expires_at;
static time_t renew_at; /* 0 at first, and whenever the credentials are in doubt. */

/* Not an mr_child, which would take this process's other children for its own orphans. */
static mr_status run_process(const char *command, mr_buffer *out, mr_error *err) {
    mr_file printed;
    pid_t pid;
    MR_TRY(mr_file_open_in_memory(&printed, err));
    mr_status status = mr_fork(printed.fd, SIGKILL, &pid, err);
    if (pid == 0) {
        dup2(printed.fd, STDOUT_FILENO);
        unsetenv("LD_PRELOAD"); /* What it reads is no part of the job's code. */
        execl("/bin/sh", "sh", "-c", command, NULL);
        _exit(NOT_FOUND);
    }
    int fate = status == MR_OK ? mr_wait(pid) : 0;
    if (fate != 0) status = mr_error_set(err, MR_FAILED, "it %s", mr_describe_exit(fate).text);
    lseek(printed.fd, 0, SEEK_SET);
    if (status == MR_OK) status = mr_file_read_rest(&printed, out, err);
    mr_file_close(&printed);
    return status;
}

static const char *text_in(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void replace(char **field, const char *text) {
    free(*field);
    *field = mr_strdup(text);
}

/* A time that cannot be read is ignored: the server will say when the keys have expired. */
static void read_expiry(const char *expiration, time_t *when) {
    struct tm utc = {0}, zone = {0};
    const char *rest = strptime(expiration, "%Y-%m-%dT%H:%M:%S", &utc);
    if (!rest) return;
    strptime(rest + strspn(rest, ".0123456789"), "%z", &zone);
    *when = timegm(&utc) - zone.tm_gmtoff;
}

/* What is wrong with the output is never quoted, since it may hold the secret. */
static mr_status ask_process(mr_s3_profile *profile, time_t *when, mr_error *err) {
    mr_buffer printed = {0};
    mr_status status = run_process(profile->process, &printed, err);
    json_t *answer = json_loadb(mr_buffer_bytes(&printed).data, printed.size, 0, NULL);
    replace(&profile->key_id, text_in(answer, "AccessKeyId"));
    replace(&profile->secret, text_in(answer, "SecretAccessKey"));
    replace(&profile->token, text_in(answer, "SessionToken"));
    read_expiry(text_in(answer, "Expiration"), when);
    if (status == MR_OK && (json_integer_value(json_object_get(answer, "Version")) != 1 ||
                            !*profile->key_id || !*profile->secret))
        status = mr_error_set(err, MR_FAILED,
                              "it must print JSON with Version 1, AccessKeyId and SecretAccessKey");
    json_decref(answer);
    mr_buffer_free(&printed);
    return status == MR_OK
               ? MR_OK
               : mr_wrap(err, "the credential_process of the profile %s", profile->name);
}

static mr_status find_keys(mr_s3_profile *profile, time_t *when, mr_error *err) {
    if (*profile->unsupported)
        return mr_error_set(err, MR_FAILED,
                            "the profile %s signs in with %s, which millrace does not do; use a "
                            "profile with\n  credential_process = aws configure export-credentials "
                            "--profile %s --format process",
                            profile->name, profile->unsupported, profile->name);
    if (!*profile->key_id && *profile->process) MR_TRY(ask_process(profile, when, err));
    if (*profile->key_id && !*profile->secret)
        return mr_error_set(err, MR_FAILED, "there is an access key, but no %s",
                            profile->keys_are_variables ? "AWS_SECRET_ACCESS_KEY"
                                                        : "aws_secret_access_key in the profile");
    if (strpbrk(profile->key_id, "\r\n") || strpbrk(profile->token, "\r\n"))
        return mr_error_set(err, MR_FAILED, "the access key or the session token has a line break");
    return MR_OK;
}

/* What gave credentials once is likely to do so again, and the old ones serve until they expire. */
static mr_status outlast_failure(mr_error *err) {
    if (!current.name) return err->code;
    time_t now = time(NULL);
    if (now >= expires_at) return err->code = MR_CLOSED;
    renew_at = now + MR_MIN(ASK_AGAIN_S, (expires_at - now) / 2);
    return err->code = MR_OK;
}

mr_status mr_s3_credentials(const mr_s3_profile **out, mr_error *err) {
    *out = &current;
    if (time(NULL) < renew_at) return MR_OK;
    mr_s3_profile fresh;
    time_t expiry = INT64_MAX;
    if (mr_s3_profile_read(&fresh, err) != MR_OK || find_keys(&fresh, &expiry, err) != MR_OK) {
        mr_s3_profile_free(&fresh);
        return outlast_failure(err);
    }
    mr_s3_profile_free(&current);
    current = fresh;
    expires_at = expiry;
    renew_at = expiry - MR_MIN(RENEW_EARLY_S, (expiry - time(NULL)) / 2);
    return MR_OK;
}

void mr_s3_doubt_credentials(void) {
    renew_at = 0;
}
