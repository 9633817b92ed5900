#include "store/s3/call.h"

#include "base/stopwatch.h"
#include "base/units.h"
#include "store/s3/credentials.h"
#include "store/s3/object.h"

#include <stdlib.h>

enum {
    REPLY_BLOCK = 64 * MR_KIB,
    MAX_REPLY_SIZE = 8 * MR_MIB,
};

typedef struct {
    char *bucket, *region;
} redirect;

static redirect *redirects;
static size_t redirect_count;

static const char *region_of(const char *url, const mr_s3_profile *profile) {
    for (size_t i = redirect_count; i-- > 0;)
        if (mr_bytes_equal(mr_str(redirects[i].bucket), mr_s3_bucket(url)))
            return redirects[i].region;
    return profile->region;
}

static bool follow_redirect(mr_s3_call *call, const mr_s3_profile *profile) {
    const char *region = mr_http_header(call->http, "x-amz-bucket-region");
    if (!*region && call->reply.region) region = call->reply.region;
    if (!*region || call->failures.redirected ||
        strcmp(region, region_of(call->request.url, profile)) == 0)
        return false;
    mr_bytes bucket = mr_s3_bucket(call->request.url);
    MR_PUSH(redirects, redirect_count,
            (redirect){mr_strndup(bucket.data, bucket.size), mr_strdup(region)});
    return call->failures.redirected = true;
}

static bool has_code(const mr_s3_call *call, const char *code) {
    return call->reply.code && strcmp(call->reply.code, code) == 0;
}

static bool is_refusal(const mr_s3_call *call) {
    return call->status == MR_HTTP_BAD_REQUEST || call->status == MR_HTTP_FORBIDDEN;
}

/* The answer to a HEAD has no code to tell expired keys by, so any refusal earns one new look. Keys
 * that are known to have expired are looked for until whatever renews them has done so. */
static bool renew_credentials(mr_s3_call *call, const mr_s3_profile *profile) {
    bool expired = has_code(call, "ExpiredToken") || has_code(call, "TokenRefreshRequired");
    if (profile->keys_are_variables || !(expired || (is_refusal(call) && !call->failures.renewed)))
        return false;
    mr_s3_doubt_credentials();
    return call->failures.renewed = true;
}

/* The code counts whatever the status: throttling may come as a 400, and completing an upload can
 * fail after its 200 has been sent. */
static bool is_passing(const mr_s3_call *call) {
    static const char *const CODES[] = {
        "BandwidthLimitExceeded",
        "IncompleteBody",
        "InternalError",
        "LimitExceededException",
        "OperationAborted",
        "PriorRequestNotComplete",
        "RequestLimitExceeded",
        "RequestThrottled",
        "RequestThrottledException",
        "RequestTimeout",
        "RequestTimeoutException",
        "ServiceUnavailable",
        "SlowDown",
        "ThrottledException",
        "Throttling",
        "ThrottlingException",
        "TooManyRequestsException",
        "KMS.ThrottlingException",
    };
    for (size_t i = 0; i < MR_COUNT(CODES); i++)
        if (has_code(call, CODES[i])) return true;
    return mr_http_status_may_pass(call->status);
}

/* Only the code and the message are shown: the rest of an error may repeat the session token. */
static mr_status explain_refusal(mr_s3_call *call, const mr_s3_profile *profile, mr_error *err) {
    const mr_s3_reply *reply = &call->reply;
    bool passes =
        is_passing(call) || follow_redirect(call, profile) || renew_credentials(call, profile);
    mr_error_set(err, passes ? MR_CLOSED : MR_FAILED, "HTTP %d", call->status);
    if (reply->code) mr_error_append(err, " %.64s", reply->code);
    if (reply->message) mr_error_append(err, ": %.300s", reply->message);
    if (call->status != MR_HTTP_FORBIDDEN) return err->code;
    if (has_code(call, "AccessDenied") && *profile->key_id && !profile->requester_pays)
        mr_error_append(err,
                        "\n  if the bucket is Requester Pays, set AWS_REQUEST_PAYER=requester");
    if (profile->keys_are_variables)
        return mr_error_append(err, "\n  the credentials came from AWS_ACCESS_KEY_ID");
    if (*profile->key_id)
        return mr_error_append(err, "\n  the credentials came from the profile %s", profile->name);
    return mr_error_append(err, "\n  no credentials were found, so the request was unsigned; set "
                                "AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                                "\n  for the role of an instance or a pod, use a profile with"
                                "\n  credential_process = env -u AWS_PROFILE aws configure "
                                "export-credentials --format process");
}

static mr_status read_reply(mr_s3_call *call, mr_error *err) {
    mr_buffer xml = {0};
    mr_status status = MR_OK;
    for (size_t got = 1; got > 0 && status == MR_OK && xml.size < MAX_REPLY_SIZE;) {
        status =
            MR_TIMED(MR_ON_NETWORK, mr_http_read(call->http, mr_buffer_reserve(&xml, REPLY_BLOCK),
                                                 REPLY_BLOCK, &got, err));
        if (status == MR_OK) xml.size += got;
    }
    if (status == MR_OK) status = mr_s3_reply_parse(mr_buffer_bytes(&xml), &call->reply, err);
    mr_buffer_free(&xml);
    return status;
}

/* A failure that may pass is MR_CLOSED. */
static mr_status try_once(mr_s3_call *call, bool leaves_body, mr_error *err) {
    const mr_s3_profile *profile;
    mr_http_request request;
    mr_s3_call_end(call);
    call->status = 0;
    MR_TRY(mr_s3_credentials(&profile, err));
    mr_status status = mr_s3_request_sign(
        &call->request, profile, region_of(call->request.url, profile), time(NULL), &request, err);
    if (status == MR_OK)
        status = MR_TIMED(MR_ON_NETWORK, mr_http_start(&request, &call->http, err));
    mr_s3_request_free(&request);
    MR_TRY(status);

    call->status = mr_http_status(call->http);
    if (!is_refusal(call)) mr_retries_note_contact();
    bool succeeded = call->status / 100 == 2;
    if (succeeded && leaves_body) return MR_OK;
    status = read_reply(call, err); /* A proxy's refusal need not be XML. */
    if (succeeded && call->reply.is_cut_short) return err->code = MR_CLOSED;
    if (status == MR_CLOSED || (status != MR_OK && succeeded)) return status;
    if (!succeeded || call->reply.code) return explain_refusal(call, profile, err);
    if (!call->reply_kind || (call->reply.kind && strcmp(call->reply.kind, call->reply_kind) == 0))
        return MR_OK;
    return mr_error_set(err, call->reply.kind ? MR_FAILED : MR_CLOSED, "the reply is no %s",
                        call->reply_kind);
}

mr_status mr_s3_call_recover(mr_s3_call *call, mr_error *err) {
    return mr_retries_wait(&call->failures.retries, call->request.url, 0, err);
}

mr_status mr_s3_call_perform(mr_s3_call *call, mr_error *err) {
    while (try_once(call, false, err) != MR_OK) MR_TRY(mr_s3_call_recover(call, err));
    return MR_OK;
}

mr_status mr_s3_call_open(mr_s3_call *call, mr_error *err) {
    while (try_once(call, true, err) != MR_OK) MR_TRY(mr_s3_call_recover(call, err));
    return MR_OK;
}

void mr_s3_call_end(mr_s3_call *call) {
    mr_http_end(call->http);
    call->http = NULL;
    mr_s3_reply_free(&call->reply);
}

mr_status mr_s3_call_if_found(mr_s3_request request, bool *found, mr_error *err) {
    mr_s3_call call = {request};
    mr_status status = mr_s3_call_perform(&call, err);
    mr_s3_call_end(&call);
    if (found) *found = status == MR_OK;
    return call.status == MR_HTTP_NOT_FOUND ? err->code = MR_OK : status;
}
