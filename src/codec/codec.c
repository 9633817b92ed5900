#include "codec/codec.h"

#include "base/suffix.h"
#include "base/text.h"

static const struct {
    const char *name;
    mr_suffix suffix;
    mr_bytes magic;
} CODECS[] = {
    [MR_PLAIN] = {"", {""}},
    [MR_GZIP] = {"gzip", {".gz"}, {"\x1f\x8b\x08", 3}},
    [MR_ZSTD] = {"zstd", {".zst"}, {"\x28\xb5\x2f\xfd", 4}},
    [MR_BZIP2] = {"bzip2", {".bz2"}, {"BZh", 3}},
    [MR_XZ] = {"xz", {".xz"}, {"\xfd\x37zXZ", 6}},
    [MR_LZ4] = {"lz4", {".lz4"}, {"\x04\x22\x4d\x18", 4}},
    [MR_DEFLATE] = {"deflate", {".deflate"}},
};

const char *mr_compression_name(mr_compression codec) {
    return CODECS[codec].name;
}

const char *mr_compression_suffix(mr_compression codec) {
    return CODECS[codec].suffix.text;
}

mr_compression mr_compression_by_suffix(const char *path) {
    mr_compression codec;
    mr_without_codec_suffix(mr_str(path), &codec);
    return mr_has_suffix(path, CODECS[codec].suffix.text) ? codec : MR_PLAIN; /* In lower case. */
}

mr_bytes mr_without_codec_suffix(mr_bytes path, mr_compression *codec) {
    const mr_suffix last = mr_suffix_of(path);
    *codec = MR_DEFLATE;
    while (*codec != MR_PLAIN && !mr_suffix_equal(&last, &CODECS[*codec].suffix)) --*codec;
    return (mr_bytes){path.data, path.size - strlen(CODECS[*codec].suffix.text)};
}

/* The size of a frame that zstd and LZ4 both pass over, if the bytes start with one; else 0. */
static uint64_t skippable_size(mr_bytes bytes) {
    enum { HEADER_SIZE = 8, MAGIC = 0x184d2a50 };
    if (bytes.size < HEADER_SIZE) return 0;
    const uint64_t header = le64toh(mr_load64(bytes.data));
    return (header & 0xfffffff0) == MAGIC ? HEADER_SIZE + (header >> 32) : 0;
}

mr_compression mr_compression_by_content(mr_bytes first_bytes) {
    if (skippable_size(first_bytes) > 0) {
        for (uint64_t size; (size = skippable_size(first_bytes)) > 0;)
            first_bytes = mr_bytes_after(first_bytes, MR_MIN(size, first_bytes.size));
        return mr_bytes_start_with(first_bytes, CODECS[MR_LZ4].magic) ? MR_LZ4 : MR_ZSTD;
    }
    mr_compression codec = MR_LZ4;
    while (!mr_bytes_start_with(first_bytes, CODECS[codec].magic)) codec--;
    /* Text can start with "BZh" too, but hardly go on as a block does. */
    bool is_text = codec == MR_BZIP2 &&
                   (first_bytes.size < 10 || memcmp(first_bytes.data + 4, "1AY&SY", 6) != 0);
    return is_text ? MR_PLAIN : codec;
}
