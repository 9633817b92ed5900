#include "shuffle/total.h"

/* Returns false, changing nothing, if the result might not fit. */
static bool fold_narrow(mr_total *total, mr_decimal number) {
    int64_t *units = &total->narrow.units, sum;
    if (!total->started) {
        total->narrow = number;
    } else if (number.scale != total->narrow.scale) {
        return false;
    } else if (total->fold == MR_FOLD_MIN) {
        *units = MR_MIN(*units, number.units);
    } else if (total->fold == MR_FOLD_MAX) {
        *units = MR_MAX(*units, number.units);
    } else {
        if (__builtin_add_overflow(*units, number.units, &sum)) return false;
        *units = sum;
    }
    return true;
}

static void fold_wide(mr_total *total, const mr_wide *number) {
    if (total->fold != MR_FOLD_MIN && total->fold != MR_FOLD_MAX) {
        mr_wide_add(&total->wide, number);
        return;
    }
    unsigned scale = MR_MAX(total->wide.scale, number->scale);
    if (mr_wide_compare(number, &total->wide) == (total->fold == MR_FOLD_MIN ? -1 : 1))
        total->wide = *number;
    total->wide.scale = scale;
}

static mr_status add_wide(mr_total *total, mr_bytes text, mr_error *err) {
    mr_number_text room;
    mr_wide number;
    MR_TRY(mr_wide_parse(text, &number, err));
    if (total->started && !total->is_wide)
        MR_TRY(mr_wide_parse(mr_decimal_format(total->narrow, &room), &total->wide, err));
    if (total->started)
        fold_wide(total, &number);
    else
        total->wide = number;
    total->is_wide = true;
    return MR_OK;
}

mr_status mr_total_add(mr_total *total, mr_bytes number, mr_error *err) {
    mr_decimal narrow;
    if (total->is_wide || !mr_decimal_parse(number, &narrow) || !fold_narrow(total, narrow))
        MR_TRY(add_wide(total, number, err));
    total->started = true;
    return MR_OK;
}

mr_bytes mr_total_format(const mr_total *total, mr_number_text *room) {
    return total->is_wide ? mr_wide_format(&total->wide, room)
                          : mr_decimal_format(total->narrow, room);
}
