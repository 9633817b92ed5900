#include "store/web/tokens.h"

#include "base/buffer.h"

#include <arpa/inet.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <strings.h>

static const char BLANKS[] = " \t\r\n";

bool mr_url_is_loopback(const mr_url *url) {
    struct in_addr address;
    if (inet_pton(AF_INET, url->host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return strcasecmp(url->host, "localhost") == 0 || strcmp(url->host, "[::1]") == 0;
}

/* Takes the next word off the front of *text, which may be NULL. It is empty at the end. */
static mr_bytes take_word(const char **text) {
    const char *start = *text ? *text + strspn(*text, BLANKS) : "";
    *text = start + strcspn(start, BLANKS);
    return mr_bytes_between(start, *text);
}

/* The TOKEN of the first word NAME=TOKEN for this name, or nothing. */
static mr_bytes listed_token(const char *name) {
    const char *rest = getenv("MILLRACE_HTTP_TOKENS");
    const size_t size = strlen(name);
    for (mr_bytes word; (word = take_word(&rest)).size > 0;)
        if (word.size > size && word.data[size] == '=' && strncasecmp(word.data, name, size) == 0)
            return mr_bytes_after(word, size + 1);
    return mr_str("");
}

static mr_bytes find_token(const mr_url *url) {
    char *with_port = mr_sprintf("%s:%s", url->host, url->port);
    mr_bytes token = listed_token(with_port);
    free(with_port);
    if (token.size == 0) token = listed_token(url->host);
    if (token.size > 0 || strcasecmp(url->host, "huggingface.co") != 0) return token;
    const char *variable = getenv("HF_TOKEN");
    return take_word(&variable);
}

char *mr_web_authorization(const mr_url *url) {
    if (strcmp(url->scheme, "https") != 0 && !mr_url_is_loopback(url)) return NULL;
    const mr_bytes token = find_token(url);
    if (token.size == 0) return NULL;
    /* No bearer token has a colon, so one that does is USER:PASSWORD. */
    if (!memchr(token.data, ':', token.size))
        return mr_sprintf("Authorization: Bearer %.*s", (int)token.size, token.data);
    unsigned char *encoded = mr_alloc(token.size / 3 + 2, 4);
    EVP_EncodeBlock(encoded, (const unsigned char *)token.data, (int)token.size);
    char *header = mr_sprintf("Authorization: Basic %s", (const char *)encoded);
    free(encoded);
    return header;
}
