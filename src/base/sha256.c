#include "base/sha256.h"

#include "base/memory.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>

enum { HASHED_AT_ONCE = 64 * MR_KIB };

mr_sha256 mr_sha256_of(mr_bytes bytes) {
    mr_sha256 out;
    SHA256((const unsigned char *)bytes.data, bytes.size, out.bytes);
    return out;
}

mr_status mr_sha256_of_slice(mr_slice slice, mr_sha256 *out, mr_error *err) {
    EVP_MD_CTX *context = mr_allocated(EVP_MD_CTX_new());
    char *block = mr_resize(NULL, HASHED_AT_ONCE, 1);
    mr_status status = MR_OK;
    EVP_DigestInit(context, EVP_sha256());
    for (uint64_t done = 0; done < slice.size && status == MR_OK; done += HASHED_AT_ONCE) {
        size_t size = MR_MIN(slice.size - done, HASHED_AT_ONCE);
        status = mr_file_read_at(slice.file, slice.offset + done, block, size, err);
        if (status == MR_OK) EVP_DigestUpdate(context, block, size);
    }
    EVP_DigestFinal(context, out->bytes, NULL);
    EVP_MD_CTX_free(context);
    free(block);
    return status;
}

mr_sha256_text mr_sha256_hex(mr_sha256 hash) {
    mr_sha256_text out;
    for (size_t i = 0; i < sizeof hash.bytes; i++)
        snprintf(out.text + 2 * i, 3, "%02x", hash.bytes[i]);
    return out;
}
