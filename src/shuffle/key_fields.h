/* Finds ranges of a key's fields, and orders keys by them. */
#pragma once

#include "job/job.h"

/* `data` is NULL if the range is missing: it would start beyond the key's last field or byte. */
mr_bytes mr_key_range_find(const mr_key_fields *fields, const mr_key_range *range, mr_bytes key);

/* Appends a code whose byte order is the order of the ranges, so that the shuffle needs no
 * comparator. Keys that tie get the same code. */
void mr_key_order_encode(const mr_key_fields *order, mr_bytes key, mr_buffer *out);

/* The start of that code, which all the keys of a group share. It lives in `room`. */
mr_bytes mr_key_group_code(const mr_key_fields *order, mr_bytes key, mr_buffer *room);
/* Appends the code of one field, in an order as mr_order_key takes it. Returns false if the field
 * is missing or is no MR_AS_FLOAT, which sorts before all else. */
bool mr_field_order_encode(mr_bytes text, int order, mr_buffer *out);
