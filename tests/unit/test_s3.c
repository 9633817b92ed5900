#include "support.h"

#include "store/s3/reply.h"
#include "store/s3/request.h"

static const char LISTING[] =
    "\n <?xml version='1.0'?><ListBucketResult xmlns='http://s3.amazonaws.com/doc/2006-03-01/'>"
    "<Prefix>in/</Prefix><IsTruncated>true</IsTruncated>"
    "<NextContinuationToken>a+b=</NextContinuationToken>"
    "<Contents><Key>in/a+b%2B%C3%A9</Key><ETag>&quot;9f-2&quot;</ETag><Size>5000000000</Size>"
    "<Owner><ID>x</ID></Owner></Contents>"
    "<CommonPrefixes><Prefix>in/sub%2F</Prefix></CommonPrefixes>"
    "<EncodingType>url</EncodingType></ListBucketResult>";

static void a_listing_gives_its_decoded_keys_and_its_next_page(void **state) {
    mr_s3_reply reply;
    assert_ok(mr_s3_reply_parse(mr_str(LISTING), &reply, &test_error));
    assert_string_equal(reply.next_token, "a+b=");
    assert_int_equal(reply.count, 2);
    assert_string_equal(reply.entries[0].key, "in/a b+é");
    assert_string_equal(reply.entries[0].etag, "9f-2");
    assert_int_equal(reply.entries[0].size, 5000000000);
    assert_string_equal(reply.entries[1].key, "in/sub/");
    assert_null(reply.entries[1].etag);
    mr_s3_reply_free(&reply);
}

#define LISTED(fields) "<ListBucketResult>" fields "</ListBucketResult>"
#define ENCODED(key)                                                                               \
    LISTED("<EncodingType>url</EncodingType><Contents><Key>" key                                   \
           "</Key><ETag>e</ETag><Size>1</Size></Contents>")

static void a_reply_that_could_lose_or_garble_an_object_is_refused(void **state) {
    static const char *const rows[] = {
        "<ListBucketResult><Contents>",
        LISTED("<IsTruncated>true</IsTruncated>"),
        LISTED("<Contents/>"),
        LISTED("<Contents><Key>k</Key><ETag>e</ETag></Contents>"),
        LISTED("<Contents><Key>k</Key><ETag>e</ETag><Size>-1</Size></Contents>"),
        LISTED("<Contents><Key>k</Key><ETag>a\nb</ETag><Size>1</Size></Contents>"),
        ENCODED("a%00b"),
        ENCODED("a%2"),
        "<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>",
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_s3_reply reply;
        require(mr_s3_reply_parse(mr_str(rows[i]), &reply, &test_error) == MR_FAILED, "%s",
                rows[i]);
        mr_s3_reply_free(&reply);
    }
}

static void a_damaged_listing_is_refused_or_has_every_key(void **state) {
    for (int round = 0; round < 5000; round++) {
        char xml[sizeof LISTING];
        memcpy(xml, LISTING, sizeof xml);
        xml[random_below(sizeof xml)] = LISTING[random_below(sizeof xml)];
        mr_s3_reply reply;
        if (mr_s3_reply_parse((mr_bytes){xml, sizeof xml - 1}, &reply, &test_error) == MR_OK)
            for (size_t i = 0; i < reply.count; i++) assert_non_null(reply.entries[i].key);
        mr_s3_reply_free(&reply);
    }
}

/* Nothing is sent. */
static void a_bucket_is_in_the_host_name_only_where_it_can_be(void **state) {
    static const struct {
        const char *url, *endpoint, *region, *address;
    } rows[] = {
        {"s3://b-1/a b/+=", "", "eu-west-1", "https://b-1.s3.eu-west-1.amazonaws.com/a%20b/%2B%3D"},
        {"s3://b-1", "", "cn-north-1", "https://b-1.s3.cn-north-1.amazonaws.com.cn/"},
        {"s3://b", "", "eusc-de-east-1", "https://b.s3.eusc-de-east-1.amazonaws.eu/"},
        {"s3://b", "", "us-isob-east-1", "https://b.s3.us-isob-east-1.sc2s.sgov.gov/"},
        {"s3://b--use1-az4--x-s3/k", "", "us-east-1",
         "https://b--use1-az4--x-s3.s3express-use1-az4.us-east-1.amazonaws.com/k"},
        {"s3://a.b/k", "", "us-east-1", "https://s3.us-east-1.amazonaws.com/a.b/k"},
        {"s3://b/../k", "http://h:9000/", "r", "http://h:9000/b/../k"},
        {"s3://b", "https://h/under", "r", "https://h/under/b"},
        {"s3://b/k", "", "elsewhere.example/", NULL},
        {"s3://b@h/k", "", "r", NULL},
        {"s3://b/k", "https://user:password@h", "r", NULL},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_s3_profile profile = {.endpoint = (char *)rows[i].endpoint, .key_id = ""};
        mr_http_request made;
        mr_status status = mr_s3_request_sign(&(mr_s3_request){"GET", rows[i].url}, &profile,
                                              rows[i].region, 0, &made, &test_error);
        require((status == MR_OK) == (rows[i].address != NULL), "row %zu", i);
        if (rows[i].address) assert_string_equal(made.url, rows[i].address);
        mr_s3_request_free(&made);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_listing_gives_its_decoded_keys_and_its_next_page),
        TEST(a_reply_that_could_lose_or_garble_an_object_is_refused),
        TEST(a_damaged_listing_is_refused_or_has_every_key),
        TEST(a_bucket_is_in_the_host_name_only_where_it_can_be),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
