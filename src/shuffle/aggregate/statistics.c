#include "shuffle/aggregate/statistics.h"

#include "base/log.h"
#include "base/nearest.h"

enum { MAX_PERCENT_SCALE = 9 };

static const struct {
    const char *name;
    mr_statistic statistic;
} NAMED[] = {
    {"count", {.ops = &MR_VALUE_COUNTER}},
    {"sum", {.ops = &MR_SUMMARY, .question.kind = MR_SUM}},
    {"mean", {.ops = &MR_SUMMARY, .question.kind = MR_MEAN}},
    {"min", {.ops = &MR_SUMMARY, .question.kind = MR_LEAST}},
    {"max", {.ops = &MR_SUMMARY, .question.kind = MR_MOST}},
    {"stddev", {.ops = &MR_FULL_SUMMARY, .question.kind = MR_STDDEV}},
    {"distinct", {.ops = &MR_DISTINCT}},
    {"median", {.ops = &MR_QUANTILES, .question.percent = {50, 0}}},
    {"first", {.ops = &MR_FIRST_CELL}},
    {"last", {.ops = &MR_LAST_CELL}},
};

/* What other tools call them, where the spelling would not lead there. */
static const char *const SYNONYMS[][2] = {
    {"avg", "mean"},  {"average", "mean"}, {"total", "sum"},        {"std", "stddev"},
    {"sd", "stddev"}, {"minimum", "min"},  {"maximum", "max"},      {"unique", "distinct"},
    {"n", "count"},   {"len", "count"},    {"nunique", "distinct"}, {"quantile", "p90"},
};

const char *mr_statistic_name(size_t place) {
    return place < MR_COUNT(NAMED) ? NAMED[place].name : NULL;
}

static mr_status refuse(mr_bytes name, mr_error *err) {
    mr_nearest nearest = {name};
    mr_error_set(err, MR_APP_FAILED, "there is no statistic %s; there are ", mr_quote(name).text);
    for (size_t i = 0; i < MR_COUNT(NAMED); i++) {
        mr_error_append(err, "%s, ", NAMED[i].name);
        mr_nearest_offer(&nearest, mr_str(NAMED[i].name));
    }
    mr_error_append(err, "and p0 to p100");
    for (size_t i = 0; i < MR_COUNT(SYNONYMS); i++)
        if (mr_bytes_equal(name, mr_str(SYNONYMS[i][0]))) strcpy(nearest.best, SYNONYMS[i][1]);
    return mr_nearest_suggest(&nearest, err);
}

static bool read_percent(mr_bytes name, mr_decimal *out) {
    return mr_bytes_start_with(name, mr_str("p")) &&
           mr_decimal_parse(mr_bytes_after(name, 1), '.', out) && out->scale <= MAX_PERCENT_SCALE &&
           out->units >= 0 && out->units <= 100 * MR_POWERS_OF_TEN[out->scale];
}

mr_status mr_statistic_find(mr_bytes name, bool has_column, mr_statistic *out, mr_error *err) {
    *out = (mr_statistic){0};
    if (read_percent(name, &out->question.percent)) out->ops = &MR_QUANTILES;
    for (size_t i = 0; i < MR_COUNT(NAMED); i++)
        if (mr_bytes_equal(name, mr_str(NAMED[i].name))) *out = NAMED[i].statistic;
    if (!out->ops) return refuse(name, err);
    if (has_column) return MR_OK;
    if (out->ops != &MR_VALUE_COUNTER)
        return mr_error_set(err, MR_APP_FAILED, "%.*s needs a field, as in %.*s(price)",
                            (int)name.size, name.data, (int)name.size, name.data);
    out->ops = &MR_ROW_COUNTER;
    return MR_OK;
}

mr_statistic mr_statistic_of_fold(mr_fold fold) {
    switch (fold) {
    case MR_FOLD_SUM: return (mr_statistic){&MR_SUMMARY, {MR_SUM}};
    case MR_FOLD_MIN: return (mr_statistic){&MR_SUMMARY, {MR_FOLDED_LEAST}};
    case MR_FOLD_MAX: return (mr_statistic){&MR_SUMMARY, {MR_FOLDED_MOST}};
    case MR_FOLD_COUNT:
    case MR_FOLD_NONE: break;
    }
    return (mr_statistic){&MR_ROW_COUNTER};
}
