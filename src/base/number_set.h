/* A set of 64-bit numbers, such as hashes. A zeroed one is empty. */
#pragma once

#include "base/base.h"

typedef struct {
    void *tree;
} mr_number_set;

/* Returns whether the number is new to it. */
bool mr_number_set_add(mr_number_set *set, uint64_t number);
/* Whether it holds the number. */
bool mr_number_set_has(const mr_number_set *set, uint64_t number);
/* Leaves it empty and usable. */
void mr_number_set_free(mr_number_set *set);
