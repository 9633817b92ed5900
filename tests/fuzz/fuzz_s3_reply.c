/* Parses the input as the body of a reply from S3, and as an ETag header.
 *
 * A reply that is accepted must have all that its callers rely on, and must be refused once it is
 * cut short. Written out again as a listing, its entries must read back the same; and so must a key
 * that is the input itself. */
#include "support.h"

#include "store/s3/reply.h"

#include <ctype.h>
#include <inttypes.h>

/* An ETag goes into a header and into XML as it is. */
static void check_etag(const char *etag) {
    require(*etag && !strpbrk(etag, "\"<>&"));
    for (const char *at = etag; *at; at++) require(*at > ' ' && *at < 0x7f);
}

static void append_entry(mr_buffer *xml, const mr_s3_entry *entry) {
    mr_buffer_printf(xml, entry->etag ? "<Contents><Key>" : "<CommonPrefixes><Prefix>");
    for (const unsigned char *at = (const unsigned char *)entry->key; *at; at++)
        mr_buffer_printf(xml, *at == ' ' ? "+" : isalnum(*at) ? "%c" : "%%%02X", *at);
    if (entry->etag)
        mr_buffer_printf(xml, "</Key><ETag>\"%s\"</ETag><Size>%" PRIu64 "</Size></Contents>",
                         entry->etag, entry->size);
    else
        mr_buffer_printf(xml, "</Prefix></CommonPrefixes>");
}

static void check_listing(const mr_s3_entry *entries, size_t count) {
    mr_buffer xml = {0};
    mr_buffer_printf(&xml, "<ListBucketResult>");
    for (size_t i = 0; i < count; i++) append_entry(&xml, &entries[i]);
    mr_buffer_printf(&xml, "<EncodingType>url</EncodingType></ListBucketResult>");
    mr_s3_reply reply;
    require_ok(mr_s3_reply_parse(mr_buffer_bytes(&xml), &reply, &fuzz_error));
    require(reply.count == count && !reply.next_token);
    for (size_t i = 0; i < count; i++) {
        const mr_s3_entry *read = &reply.entries[i], *written = &entries[i];
        require(strcmp(read->key, written->key) == 0 && !read->etag == !written->etag);
        require(!read->etag ||
                (strcmp(read->etag, written->etag) == 0 && read->size == written->size));
    }
    mr_s3_reply_free(&reply);
    mr_buffer_free(&xml);
}

static void check_cut_short(mr_bytes xml, const mr_s3_reply *whole) {
    mr_s3_reply part;
    xml.size /= 2;
    if (mr_s3_reply_parse(temp_copy(xml), &part, &fuzz_error) == MR_OK && part.kind)
        require(part.count == whole->count && !part.next_token == !whole->next_token);
    mr_s3_reply_free(&part);
}

void fuzz_one(mr_bytes input) {
    mr_s3_reply reply;
    if (mr_s3_reply_parse(input, &reply, &fuzz_error) == MR_OK) {
        require(reply.kind || reply.count == 0);
        for (size_t i = 0; i < reply.count; i++) {
            require(reply.entries[i].key && reply.entries[i].size <= INT64_MAX);
            if (reply.entries[i].etag) check_etag(reply.entries[i].etag);
        }
        check_listing(reply.entries, reply.count);
        check_cut_short(input, &reply);
    }
    mr_s3_reply_free(&reply);

    char *line = take_line(&input), *etag = mr_s3_parse_etag(line);
    if (etag) check_etag(etag);
    if (strlen(line) < 64) check_listing(&(mr_s3_entry){line, etag}, 1);
    free(etag);
}
