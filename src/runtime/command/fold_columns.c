#include "runtime/command/fold_columns.h"

#include "base/memory.h"
#include "base/units.h"
#include "format/fields.h"

#include <stdlib.h>

enum { BATCH_BYTES = 64 * MR_KIB };

typedef struct {
    mr_numbers *numbers; /* NULL if it is only counted. */
    mr_bytes texts[MR_MAX_ROWS];
} column;

struct mr_column_sink {
    mr_sink sink;
    mr_account *account;
    const mr_format_spec *format;
    mr_aggregation *all;
    uint64_t missing;
    bool only_checks;
    mr_bytes padded_input;

    size_t rows;
    mr_buffer copies; /* Of the batch's keys, and of the texts that are read again. */
    mr_bytes keys[MR_MAX_ROWS];
    size_t width;
    column columns[];
};

bool mr_folds_by_columns(const mr_job *job) {
    const mr_commands *commands = job->commands;
    if (!commands || commands->n_folds != 1) return commands && commands->n_folds > 1;
    return commands->folds[0] != MR_FOLD_COUNT &&
           (job->format->decimal_comma || job->format->n_nulls > 0);
}

mr_status mr_want_folds(mr_aggregation *all, const mr_job *job, mr_error *err) {
    for (size_t i = 0; i < job->commands->n_folds; i++)
        MR_TRY(mr_aggregation_want(all, mr_statistic_of_fold(job->commands->folds[i]), i, err));
    return MR_OK;
}

static mr_status add_batch(mr_column_sink *self, mr_error *err) {
    const size_t rows = self->rows;
    self->rows = self->copies.size = 0;
    return self->only_checks ? MR_OK : mr_aggregation_add(self->all, self->keys, rows, err);
}

/* After the last column, row->data is NULL. */
MR_HOT_INLINE mr_bytes take_column(mr_bytes *row) {
    const mr_bytes all = *row;
    if (!all.data) return all;
    const uint64_t word = mr_load64(all.data) ^ 0x0909090909090909;
    const uint64_t tabs = (word - 0x0101010101010101) & ~word & 0x8080808080808080;
    size_t size = tabs ? (size_t)__builtin_ctzll(tabs) / 8 : 8;
    while (size < all.size && all.data[size] != '\t') size++;
    *row = size < all.size ? mr_bytes_after(all, size + 1) : MR_NO_VALUE;
    return (mr_bytes){all.data, MR_MIN(size, all.size)};
}

MR_HOT_INLINE mr_bytes copy(mr_column_sink *self, mr_bytes bytes) {
    char *to = self->copies.data + self->copies.size;
    self->copies.size += bytes.size;
    return mr_bytes_between(to, mr_put_bytes(to, bytes));
}

static void store(mr_numbers *numbers, size_t row, mr_decimal number) {
    numbers->units[row] = number.units;
    numbers->scales[row] = (uint8_t)number.scale;
}

static mr_status read_any_number(mr_column_sink *self, column *into, mr_bytes text, mr_error *err) {
    const mr_cell cell = {text, mr_is_null_text(self->format, text) ? MR_CELL_EMPTY : MR_CELL_TEXT};
    mr_decimal number;
    MR_TRY(mr_cell_read_number(cell, into->numbers->point, &number, err));
    self->missing += number.scale == MR_MISSING_SCALE;
    if (number.scale == MR_WIDE_SCALE) into->texts[self->rows] = copy(self, text);
    store(into->numbers, self->rows, number);
    return MR_OK;
}

MR_HOT_INLINE mr_status read_column(mr_column_sink *self, column *into, mr_bytes text,
                                    mr_error *err) {
    mr_decimal number;
    if (MR_UNLIKELY(self->format->n_nulls > 0 ||
                    !mr_decimal_parse_padded(text, into->numbers->point, &number)))
        return read_any_number(self, into, text, err);
    store(into->numbers, self->rows, number);
    return MR_OK;
}

static mr_status put(mr_sink *sink, mr_bytes key, mr_bytes value, mr_error *err) {
    mr_column_sink *self = (mr_column_sink *)sink;
    const size_t room = key.size + 2 * value.size + MR_CELL_PADDING;
    if (MR_UNLIKELY(self->rows == MR_MAX_ROWS ||
                    self->copies.size + room > self->copies.capacity)) {
        MR_TRY(add_batch(self, err));
        mr_buffer_reserve(&self->copies, MR_MAX(room, BATCH_BYTES));
    }
    if (MR_LIKELY(key.size <= MR_ENTRY_PADDING && mr_starts_in(key, self->padded_input))) {
        self->keys[self->rows].data =
            memcpy(self->copies.data + self->copies.size, key.data, MR_ENTRY_PADDING);
        self->keys[self->rows].size = key.size;
        self->copies.size += key.size;
    } else {
        self->keys[self->rows] = copy(self, key);
    }
    if (value.data && !mr_starts_in(value, self->padded_input)) value = copy(self, value);
    for (size_t i = 0; i < self->width; i++) {
        const mr_bytes text = take_column(&value);
        if (!self->columns[i].numbers) continue;
        if (!text.data)
            return mr_error_set(err, MR_APP_FAILED,
                                "--fold names %zu column%s, but the value has %zu", self->width,
                                mr_plural(self->width), i);
        MR_TRY(read_column(self, &self->columns[i], text, err));
    }
    if (value.data && self->width > 1)
        return mr_error_set(err, MR_APP_FAILED, "--fold names %zu columns, but the value has more",
                            self->width);
    if (value.data && self->width == 1 && self->columns[0].numbers)
        return mr_error_set(err, MR_APP_FAILED,
                            "the value has several columns; give --fold one for each");
    self->rows++;
    return MR_OK;
}

mr_column_sink *mr_column_sink_new(mr_account *account, mr_emit_target to) {
    static const uint8_t ALL_TEXT[MR_MAX_ROWS] = {MR_CELL_TEXT};
    const mr_job *job = account->job;
    const size_t width = job->commands->n_folds;
    mr_column_sink *self = mr_alloc(1, sizeof *self + width * sizeof *self->columns);
    self->sink.put = put;
    self->account = account;
    self->format = job->format;
    self->width = width;
    self->all = mr_aggregation_new();
    const mr_status wanted = mr_want_folds(self->all, job, &account->error);
    assert(wanted == MR_OK); /* MR_MAX_FOLDS is within every limit. */
    self->only_checks = to.memory.size == 0;
    if (!self->only_checks) mr_aggregation_start_map(self->all, to.memory, to.sink);
    for (size_t i = 0; i < width; i++) {
        if (job->commands->folds[i] == MR_FOLD_COUNT) continue;
        self->columns[i].numbers = mr_aggregation_numbers(self->all, i);
        self->columns[i].numbers->point = mr_format_point(job->format);
        self->columns[i].numbers->cells = (mr_column){self->columns[i].texts, ALL_TEXT};
    }
    return self;
}

mr_emit_target mr_column_sink_target(mr_column_sink *columns) {
    return (mr_emit_target){.sink = &columns->sink, .padded_input = &columns->padded_input};
}

mr_status mr_column_sink_flush(mr_column_sink *columns) {
    MR_TRY(add_batch(columns, &columns->account->error));
    MR_TRY(mr_aggregation_flush(columns->all, &columns->account->error));
    return mr_account_count_missing(columns->account, columns->missing);
}

void mr_column_sink_free(mr_column_sink *columns) {
    if (!columns) return;
    mr_aggregation_free(columns->all);
    mr_buffer_free(&columns->copies);
    free(columns);
}
