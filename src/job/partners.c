#include "job/partners.h"

#include "base/memory.h"

enum { MAX_SIZE = 128 * MR_KIB }; /* Of one key's partners, which travel with the job. */

Mr__Partners *mr_partners_new(void) {
    return mr_message_copy(&(Mr__Partners)MR__PARTNERS__INIT);
}

void mr_partners_add(Mr__Partners *partners, mr_bytes value) {
    if (partners->has_more && partners->n_values > 0) return;
    size_t size = value.size;
    for (size_t i = 0; i < partners->n_values; i++) size += partners->values[i].len;
    if (!value.data || size > MAX_SIZE || partners->n_values == MR_MAX_PARTNERS) {
        partners->has_more = true;
        return;
    }
    char *copy = mr_alloc(value.size + 1, 1);
    mr_put_bytes(copy, value);
    MR_PUSH(partners->values, partners->n_values, mr_to_binary((mr_bytes){copy, value.size}));
}
