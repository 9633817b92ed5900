#include "store/s3/reply.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/units.h"

#include <ctype.h>
#include <expat.h>
#include <limits.h>
#include <stdlib.h>

enum { REPLY_DEPTH = 1, FIELD_DEPTH, ENTRY_FIELD_DEPTH };

typedef struct {
    XML_Parser parser;
    mr_s3_reply *reply;
    unsigned depth;
    mr_buffer text;
    mr_s3_entry *entry; /* The one that is open, if any. */
    bool is_object, has_size;
    bool is_truncated, keys_are_encoded;
    const char *fault;
} reading;

static bool is(const char *name, const char *wanted) {
    return strcmp(name, wanted) == 0;
}

static void refuse(reading *self, const char *fault) {
    self->fault = fault;
    XML_StopParser(self->parser, XML_FALSE);
}

static void keep(char **field, char *text) {
    free(*field);
    *field = text;
}

char *mr_s3_parse_etag(const char *text) {
    size_t length = strlen(text);
    if (length >= 2 && *text == '"' && text[length - 1] == '"') text++, length -= 2;
    for (size_t i = 0; i < length; i++)
        if (!isgraph((unsigned char)text[i]) || strchr("\"<>&", text[i])) return NULL;
    return length > 0 ? mr_strndup(text, length) : NULL;
}

static void open_element(void *state, const char *name, const char **attributes) {
    reading *self = state;
    mr_s3_reply *reply = self->reply;
    self->text.size = 0;
    if (++self->depth == REPLY_DEPTH) reply->kind = mr_strdup(name);
    if (self->depth != FIELD_DEPTH) return;
    self->is_object = is(name, "Contents");
    self->has_size = false;
    if (!self->is_object && !is(name, "CommonPrefixes") && !is(name, "Upload")) return;
    MR_PUSH(reply->entries, reply->count, (mr_s3_entry){0});
    self->entry = &reply->entries[reply->count - 1];
}

static void take_text(void *state, const char *text, int length) {
    mr_buffer_append(&((reading *)state)->text, (mr_bytes){text, (size_t)length});
}

static void take_entry_field(reading *self, const char *name, const char *text) {
    mr_s3_entry *entry = self->entry;
    mr_error ignored;
    if (is(name, "Key") || is(name, "Prefix")) keep(&entry->key, mr_strdup(text));
    if (is(name, "UploadId")) keep(&entry->upload_id, mr_strdup(text));
    if (is(name, "ETag")) keep(&entry->etag, mr_s3_parse_etag(text));
    if (is(name, "Size"))
        self->has_size = mr_parse_count(text, 0, INT64_MAX, &entry->size, &ignored) == MR_OK;
}

static void take_field(reading *self, const char *name, const char *text) {
    mr_s3_reply *reply = self->reply;
    assert(reply);
    char **field = is(name, "Code")                    ? &reply->code
                   : is(name, "Message")               ? &reply->message
                   : is(name, "Region")                ? &reply->region
                   : is(name, "UploadId")              ? &reply->upload_id
                   : is(name, "NextContinuationToken") ? &reply->next_token
                   : is(name, "NextKeyMarker")         ? &reply->next_token
                                                       : NULL;
    if (field && *text) keep(field, mr_strdup(text));
    if (is(name, "ETag")) keep(&reply->etag, mr_s3_parse_etag(text));
    if (is(name, "IsTruncated")) self->is_truncated = is(text, "true");
    if (is(name, "EncodingType")) self->keys_are_encoded = is(text, "url");
}

/* Some servers list a folder's marker with no ETag. Being empty, it is never read. */
static void close_entry(reading *self) {
    mr_s3_entry *entry = self->entry;
    if (self->is_object && self->has_size && entry->size == 0 && !entry->etag)
        entry->etag = mr_strdup("empty");
    if (!entry->key || (self->is_object && (!entry->etag || !self->has_size)))
        refuse(self, "an entry lacks its key, size or ETag");
    self->entry = NULL;
}

static void close_element(void *state, const char *name) {
    reading *self = state;
    *mr_buffer_reserve(&self->text, 1) = '\0';
    if (self->depth == ENTRY_FIELD_DEPTH && self->entry)
        take_entry_field(self, name, self->text.data);
    else if (self->depth == FIELD_DEPTH && self->entry)
        close_entry(self);
    else if (self->depth == FIELD_DEPTH)
        take_field(self, name, self->text.data);
    self->depth--;
}

/* Its entities could make a small reply a huge one. */
static void refuse_doctype(void *state, const char *name, const char *system, const char *public,
                           int has_subset) {
    refuse(state, "it has a DOCTYPE");
}

/* In place. A listing has + for a space. */
static bool decode_key(char *key) {
    char *to = key;
    for (const char *at = key; *at; at++, to++) {
        if (*at != '%') {
            *to = (char)(*at == '+' ? ' ' : *at);
            continue;
        }
        if (!isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2])) return false;
        if (!(*to = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16))) return false;
        at += 2;
    }
    *to = '\0';
    return true;
}

static const char *finish(const reading *self) {
    mr_s3_reply *reply = self->reply;
    for (size_t i = 0; self->keys_are_encoded && i < reply->count; i++)
        if (!decode_key(reply->entries[i].key)) return "a key is badly encoded";
    if (!self->is_truncated) keep(&reply->next_token, NULL);
    if (self->is_truncated && !reply->next_token && is(reply->kind, "ListBucketResult"))
        return "the listing is unfinished, and does not say how to go on";
    return NULL;
}

mr_status mr_s3_reply_parse(mr_bytes xml, mr_s3_reply *out, mr_error *err) {
    *out = (mr_s3_reply){0};
    /* A server that is slow to answer sends spaces meanwhile. */
    while (xml.size > 0 && isspace((unsigned char)*xml.data)) xml = mr_bytes_after(xml, 1);
    if (xml.size == 0) return MR_OK;
    reading self = {mr_allocated(XML_ParserCreate(NULL)), out};
    XML_SetUserData(self.parser, &self);
    XML_SetElementHandler(self.parser, open_element, close_element);
    XML_SetCharacterDataHandler(self.parser, take_text);
    XML_SetStartDoctypeDeclHandler(self.parser, refuse_doctype);
    if (XML_Parse(self.parser, xml.data, (int)MR_MIN(xml.size, INT_MAX), XML_TRUE) == XML_STATUS_OK)
        self.fault = finish(&self);
    else if (!self.fault)
        self.fault = XML_ErrorString(XML_GetErrorCode(self.parser));
    enum XML_Error error = XML_GetErrorCode(self.parser);
    out->is_cut_short = error == XML_ERROR_NO_ELEMENTS || error == XML_ERROR_UNCLOSED_TOKEN ||
                        error == XML_ERROR_PARTIAL_CHAR;
    XML_ParserFree(self.parser);
    mr_buffer_free(&self.text);
    return self.fault ? mr_error_set(err, MR_FAILED, "the reply is not S3's: %s", self.fault)
                      : MR_OK;
}

void mr_s3_reply_free(mr_s3_reply *reply) {
    for (size_t i = 0; i < reply->count; i++) {
        free(reply->entries[i].key);
        free(reply->entries[i].etag);
        free(reply->entries[i].upload_id);
    }
    free(reply->entries);
    free(reply->kind);
    free(reply->code);
    free(reply->message);
    free(reply->region);
    free(reply->upload_id);
    free(reply->etag);
    free(reply->next_token);
    *reply = (mr_s3_reply){0};
}
