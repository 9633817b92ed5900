/* Which URLs get which token. No request is made. */
#include "support.h"

#include "store/web/tokens.h"

static void a_token_is_only_for_its_own_host_over_a_private_way(void **state) {
    setenv("HF_TOKEN", "hf\n", 1);
    setenv("MILLRACE_HTTP_TOKENS",
           "a.test=a==  a.test:8443=port\nb.test=me:pw 127.0.0.2=near [::1]=six 127.0.0.1.test=far",
           1);
    static const struct {
        const char *url, *credentials;
    } rows[] = {
        {"https://huggingface.co/f", "Bearer hf"},
        {"https://HuggingFace.co:443/f", "Bearer hf"},
        {"http://huggingface.co/f", NULL},
        {"https://cdn.huggingface.co/f", NULL},
        {"https://huggingface.co.test/f", NULL},
        {"https://c.test/huggingface.co", NULL},
        {"https://a.test/f", "Bearer a=="},
        {"https://a.test:8443/f", "Bearer port"},
        {"http://a.test/f", NULL},
        {"https://a.tes/f", NULL},
        {"https://b.test/f", "Basic bWU6cHc="},
        {"http://127.0.0.2:81/f", "Bearer near"},
        {"http://[::1]:81/f", "Bearer six"},
        {"http://127.0.0.1.test/f", NULL},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_url url;
        assert_ok(mr_url_parse(NULL, rows[i].url, &url, &test_error));
        char *header = mr_web_authorization(&url);
        require(!header == !rows[i].credentials, "%s", rows[i].url);
        if (header)
            assert_string_equal(header, temp_text("Authorization: %s", rows[i].credentials));
        free(header);
        mr_url_free(&url);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_token_is_only_for_its_own_host_over_a_private_way)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
