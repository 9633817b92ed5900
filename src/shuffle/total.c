#include "shuffle/total.h"

/* Returns false, leaving the total's value as it was, if the result might not fit. */
static bool fold_narrow(mr_total *total, mr_decimal number) {
    mr_decimal *narrow = &total->narrow;
    if (narrow->scale == MR_MISSING_SCALE) {
        *narrow = number;
        return true;
    }
    if (number.scale > narrow->scale &&
        mr_units_rescale(&narrow->units, number.scale - narrow->scale))
        narrow->scale = number.scale;
    if (!mr_units_rescale(&number.units, narrow->scale - number.scale)) return false;
    int64_t result;
    if (total->fold == MR_FOLD_MIN)
        result = MR_MIN(narrow->units, number.units);
    else if (total->fold == MR_FOLD_MAX)
        result = MR_MAX(narrow->units, number.units);
    else if (__builtin_add_overflow(narrow->units, number.units, &result))
        return false;
    narrow->units = result;
    return true;
}

static mr_status add_wide(mr_total *total, mr_bytes text, mr_error *err) {
    mr_numeral number;
    MR_TRY(mr_exact_check(text, '.', &number, err));
    if (!total->is_wide) {
        total->is_wide = true;
        mr_exact_init(&total->wide);
        mr_exact_init(&total->next);
        if (total->narrow.scale == MR_MISSING_SCALE) {
            mr_exact_set_numeral(&total->wide, &number);
            return MR_OK;
        }
        mr_exact_set_decimal(&total->wide, total->narrow);
    }
    mr_exact_set_numeral(&total->next, &number);
    if (total->fold == MR_FOLD_MIN || total->fold == MR_FOLD_MAX)
        mr_exact_keep(&total->wide, &total->next, total->fold == MR_FOLD_MIN ? -1 : 1);
    else
        mr_exact_add(&total->wide, &total->next);
    return MR_OK;
}

mr_status mr_total_add(mr_total *total, mr_bytes number, mr_error *err) {
    mr_decimal narrow;
    if (number.data && number.size == 0) return MR_OK;
    if (!total->is_wide && number.data && mr_decimal_parse(number, '.', &narrow) &&
        fold_narrow(total, narrow))
        return MR_OK;
    return add_wide(total, number, err);
}

mr_bytes mr_total_format(const mr_total *total, mr_number_text *room) {
    return total->is_wide ? mr_exact_format(&total->wide, room)
                          : mr_decimal_format(total->narrow, room);
}

void mr_total_free(mr_total *total) {
    if (!total->is_wide) return;
    mr_exact_free(&total->wide);
    mr_exact_free(&total->next);
}
