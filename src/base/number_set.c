#include "base/number_set.h"

#include "base/memory.h"

#include <search.h>
#include <stdlib.h>

bool mr_number_set_add(mr_number_set *set, uint64_t number) {
    if (mr_number_set_has(set, number)) return false;
    uint64_t *copy = MR_NEW(uint64_t);
    *copy = number;
    mr_allocated(tsearch(copy, &set->tree, mr_numbers_compare));
    return true;
}

bool mr_number_set_has(const mr_number_set *set, uint64_t number) {
    return tfind(&number, &set->tree, mr_numbers_compare) != NULL;
}

void mr_number_set_free(mr_number_set *set) {
    tdestroy(set->tree, free);
    set->tree = NULL;
}
