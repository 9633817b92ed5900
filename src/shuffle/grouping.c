/* An order's ranges are: the listed fields that lie within the group, which order the groups; the
 * group's text, so that groups which tie on those do not mix; and the other listed fields. */
#include "shuffle/grouping.h"

#include "base/log.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_LISTED = 64, MAX_FIELD = 1000000 };

typedef struct {
    mr_key_fields order;
    mr_key_range ranges[MAX_LISTED + 2], *pointers[MAX_LISTED + 2];
} draft;

static mr_key_range span(uint32_t first_field, uint32_t last_field) {
    mr_key_range range = MR__KEY_RANGE__INIT;
    range.first_field = first_field;
    range.first_byte = 1;
    range.last_field = last_field;
    return range;
}

static void add_range(draft *self, mr_key_range range) {
    size_t at = self->order.n_ranges++;
    self->ranges[at] = range;
    self->pointers[at] = &self->ranges[at];
}

static void end_group(draft *self) {
    if (self->order.group_ranges > 0) return;
    add_range(self, span(1, self->order.group_fields));
    self->order.group_ranges = (uint32_t)self->order.n_ranges;
}

static mr_status parse_field(mr_bytes text, mr_key_range *out, mr_error *err) {
    char *letters = (char *)text.data;
    unsigned long field = isdigit((unsigned char)*letters) ? strtoul(letters, &letters, 10) : 0;
    size_t count = strspn(letters, "ngr");
    *out = span((uint32_t)field, (uint32_t)field);
    out->exponents = memchr(letters, 'g', count) != NULL;
    out->as_value = !out->exponents && memchr(letters, 'n', count);
    out->reverse = memchr(letters, 'r', count) != NULL;
    if (field >= 1 && field <= MAX_FIELD && letters + count == text.data + text.size) return MR_OK;
    return mr_error_set(
        err, MR_USAGE,
        "%s is not a field's number from 1 to %d, with any of n (by the number it starts "
        "with), g (by the number it is) and r (reversed) after it, as in 2n,3r",
        mr_quote(text).text, MAX_FIELD);
}

static mr_status add_listed(draft *self, const char *list, mr_error *err) {
    for (const char *at = list; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        mr_key_range range;
        at += strspn(at, " ");
        MR_TRY(parse_field((mr_bytes){at, strcspn(at, ",")}, &range, err));
        if (self->order.n_ranges - (self->order.group_ranges > 0) == MAX_LISTED)
            return mr_error_set(err, MR_USAGE, "there are more than %d fields to sort by",
                                MAX_LISTED);
        if (range.first_field > self->order.group_fields)
            end_group(self);
        else if (self->order.group_ranges > 0)
            return mr_error_set(err, MR_USAGE,
                                "field %u is one of those that make a group, so it must be listed "
                                "before the fields that sort within a group",
                                range.first_field);
        add_range(self, range);
    }
    return MR_OK;
}

mr_status mr_grouping_order(mr_grouping grouping, mr_key_fields **out, mr_error *err) {
    draft self = {MR__KEY_FIELDS__INIT};
    self.order.separator = mr_to_binary(mr_str("\t"));
    self.order.ranges = self.pointers;
    self.order.group_fields = MR_CLAMP(grouping.group_fields, 1, MAX_FIELD);
    const bool lists_fields = grouping.sort_by && *grouping.sort_by;
    if (lists_fields) MR_TRY(add_listed(&self, grouping.sort_by, err));
    end_group(&self);
    if (!lists_fields || grouping.breaks_ties) add_range(&self, span(1, 0));
    *out = mr_message_copy(&self.order);
    return MR_OK;
}

uint32_t mr_order_last_field(const mr_key_fields *order) {
    uint32_t last = 0;
    for (size_t i = 0; i < order->n_ranges; i++) last = MR_MAX(last, order->ranges[i]->last_field);
    return last;
}
