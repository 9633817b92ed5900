#include "store/s3/request.h"

#include "base/sha256.h"
#include "store/s3/object.h"

#include <inttypes.h>
#include <openssl/hmac.h>
#include <stdio.h>
#include <stdlib.h>

#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define UNRESERVED LETTERS_AND_DIGITS "-._~"
#define ADD_HEADER(to, ...)                                                                        \
    MR_PUSH((to)->headers.items, (to)->headers.count, mr_sprintf(__VA_ARGS__))

enum { DATE_LENGTH = 8 };

static mr_sha256 hmac(const void *key, size_t key_size, const char *text) {
    mr_sha256 out;
    mr_allocated(HMAC(EVP_sha256(), key, (int)key_size, (const unsigned char *)text, strlen(text),
                      out.bytes, NULL));
    return out;
}

static void append_encoded(mr_buffer *out, const char *text, const char *kept) {
    for (const char *at = text; *at; at++)
        mr_buffer_printf(out, strchr(kept, *at) ? "%c" : "%%%02X", (unsigned char)*at);
}

void mr_s3_add_parameter(mr_buffer *query, const char *name, const char *value) {
    mr_buffer_printf(query, "%s%s=", query->size > 0 ? "&" : "", name);
    append_encoded(query, value, UNRESERVED);
}

/* Each of AWS's partitions has a domain of its own. */
static const char *domain_of(const char *region) {
    static const struct {
        const char *prefix, *domain;
    } PARTITIONS[] = {
        {"cn-", "amazonaws.com.cn"},    {"eusc-", "amazonaws.eu"},
        {"us-iso-", "c2s.ic.gov"},      {"us-isob-", "sc2s.sgov.gov"},
        {"eu-isoe-", "cloud.adc-e.uk"}, {"us-isof-", "csp.hci.ic.gov"},
    };
    for (size_t i = 0; i < MR_COUNT(PARTITIONS); i++)
        if (mr_bytes_start_with(mr_str(region), mr_str(PARTITIONS[i].prefix)))
            return PARTITIONS[i].domain;
    return "amazonaws.com";
}

/* The URL as far as the bucket. At AWS that is part of the host's name, unless it cannot be one
 * that the certificate covers. */
static mr_status append_bucket(mr_buffer *url, const char *object, const char *endpoint,
                               const char *region, mr_error *err) {
    mr_bytes bucket = mr_s3_bucket(object), zone = mr_s3_zone(object);
    int length = (int)bucket.size;
    const char *domain = domain_of(region);
    if (bucket.size == 0 || strspn(bucket.data, LETTERS_AND_DIGITS "-._") != bucket.size)
        return mr_error_set(err, MR_FAILED, "that is no bucket's name; write s3://BUCKET/KEY");
    if (region[strspn(region, LETTERS_AND_DIGITS "-_")])
        return mr_error_set(err, MR_FAILED, "\"%s\" is no region's name", region);
    if (*endpoint) {
        if ((strncmp(endpoint, "http://", 7) != 0 && strncmp(endpoint, "https://", 8) != 0) ||
            strpbrk(endpoint, "@?# "))
            return mr_error_set(err, MR_FAILED,
                                "the endpoint must be http://HOST[:PORT] or https://HOST[:PORT]; "
                                "check AWS_ENDPOINT_URL");
        mr_buffer_printf(url, "%s%s%.*s", endpoint, mr_has_suffix(endpoint, "/") ? "" : "/", length,
                         bucket.data);
    } else if (zone.size > 0) {
        mr_buffer_printf(url, "https://%.*s.s3express-%.*s.%s.%s", length, bucket.data,
                         (int)zone.size, zone.data, region, domain);
    } else if (strspn(bucket.data, "abcdefghijklmnopqrstuvwxyz0123456789-") == bucket.size) {
        mr_buffer_printf(url, "https://%.*s.s3.%s.%s", length, bucket.data, region, domain);
    } else {
        mr_buffer_printf(url, "https://s3.%s.%s/%.*s", region, domain, length, bucket.data);
    }
    return MR_OK;
}

/* Signs all of the headers so far, which are "name:value" in the order of their names. */
static void add_signature(mr_http_request *out, const char *path, const char *query,
                          const char *body_hash, const char *stamp, const char *region,
                          const char *service, const mr_s3_profile *profile) {
    mr_buffer canonical = {0}, names = {0};
    mr_buffer_printf(&canonical, "%s\n%s\n%s\n", out->method, path, query);
    for (size_t i = 0; i < out->headers.count; i++) {
        const char *header = out->headers.items[i];
        mr_buffer_printf(&canonical, "%s\n", header);
        mr_buffer_printf(&names, "%s%.*s", i ? ";" : "", (int)strcspn(header, ":"), header);
    }
    mr_buffer_printf(&canonical, "\n%s\n%s", names.data, body_hash);

    char *date = mr_strndup(stamp, DATE_LENGTH);
    char *scope = mr_sprintf("%s/%s/%s/aws4_request", date, region, service);
    char *text = mr_sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%s", stamp, scope,
                            mr_sha256_hex(mr_sha256_of(mr_str(canonical.data))).text);
    char *secret = mr_sprintf("AWS4%s", profile->secret);
    mr_sha256 key = hmac(secret, strlen(secret), date);
    const char *const chain[] = {region, service, "aws4_request", text};
    for (size_t i = 0; i < MR_COUNT(chain); i++) key = hmac(key.bytes, sizeof key.bytes, chain[i]);
    ADD_HEADER(out,
               "Authorization: AWS4-HMAC-SHA256 Credential=%s/%s,SignedHeaders=%s,Signature=%s",
               profile->key_id, scope, names.data, mr_sha256_hex(key).text);
    free(secret);
    free(text);
    free(scope);
    free(date);
    mr_buffer_free(&names);
    mr_buffer_free(&canonical);
}

static void add_source(mr_http_request *out, const mr_s3_request *request) {
    mr_buffer source = {0};
    append_encoded(&source, request->source + strlen(MR_S3_SCHEME), UNRESERVED "/");
    ADD_HEADER(out, "x-amz-copy-source:%s", source.data);
    if (request->end > 0)
        ADD_HEADER(out, "x-amz-copy-source-range:bytes=%" PRIu64 "-%" PRIu64, request->start,
                   request->end - 1);
    mr_buffer_free(&source);
}

mr_status mr_s3_request_sign(const mr_s3_request *request, const mr_s3_profile *profile,
                             const char *region, time_t now, mr_http_request *out, mr_error *err) {
    *out = (mr_http_request){request->method, .body = request->body, profile->ca_bundle};
    mr_sha256 body_hash;
    mr_buffer url = {0};
    MR_TRY(mr_sha256_of_slice(request->body, &body_hash, err));
    MR_TRY(append_bucket(&url, request->url, profile->endpoint, region, err));
    const char *key = mr_s3_key(request->url), *query = request->query ? request->query : "";
    if (*key || !strchr(url.data + strlen("https://"), '/')) mr_buffer_printf(&url, "/");
    append_encoded(&url, key, UNRESERVED "/");
    const char *host = strstr(url.data, "//") + 2, *path = strchr(host, '/');

    char stamp[sizeof "20130524T000000Z"];
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &(struct tm){0}));
    ADD_HEADER(out, "host:%.*s", (int)(path - host), host);
    if (request->end > 0 && !request->source)
        ADD_HEADER(out, "range:bytes=%" PRIu64 "-%" PRIu64, request->start, request->end - 1);
    ADD_HEADER(out, "x-amz-content-sha256:%s", mr_sha256_hex(body_hash).text);
    if (request->source) add_source(out, request);
    ADD_HEADER(out, "x-amz-date:%s", stamp);
    if (request->mark)
        ADD_HEADER(out, MR_S3_MARK_HEADER ":%" PRIx64 "%s", request->mark,
                   request->is_nested ? MR_S3_NESTED_SUFFIX : "");
    if (profile->requester_pays) ADD_HEADER(out, "x-amz-request-payer:requester");
    if (*profile->key_id && *profile->token)
        ADD_HEADER(out, "x-amz-security-token:%s", profile->token);
    const char *service = mr_s3_zone(request->url).size > 0 ? "s3express" : "s3";
    if (*profile->key_id)
        add_signature(out, path, query, mr_sha256_hex(body_hash).text, stamp, region, service,
                      profile);
    /* Unsigned, since GCS adds to it before it checks the signature. */
    if (request->takes_gzip) ADD_HEADER(out, "Accept-Encoding: gzip");
    if (request->etag) ADD_HEADER(out, "If-Match: \"%s\"", request->etag);
    if (*query) mr_buffer_printf(&url, "?%s", query);
    out->url = url.data;
    return MR_OK;
}

void mr_s3_request_free(mr_http_request *signed_request) {
    free((char *)signed_request->url);
    mr_strings_free(signed_request->headers.items, signed_request->headers.count);
}
