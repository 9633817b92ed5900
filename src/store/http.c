#include "store/http.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum {
    READ_AHEAD = 256 * MR_KIB,
    TRANSFER_BUFFER = 128 * MR_KIB,
    MAX_HEADERS = 256,
    LARGE_BODY = MR_MIB,
    CONNECT_LIMIT_S = 10,
    SILENCE_LIMIT_S = 60,
};

/* clang-format off */
#define CURL_FUNCTIONS(F)                                                                          \
    F(global_init) F(easy_init) F(easy_reset) F(easy_setopt) F(easy_getinfo) F(easy_pause)         \
    F(easy_strerror) F(easy_cleanup) F(multi_init) F(multi_add_handle) F(multi_perform)            \
    F(multi_wait) F(multi_info_read) F(multi_remove_handle) F(multi_cleanup) F(slist_append)       \
    F(slist_free_all) F(url) F(url_set) F(url_get) F(url_cleanup) F(free)
/* clang-format on */

static struct {
#define DECLARE(name) __typeof__(curl_##name) *(name);
    CURL_FUNCTIONS(DECLARE)
    bool loaded;
} curl;

struct mr_http {
    CURLM *multi; /* It holds the connections. */
    CURL *easy;
    struct curl_slist *sent_headers;
    mr_slice unsent;
    mr_error body_error;

    mr_strings headers;
    mr_buffer received;
    size_t delivered; /* Of what was received. */
    bool paused, ended;
    CURLcode result;
    char detail[CURL_ERROR_SIZE];
};

/* The handles of the last exchange. A child of mr_fork has lost their sockets, and must neither use
 * nor close them. */
static struct {
    CURLM *multi;
    CURL *easy;
    pid_t owner;
} spare;

static mr_status load_curl(mr_error *err) {
    if (curl.loaded) return MR_OK;
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    if (!library) library = dlopen("libcurl-gnutls.so.4", RTLD_NOW);
    bool whole = library;
#define FIND(name) whole = whole && (curl.name = dlsym(library, "curl_" #name));
    CURL_FUNCTIONS(FIND)
    if (!whole)
        return mr_error_set(err, MR_FAILED, "cannot load libcurl (%s); install it", dlerror());
    if (curl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return mr_error_set(err, MR_FAILED, "cannot start libcurl");
    curl.loaded = true;
    return MR_OK;
}

/* Empty if the URL has no such part. The caller frees it. */
static char *url_part(CURLU *url, CURLUPart part, unsigned flags) {
    char *found = NULL;
    curl.url_get(url, part, &found, flags);
    char *copy = mr_strdup(found ? found : "");
    curl.free(found);
    return copy;
}

/* People and servers write spaces and UTF-8 in paths, where a request can have neither. */
static char *escape_path(const char *text) {
    const char *slashes = strchr(text, '/');
    const char *host = slashes && slashes[1] == '/' ? slashes + 2 : NULL;
    const char *path = host ? host + strcspn(host, "/?#") : text;
    mr_buffer escaped = {0};
    mr_buffer_printf(&escaped, "%.*s", (int)(path - text), text);
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        mr_buffer_printf(&escaped, *at <= ' ' || *at > '~' ? "%%%02X" : "%c", *at);
    return escaped.data;
}

mr_status mr_url_parse(const char *base, const char *text, mr_url *out, mr_error *err) {
    *out = (mr_url){0};
    MR_TRY(load_curl(err));
    CURLU *url = mr_allocated(curl.url());
    char *escaped = escape_path(text);
    const bool is_valid = (!base || curl.url_set(url, CURLUPART_URL, base, 0) == CURLUE_OK) &&
                          curl.url_set(url, CURLUPART_URL, escaped, 0) == CURLUE_OK;
    *out = (mr_url){.text = url_part(url, CURLUPART_URL, 0),
                    .scheme = url_part(url, CURLUPART_SCHEME, 0),
                    .host = url_part(url, CURLUPART_HOST, 0),
                    .port = url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT)};
    free(escaped);
    curl.url_cleanup(url);
    return is_valid ? MR_OK : mr_error_set(err, MR_FAILED, "not a valid URL");
}

void mr_url_free(mr_url *url) {
    free(url->text);
    free(url->scheme);
    free(url->host);
    free(url->port);
    *url = (mr_url){0};
}

static size_t send_body(char *into, size_t size, size_t count, void *self) {
    mr_http *http = self;
    mr_slice *unsent = &http->unsent;
    size = MR_MIN(size * count, unsent->size);
    if (mr_file_read_at(unsent->file, unsent->offset, into, size, &http->body_error) != MR_OK)
        return CURL_READFUNC_ABORT;
    unsent->offset += size;
    unsent->size -= size;
    return size;
}

static size_t take_header(char *line, size_t size, size_t count, void *self) {
    mr_strings *headers = &((mr_http *)self)->headers;
    size_t length = size * count;
    while (length > 0 && strchr(" \t\r\n", line[length - 1])) length--;
    if (headers->count < MAX_HEADERS)
        MR_PUSH(headers->items, headers->count, mr_strndup(line, length));
    return size * count;
}

static size_t take_body(char *data, size_t size, size_t count, void *self) {
    mr_http *http = self;
    if (http->received.size >= READ_AHEAD) {
        http->paused = true;
        return CURL_WRITEFUNC_PAUSE;
    }
    mr_buffer_append(&http->received, (mr_bytes){data, size * count});
    return size * count;
}

static int hide_from_commands(void *unused, curl_socket_t socket, curlsocktype purpose) {
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    return CURL_SOCKOPT_OK;
}

static void add_header(mr_http *http, const char *line) {
    http->sent_headers = mr_allocated(curl.slist_append(http->sent_headers, line));
}

/* The portable build's libcurl does not know where this system keeps its trusted certificates.
 * NULL leaves the choice to libcurl. */
static const char *find_ca_bundle(void) {
    static const char *const BUNDLES[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian. */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora and Red Hat. */
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem", /* SUSE. */
        "/etc/ssl/cert.pem",
    };
    for (size_t i = 0; i < MR_COUNT(BUNDLES); i++)
        if (access(BUNDLES[i], R_OK) == 0) return BUNDLES[i];
    return NULL;
}

static void describe(mr_http *http, const mr_http_request *request) {
#define SET(option, value) curl.easy_setopt(http->easy, CURLOPT_##option, value)
    for (size_t i = 0; i < request->headers.count; i++) add_header(http, request->headers.items[i]);
    /* Only a large body is worth asking first whether it is welcome. */
    add_header(http, request->body.size < LARGE_BODY ? "Expect:" : "Expect: 100-continue");
    SET(HTTPHEADER, http->sent_headers);
    SET(URL, request->url);
    SET(PATH_AS_IS, 1L);
    SET(CUSTOMREQUEST, request->method);
    if (strcmp(request->method, "HEAD") == 0) SET(NOBODY, 1L);
    if (strcmp(request->method, "PUT") == 0 || strcmp(request->method, "POST") == 0) {
        SET(UPLOAD, 1L);
        SET(INFILESIZE_LARGE, (curl_off_t)request->body.size);
    }
    const char *ca_bundle = *request->ca_bundle ? request->ca_bundle : find_ca_bundle();
    if (ca_bundle) SET(CAINFO, ca_bundle);
    if (request->avoids_proxy) SET(PROXY, "");
    SET(USERAGENT, "millrace/" MR_VERSION);
    SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    SET(BUFFERSIZE, (long)TRANSFER_BUFFER);
    SET(CONNECTTIMEOUT, (long)CONNECT_LIMIT_S);
    SET(LOW_SPEED_LIMIT, 1L);
    SET(LOW_SPEED_TIME, (long)SILENCE_LIMIT_S);
    SET(NOSIGNAL, 1L);
    SET(ERRORBUFFER, http->detail);
    SET(SOCKOPTFUNCTION, hide_from_commands);
    SET(READFUNCTION, send_body);
    SET(READDATA, http);
    SET(HEADERFUNCTION, take_header);
    SET(HEADERDATA, http);
    SET(WRITEFUNCTION, take_body);
    SET(WRITEDATA, http);
}

static mr_status outcome(const mr_http *http, mr_error *err) {
    const char *why = *http->detail ? http->detail : curl.easy_strerror(http->result);
    switch (http->result) {
    case CURLE_OK: return MR_OK;
    case CURLE_ABORTED_BY_CALLBACK: *err = http->body_error; return err->code;
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
    case CURLE_PEER_FAILED_VERIFICATION: return mr_error_set(err, MR_FAILED, "%s", why);
    case CURLE_SSL_CACERT_BADFILE:
        return mr_error_set(err, MR_FAILED,
                            "no trusted certificates (%s); name a file of them in AWS_CA_BUNDLE "
                            "for S3, or SSL_CERT_FILE for URLs",
                            why);
    default: return mr_error_set(err, MR_CLOSED, "%s", why);
    }
}

static void end_with(mr_http *http, CURLcode result) {
    http->ended = true;
    http->result = result;
}

/* Waits for more of the body, or its end. Bytes that came before a failure are delivered first. */
static mr_status refill(mr_http *http, mr_error *err) {
    http->received.size = http->delivered = 0;
    if (http->paused && !http->ended) {
        http->paused = false;
        CURLcode result = curl.easy_pause(http->easy, CURLPAUSE_CONT);
        if (result != CURLE_OK) end_with(http, result);
    }
    for (bool first = true; http->received.size == 0 && !http->ended; first = false) {
        int count;
        if (!first) curl.multi_wait(http->multi, NULL, 0, 1000, &count);
        if (curl.multi_perform(http->multi, &count) != CURLM_OK) end_with(http, CURLE_FAILED_INIT);
        const CURLMsg *done = curl.multi_info_read(http->multi, &count);
        if (done) end_with(http, done->data.result);
    }
    return http->received.size > 0 ? MR_OK : outcome(http, err);
}

mr_status mr_http_start(const mr_http_request *request, mr_http **out, mr_error *err) {
    *out = NULL;
    MR_TRY(load_curl(err));
    mr_http *http = *out = MR_NEW(mr_http);
    bool reuses = spare.owner == getpid();
    http->multi = reuses ? spare.multi : mr_allocated(curl.multi_init());
    http->easy = reuses ? spare.easy : mr_allocated(curl.easy_init());
    spare.owner = 0;
    http->unsent = request->body;
    describe(http, request);
    if (curl.multi_add_handle(http->multi, http->easy) != CURLM_OK) mr_out_of_memory();
    return refill(http, err);
}

int mr_http_status(const mr_http *http) {
    long status = 0;
    curl.easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

const char *mr_http_header(const mr_http *http, const char *name) {
    size_t length = strlen(name);
    for (size_t i = http->headers.count; i-- > 0;) {
        const char *line = http->headers.items[i];
        if (strncasecmp(line, name, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    }
    return "";
}

uint64_t mr_http_retry_after_ms(const mr_http *http) {
    curl_off_t seconds = 0;
    curl.easy_getinfo(http->easy, CURLINFO_RETRY_AFTER, &seconds);
    return seconds > 0 ? MR_MIN((uint64_t)seconds, (uint64_t)UINT32_MAX) * 1000 : 0;
}

mr_status mr_http_read(mr_http *http, char *into, size_t size, size_t *got, mr_error *err) {
    if (http->delivered == http->received.size) MR_TRY(refill(http, err));
    *got = MR_MIN(size, http->received.size - http->delivered);
    if (*got > 0) memcpy(into, http->received.data + http->delivered, *got);
    http->delivered += *got;
    return MR_OK;
}

void mr_http_end(mr_http *http) {
    if (!http) return;
    curl.multi_remove_handle(http->multi, http->easy);
    if (spare.owner == getpid() || !http->ended) {
        curl.easy_cleanup(http->easy);
        curl.multi_cleanup(http->multi);
    } else {
        curl.easy_reset(http->easy);
        spare.multi = http->multi;
        spare.easy = http->easy;
        spare.owner = getpid();
    }
    curl.slist_free_all(http->sent_headers);
    mr_strings_free(http->headers.items, http->headers.count);
    mr_buffer_free(&http->received);
    free(http);
}
