/* Some crawlers store a payload decoded, and keep the headers that it came with. So one that does
 * not start as its coding does is left as it is. */
#include "format/warc/payload.h"

#include "base/memory.h"
#include "base/text.h"
#include "codec/codec.h"
#include "format/warc/headers.h"

#include <brotli/decode.h>
#include <utf8proc.h>
#include <zlib.h>

enum { STEP_SIZE = 64 * MR_KIB, MAX_CODINGS = 8, MAX_SIZE_DIGITS = 15, JUDGED_SIZE = 256 };

/* Each decoder appends all that it can, but stops soon after the limit. */
typedef enum { DECODED, NOT_ENCODED, DAMAGED } outcome;

static bool is_full(const mr_buffer *out) {
    return out->size > MR_MAX_PAYLOAD_SIZE;
}

/* Nothing marks the start of brotli or of bare deflate, but neither starts as text does. */
static bool starts_as_text(mr_bytes text) {
    for (size_t at = 0; at < MR_MIN(text.size, (size_t)JUDGED_SIZE);) {
        utf8proc_int32_t code;
        const utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text.data + at,
                                                       (utf8proc_ssize_t)(text.size - at), &code);
        if (size < 0 || (code < ' ' && !isspace(code))) return false;
        at += (size_t)size;
    }
    return true;
}

/* The line has a number in hexadecimal, and perhaps extensions after a semicolon. */
static bool take_chunk_size(mr_bytes *text, uint64_t *size) {
    const mr_bytes line = mr_take_line(text);
    size_t digits = 0;
    for (*size = 0; digits < line.size && isxdigit((unsigned char)line.data[digits]); digits++) {
        if (digits == MAX_SIZE_DIGITS) return false;
        const char digit = line.data[digits];
        *size = *size * 16 + (uint64_t)(digit <= '9' ? digit - '0' : (digit | ' ') - 'a' + 10);
    }
    const mr_bytes rest = mr_trimmed(mr_bytes_after(line, digits));
    return digits > 0 && text->data[-1] == '\n' && (rest.size == 0 || *rest.data == ';');
}

/* Text may start with a number too. So a bare LF after that counts only if all the rest agrees. */
static outcome dechunk(mr_bytes text, mr_buffer *out) {
    uint64_t size;
    if (!take_chunk_size(&text, &size)) return NOT_ENCODED;
    const outcome broken = text.data[-2] == '\r' ? DAMAGED : NOT_ENCODED;
    if (size == 0) {
        const mr_bytes trailer = mr_take_line(&text);
        const bool is_end =
            trailer.size > 0 ? memchr(trailer.data, ':', trailer.size) != NULL : text.size == 0;
        return is_end ? DECODED : NOT_ENCODED;
    }
    while (size > 0) {
        const mr_bytes chunk = {text.data, MR_MIN(size, text.size)};
        mr_buffer_append(out, chunk);
        text = mr_bytes_after(text, chunk.size);
        if (mr_take_line(&text).size > 0 || !take_chunk_size(&text, &size)) return broken;
    }
    return DECODED;
}

typedef struct {
    mr_stream stream;
    mr_bytes rest;
} memory_stream;

static mr_status read_memory(mr_stream *stream, char *into, size_t size, size_t *got,
                             mr_error *err) {
    memory_stream *self = (memory_stream *)stream;
    *got = MR_MIN(size, self->rest.size);
    memcpy(into, self->rest.data, *got);
    self->rest = mr_bytes_after(self->rest, *got);
    return MR_OK;
}

static void close_memory(mr_stream *stream) {
}

static outcome decompress(mr_bytes text, mr_compression codec, mr_buffer *out) {
    if (mr_compression_by_content(text) != codec) return NOT_ENCODED;
    memory_stream source = {{read_memory, close_memory}, text};
    mr_stream *stream = mr_decompress(&source.stream, codec, UINT64_MAX);
    mr_status status = MR_OK;
    mr_error ignored;
    for (size_t got = 1; status == MR_OK && got > 0 && !is_full(out); out->size += got)
        status = stream->read(stream, mr_buffer_reserve(out, STEP_SIZE), STEP_SIZE, &got, &ignored);
    /* Some servers print more after the last member, which browsers pass over. */
    const mr_bytes last = mr_bytes_after(text, mr_decompressor_place(stream).member_start);
    mr_stream_close(stream);
    return status == MR_OK || mr_compression_by_content(last) != codec ? DECODED : DAMAGED;
}

/* Servers send "deflate" both with zlib's wrapper, as they should, and without. */
static outcome decode_deflate(mr_bytes text, mr_buffer *out) {
    const uint8_t *head = (const uint8_t *)text.data;
    const bool is_wrapped =
        text.size >= 2 && (head[0] & 0xf) == Z_DEFLATED && (head[0] << 8 | head[1]) % 31 == 0;
    z_stream state = {.next_in = (Bytef *)text.data, .avail_in = (uInt)text.size};
    int code = inflateInit2(&state, is_wrapped ? MAX_WBITS : -MAX_WBITS);
    while (code == Z_OK && !is_full(out)) {
        state.next_out = (Bytef *)mr_buffer_reserve(out, STEP_SIZE);
        state.avail_out = STEP_SIZE;
        code = inflate(&state, Z_NO_FLUSH);
        out->size += STEP_SIZE - state.avail_out;
    }
    inflateEnd(&state);
    if (code == Z_MEM_ERROR) mr_out_of_memory();
    if ((code != Z_STREAM_END || state.avail_in > 0) && starts_as_text(text)) return NOT_ENCODED;
    return code == Z_STREAM_END ? DECODED : DAMAGED;
}

static outcome decode_brotli(mr_bytes text, mr_buffer *out) {
    BrotliDecoderState *state = mr_allocated(BrotliDecoderCreateInstance(NULL, NULL, NULL));
    const uint8_t *next = (const uint8_t *)text.data;
    size_t left = text.size;
    BrotliDecoderResult result;
    do {
        uint8_t *to = (uint8_t *)mr_buffer_reserve(out, STEP_SIZE);
        size_t room = STEP_SIZE;
        result = BrotliDecoderDecompressStream(state, &left, &next, &room, &to, NULL);
        out->size += STEP_SIZE - room;
    } while (BrotliDecoderHasMoreOutput(state) && !is_full(out));
    BrotliDecoderDestroyInstance(state);
    const bool has_ended = result == BROTLI_DECODER_RESULT_SUCCESS;
    if ((!has_ended || left > 0) && starts_as_text(text)) return NOT_ENCODED;
    return has_ended ? DECODED : DAMAGED;
}

/* Servers also name character sets here, and "none". */
static outcome decode(mr_bytes coding, mr_bytes text, mr_buffer *out) {
    if (mr_is_word(coding, "chunked")) return dechunk(text, out);
    if (mr_is_word(coding, "gzip") || mr_is_word(coding, "x-gzip"))
        return decompress(text, MR_GZIP, out);
    if (mr_is_word(coding, "zstd")) return decompress(text, MR_ZSTD, out);
    if (mr_is_word(coding, "deflate")) return decode_deflate(text, out);
    if (mr_is_word(coding, "br")) return decode_brotli(text, out);
    return NOT_ENCODED;
}

/* In the order in which they were applied. */
typedef struct {
    mr_bytes names[MAX_CODINGS];
    size_t count; /* It may be more than there is room for. */
} coding_list;

static void list_codings(mr_bytes headers, const char *header, coding_list *list) {
    while (headers.size > 0)
        for (mr_bytes rest = mr_take_header(&headers, header); rest.size > 0; list->count++) {
            const char *comma = memchr(rest.data, ',', rest.size);
            const mr_bytes name = comma ? mr_bytes_between(rest.data, comma) : rest;
            if (list->count < MAX_CODINGS) list->names[list->count] = mr_trimmed(name);
            rest = mr_bytes_after(rest, name.size + (comma != NULL));
        }
}

mr_status mr_decode_payload(mr_bytes headers, bool is_truncated, mr_bytes *payload, mr_buffer *room,
                            mr_error *err) {
    coding_list list = {0};
    list_codings(headers, "Content-Encoding", &list);
    list_codings(headers, "Transfer-Encoding", &list);
    if (list.count > MAX_CODINGS)
        return mr_error_set(err, MR_APP_FAILED, "its body has more than %d codings", MAX_CODINGS);
    while (list.count > 0 && payload->size > 0) {
        const mr_bytes coding = list.names[--list.count];
        mr_buffer decoded = {0};
        const outcome result = decode(coding, *payload, &decoded);
        if (result == NOT_ENCODED) {
            mr_buffer_free(&decoded);
            continue;
        }
        mr_buffer_free(room);
        *room = decoded;
        *payload = mr_buffer_bytes(room);
        if (is_full(room) && !mr_is_word(coding, "chunked"))
            return mr_error_set(err, MR_APP_FAILED,
                                "its body decompresses to more than the limit of 64 MiB");
        if (result == DAMAGED && !is_truncated)
            return mr_error_set(err, MR_APP_FAILED, "its %.*s body is damaged or truncated",
                                (int)coding.size, coding.data);
    }
    return MR_OK;
}
