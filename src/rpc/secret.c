#include "rpc/secret.h"

#include "base/bytes.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MIN_SECRET_SIZE = 16,
    MAX_SECRET_SIZE = 64 * MR_KIB,
    KEY_SIZE = 32,
    /* Whoever sees a handshake can test guesses at the secret. These make each guess dear. */
    KEY_ROUNDS = 20000,
};

/* Both are part of the protocol. The identity is sent in the clear. */
static const unsigned char IDENTITY[] = "millrace", SALT[] = "millrace TLS key 1";

struct mr_secret {
    SSL_CTX *context;
    unsigned char key[KEY_SIZE];
};

void mr_secret_invent(mr_buffer *out) {
    for (size_t i = 0; i < KEY_SIZE / sizeof(uint64_t); i++)
        mr_buffer_printf(out, "%016" PRIx64, mr_random());
    mr_buffer_printf(out, "\n");
}

mr_status mr_secret_create_file(const char *path, mr_error *err) {
    mr_file file;
    mode_t earlier_mask = umask(S_IRWXG | S_IRWXO);
    mr_status status = mr_file_open(&file, path, O_WRONLY | O_CREAT | O_EXCL, err);
    umask(earlier_mask);
    if (status != MR_OK)
        return errno == EEXIST ? mr_error_append(err, "; remove it first if no job uses it")
                               : status;
    mr_buffer text = {0};
    mr_secret_invent(&text);
    fchmod(file.fd, S_IRUSR | S_IWUSR); /* A folder's default ACL overrides the mask. */
    status = mr_file_write(&file, mr_buffer_bytes(&text), err);
    if (status == MR_OK) status = mr_file_finish(&file, true, err);
    if (status != MR_OK) unlink(path);
    mr_file_close(&file);
    mr_buffer_free(&text);
    return status;
}

static SSL_SESSION *new_session(SSL *tls) {
    static const unsigned char AES_128_GCM_SHA256[] = {0x13, 0x01};
    const mr_secret *secret = SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls));
    SSL_SESSION *session = mr_allocated(SSL_SESSION_new());
    SSL_SESSION_set1_master_key(session, secret->key, sizeof secret->key);
    SSL_SESSION_set_cipher(session, SSL_CIPHER_find(tls, AES_128_GCM_SHA256));
    SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION);
    return session;
}

static int offer_key(SSL *tls, const EVP_MD *digest, const unsigned char **identity, size_t *size,
                     SSL_SESSION **session) {
    *identity = IDENTITY;
    *size = sizeof IDENTITY - 1;
    *session = new_session(tls);
    return 1;
}

static int find_key(SSL *tls, const unsigned char *identity, size_t size, SSL_SESSION **session) {
    bool is_ours = size == sizeof IDENTITY - 1 && memcmp(identity, IDENTITY, size) == 0;
    *session = is_ours ? new_session(tls) : NULL;
    return 1;
}

/* The groups for key exchange are left to the system's policy: FIPS mode refuses X25519. */
static bool configure(SSL_CTX *context) {
    SSL_CTX_set_psk_use_session_callback(context, offer_key);
    SSL_CTX_set_psk_find_session_callback(context, find_key);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF); /* Frames know their own size. */
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_RELEASE_BUFFERS);
    return SSL_CTX_set_num_tickets(context, 0) &&
           SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) &&
           SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256");
}

mr_status mr_secret_from_text(mr_bytes text, mr_secret **out, mr_error *err) {
    if (text.size > MAX_SECRET_SIZE)
        return mr_error_set(err, MR_FAILED, "it exceeds the limit of 64 KiB");
    if ((text = mr_trimmed(mr_without_bom(text))).size < MIN_SECRET_SIZE)
        return mr_error_set(
            err, MR_FAILED,
            "it has %zu bytes, and needs at least %d; `millrace secret FILE` makes one", text.size,
            MIN_SECRET_SIZE);
    mr_secret *secret = MR_NEW(mr_secret);
    secret->context = SSL_CTX_new(TLS_method());
    if (!secret->context || !configure(secret->context) ||
        !SSL_CTX_set_app_data(secret->context, secret) ||
        !PKCS5_PBKDF2_HMAC(text.data, (int)text.size, SALT, sizeof SALT - 1, KEY_ROUNDS,
                           EVP_sha256(), KEY_SIZE, secret->key)) {
        mr_secret_free(secret);
        return mr_error_set(err, MR_FAILED, "this OpenSSL does not allow TLS 1.3 with AES-128-GCM");
    }
    *out = secret;
    return MR_OK;
}

static mr_status read_private(mr_file *file, bool one_line, mr_buffer *out, mr_error *err) {
    struct stat info;
    MR_TRY(mr_file_stat(file, &info, err));
    if (S_ISREG(info.st_mode) && info.st_mode & (S_IRWXG | S_IRWXO))
        return mr_error_set(err, MR_FAILED, "others can read or change it; run chmod 600 on it");
    for (size_t got = 1; got > 0 && out->size <= MAX_SECRET_SIZE; out->size += got) {
        if (one_line && out->size > 0 && out->data[out->size - 1] == '\n') break;
        MR_TRY(
            mr_file_read(file, mr_buffer_reserve(out, MR_KIB), one_line ? 1 : MR_KIB, &got, err));
    }
    return MR_OK;
}

mr_status mr_secret_from_file(const char *path, mr_secret **out, mr_error *err) {
    bool is_piped = strcmp(path, "-") == 0;
    mr_file file = {0};
    mr_buffer text = {0};
    mr_status status = is_piped ? mr_file_duplicate(&file, STDIN_FILENO, "standard input", err)
                                : mr_file_open(&file, path, O_RDONLY, err);
    if (status == MR_OK) status = read_private(&file, is_piped, &text, err);
    if (status == MR_OK) status = mr_secret_from_text(mr_buffer_bytes(&text), out, err);
    mr_file_close(&file);
    if (text.data) OPENSSL_cleanse(text.data, text.size); /* Executors inherit the heap. */
    mr_buffer_free(&text);
    return status == MR_OK ? MR_OK : mr_wrap(err, "the secret %s", path);
}

void mr_secret_free(mr_secret *secret) {
    if (secret) SSL_CTX_free(secret->context);
    free(secret);
}

static mr_link cover(const mr_secret *secret, int fd, void (*take_side)(SSL *tls)) {
    SSL *tls = mr_allocated(SSL_new(secret->context));
    if (!SSL_set_fd(tls, fd)) mr_out_of_memory();
    take_side(tls);
    return (mr_link){fd, tls};
}

mr_link mr_secret_call(const mr_secret *secret, int fd) {
    mr_link link = cover(secret, fd, SSL_set_connect_state);
    /* Against no authority at all, so that no certificate can stand in for the key. */
    SSL_set_verify(link.tls, SSL_VERIFY_PEER, NULL);
    return link;
}

mr_link mr_secret_answer(const mr_secret *secret, int fd) {
    return cover(secret, fd, SSL_set_accept_state);
}
