#include "codec/codec.h"

static const struct {
    const char *name, *suffix;
    mr_bytes magic;
} CODECS[] = {
    [MR_PLAIN] = {"", ""},
    [MR_GZIP] = {"gzip", ".gz", {"\x1f\x8b\x08", 3}},
    [MR_ZSTD] = {"zstd", ".zst", {"\x28\xb5\x2f\xfd", 4}},
    [MR_BZIP2] = {"bzip2", ".bz2", {"BZh", 3}},
    [MR_XZ] = {"xz", ".xz", {"\xfd\x37zXZ", 6}},
};

const char *mr_compression_name(mr_compression codec) {
    return CODECS[codec].name;
}

const char *mr_compression_suffix(mr_compression codec) {
    return CODECS[codec].suffix;
}

mr_compression mr_compression_by_suffix(const char *path) {
    mr_compression codec = MR_XZ;
    while (!mr_has_suffix(path, CODECS[codec].suffix)) codec--;
    return codec;
}

mr_compression mr_compression_by_content(mr_bytes first_bytes) {
    mr_compression codec = MR_XZ;
    while (!mr_bytes_start_with(first_bytes, CODECS[codec].magic)) codec--;
    /* Text can start with "BZh" too, but hardly go on as a block does. */
    bool is_text = codec == MR_BZIP2 &&
                   (first_bytes.size < 10 || memcmp(first_bytes.data + 4, "1AY&SY", 6) != 0);
    return is_text ? MR_PLAIN : codec;
}
