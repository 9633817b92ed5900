#include "shuffle/aggregate/aggregation.h"

#include "base/memory.h"
#include "base/scan.h"
#include "shuffle/aggregate/state_table.h"

#include <stdlib.h>

enum {
    MAX_POOL_SIZE = 32 * MR_MIB,
    RECORD_SIZE = 4 * MR_KIB, /* A key whose states are larger goes on as several records. */
};

/* A column that some aggregator reads. */
typedef struct {
    size_t column;
    bool is_numeric;
    mr_numbers numbers;
} source;

typedef struct {
    mr_aggregator aggregator;
    source *source; /* NULL if it reads no column. */
} member;

typedef struct {
    size_t member;
    mr_question question;
} result;

struct mr_aggregation {
    source **sources;
    member *members;
    result *results;
    size_t source_count, member_count, result_count;
    size_t entry_size;
    mr_pool pool;

    mr_state_table table; /* In a map. */
    mr_sink *next;
    mr_buffer piece, value;
    uint64_t dictionary; /* 0 for none. */
    char **by_code;      /* The table's entry for each of its codes, or NULL until that is met. */

    char *entry; /* In a reduce: that of the current key. */
    mr_cell *cells;
    mr_buffer texts;
};

mr_aggregation *mr_aggregation_new(void) {
    return MR_NEW(mr_aggregation);
}

static void release_lots(mr_aggregator *aggregator) {
    while (aggregator->lot_count > 0) mr_spool_clear(&aggregator->lots[--aggregator->lot_count]);
    free(aggregator->lots);
    aggregator->lots = NULL;
}

static void release_states(mr_aggregation *all, char *entry) {
    for (size_t i = 0; i < all->member_count; i++) {
        mr_aggregator *each = &all->members[i].aggregator;
        if (each->ops->release) each->ops->release(entry + each->offset);
        if (each->spool.size > 0) mr_spool_clear(&each->spool);
        if (each->lots) release_lots(each);
    }
}

static void release_table(mr_aggregation *all) {
    const bool holds_heap = all->pool.heap_size > 0;
    for (size_t number = 1; holds_heap && number <= all->table.count; number++)
        release_states(all, mr_state_table_entry(&all->table, number));
    mr_pool_clear(&all->pool);
}

void mr_aggregation_free(mr_aggregation *all) {
    if (!all) return;
    if (all->entry) release_states(all, all->entry);
    release_table(all);
    for (size_t i = 0; i < all->source_count; i++) free(all->sources[i]);
    free(all->sources);
    free(all->members);
    free(all->results);
    free(all->cells);
    free(all->by_code);
    mr_buffer_free(&all->piece);
    mr_buffer_free(&all->value);
    mr_buffer_free(&all->texts);
    free(all);
}

static source *source_of(mr_aggregation *all, size_t column) {
    for (size_t i = 0; i < all->source_count; i++)
        if (all->sources[i]->column == column) return all->sources[i];
    source *added = MR_NEW(source);
    added->column = column;
    MR_PUSH(all->sources, all->source_count, added);
    return added;
}

static mr_status want(mr_aggregation *all, mr_aggregator wanted, size_t column,
                      mr_question question, mr_error *err) {
    assert(!all->next && !all->entry);
    if (all->result_count == MR_MAX_RESULTS)
        return mr_error_set(err, MR_APP_FAILED, "a job has at most %d aggregates", MR_MAX_RESULTS);
    source *from = wanted.ops->reads == MR_READS_NO_COLUMN ? NULL : source_of(all, column);
    if (from) from->is_numeric |= wanted.ops->reads == MR_READS_NUMBERS;
    size_t at = 0;
    for (; at < all->member_count; at++) {
        const member *each = &all->members[at];
        if (each->source == from && each->aggregator.ops == wanted.ops && !wanted.custom) break;
    }
    if (at == all->member_count) {
        if (wanted.size > MR_MAX_STATES_SIZE - all->entry_size)
            return mr_error_set(err, MR_APP_FAILED, "a key's states may take at most %d bytes",
                                MR_MAX_STATES_SIZE);
        wanted.offset = MR_STATES_OFFSET + all->entry_size;
        wanted.pool = &all->pool;
        all->entry_size += (wanted.size + 7) & ~(size_t)7;
        MR_PUSH(all->members, all->member_count, (member){wanted, from});
    }
    MR_PUSH(all->results, all->result_count, (result){at, question});
    return MR_OK;
}

mr_status mr_aggregation_want(mr_aggregation *all, mr_statistic statistic, size_t column,
                              mr_error *err) {
    const mr_aggregator wanted = {.ops = statistic.ops, .size = statistic.ops->size};
    return want(all, wanted, column, statistic.question, err);
}

mr_status mr_aggregation_want_custom(mr_aggregation *all, const mr_aggregate *custom, mr_task *task,
                                     size_t column, mr_error *err) {
    const mr_aggregator wanted = {
        .ops = &MR_CUSTOM, .size = custom->size, .custom = custom, .task = task};
    return want(all, wanted, column, (mr_question){0}, err);
}

bool mr_aggregation_needs_texts(const mr_aggregation *all, size_t column) {
    for (size_t i = 0; i < all->member_count; i++) {
        const member *each = &all->members[i];
        if (each->aggregator.ops->reads == MR_READS_TEXTS && each->source->column == column)
            return true;
    }
    return false;
}

void mr_aggregation_start_map(mr_aggregation *all, mr_arena memory, mr_sink *next) {
    assert(memory.size >= MR_AGGREGATION_MEMORY);
    all->next = next;
    all->pool.memory = mr_arena_take(&memory, MR_MIN(memory.size / 3, MAX_POOL_SIZE));
    mr_state_table_start(&all->table, all->entry_size, memory, &all->pool);
}

mr_numbers *mr_aggregation_numbers(mr_aggregation *all, size_t column) {
    return &source_of(all, column)->numbers;
}

mr_status mr_aggregation_read(mr_aggregation *all, const mr_column *columns, size_t count,
                              char point, uint64_t *missing, size_t *bad_row, mr_error *err) {
    for (size_t i = 0; i < all->source_count; i++) {
        mr_numbers *numbers = &all->sources[i]->numbers;
        numbers->point = point;
        numbers->cells = columns[all->sources[i]->column];
        if (all->sources[i]->is_numeric && numbers->cells.texts) {
            MR_TRY(mr_numbers_read(numbers, count, missing, bad_row, err));
            continue;
        }
        const mr_bytes kinds = {(const char *)numbers->cells.kinds, count};
        for (int kind = MR_CELL_EMPTY; kind <= MR_CELL_ABSENT; kind++)
            *missing += mr_count_byte(kinds, (char)kind);
    }
    return MR_OK;
}

static void find_by_code(mr_aggregation *all, const mr_bytes *keys, const mr_key_codes *codes,
                         const mr_keyed_rows *rows, char **entries) {
    if (codes->dictionary != all->dictionary) {
        all->dictionary = codes->dictionary;
        all->by_code = mr_resize(all->by_code, codes->count, sizeof *all->by_code);
        memset(all->by_code, 0, codes->count * sizeof *all->by_code);
    }
    char **by_code = all->by_code, *found[MR_MAX_ROWS];
    const uint32_t *code_of = codes->of_rows;
    mr_bytes new_keys[MR_MAX_ROWS];
    size_t new_rows[MR_MAX_ROWS], new_count = 0;
    for (size_t row = rows->first, end = rows->end; row < end; row++) {
        entries[row] = by_code[code_of[row]];
        if (MR_LIKELY(entries[row])) continue;
        new_keys[new_count] = keys[row];
        new_rows[new_count++] = row;
    }
    if (new_count == 0) return;
    mr_state_table_find(&all->table, new_keys, new_count, found);
    for (size_t i = 0; i < new_count; i++)
        entries[new_rows[i]] = by_code[code_of[new_rows[i]]] = found[i];
}

mr_status mr_aggregation_add_coded(mr_aggregation *all, const mr_bytes *keys, mr_key_codes codes,
                                   size_t count, mr_error *err) {
    mr_state_table *table = &all->table;
    char *entries[MR_MAX_ROWS];
    for (mr_keyed_rows rows = {.entries = entries}; rows.first < count; rows.first = rows.end) {
        rows.end = MR_MIN(count, rows.first + table->capacity);
        const size_t taken = rows.end - rows.first;
        if (table->count + taken > table->capacity || mr_pool_is_full(&all->pool))
            MR_TRY(mr_aggregation_flush(all, err));
        if (codes.of_rows)
            find_by_code(all, keys, &codes, &rows, entries);
        else
            mr_state_table_find(table, keys + rows.first, taken, entries + rows.first);
        for (member *each = all->members; each < all->members + all->member_count; each++) {
            rows.column = each->source ? &each->source->numbers : NULL;
            MR_TRY(each->aggregator.ops->add(&each->aggregator, &rows, err));
        }
    }
    return MR_OK;
}

mr_status mr_aggregation_add(mr_aggregation *all, const mr_bytes *keys, size_t count,
                             mr_error *err) {
    return mr_aggregation_add_coded(all, keys, (mr_key_codes){0}, count, err);
}

static void append_piece(mr_buffer *value, size_t number, mr_bytes saved) {
    char *start = mr_buffer_reserve(value, (size_t)2 * MR_VARINT_SIZE + saved.size);
    char *end = mr_put_bytes(mr_put_varint(mr_put_varint(start, number), saved.size), saved);
    value->size += (size_t)(end - start);
}

static mr_status pass_entry_on(mr_aggregation *all, char *entry, mr_error *err) {
    const mr_bytes key = mr_state_table_key(entry);
    all->value.size = 0;
    for (size_t i = 0; i < all->member_count; i++) {
        mr_aggregator *each = &all->members[i].aggregator;
        for (bool has_more = true; has_more;) {
            if (all->value.size >= MR_MAX(RECORD_SIZE, key.size)) {
                MR_TRY(all->next->put(all->next, key, mr_buffer_bytes(&all->value), err));
                all->value.size = 0;
            }
            mr_bytes saved = {entry + each->offset, each->size};
            all->piece.size = 0;
            has_more = each->ops->save && each->ops->save(each, entry + each->offset, &all->piece);
            if (each->ops->save) saved = mr_buffer_bytes(&all->piece);
            if (saved.size > 0) append_piece(&all->value, i, saved);
        }
    }
    return all->next->put(all->next, key, mr_buffer_bytes(&all->value), err);
}

mr_status mr_aggregation_flush(mr_aggregation *all, mr_error *err) {
    if (all->table.count == 0) return MR_OK;
    for (size_t number = 1; number <= all->table.count; number++)
        MR_TRY(pass_entry_on(all, mr_state_table_entry(&all->table, number), err));
    release_table(all);
    mr_state_table_clear(&all->table);
    all->dictionary = 0;
    return MR_OK;
}

void mr_aggregation_start_reduce(mr_aggregation *all, mr_arena memory, const char *folder) {
    assert(memory.size >= MR_AGGREGATION_MEMORY);
    const size_t size = MR_STATES_OFFSET + all->entry_size;
    all->entry = memset(mr_arena_take(&memory, size).data, 0, size);
    all->cells = mr_alloc(all->result_count, sizeof *all->cells);
    all->pool.memory = mr_arena_take(&memory, 64 * MR_KIB);
    const mr_arena workspace = mr_arena_take(&memory, memory.size / 5 * 3);
    size_t spools = 0;
    for (size_t i = 0; i < all->member_count; i++)
        spools += all->members[i].aggregator.ops->keeps_values;
    for (size_t i = 0; i < all->member_count; i++) {
        mr_aggregator *each = &all->members[i].aggregator;
        each->workspace = workspace;
        if (each->ops->keeps_values)
            each->spool = (mr_spool){mr_arena_take(&memory, memory.size / spools--), folder};
    }
}

mr_status mr_aggregation_merge(mr_aggregation *all, mr_bytes value, mr_error *err) {
    if (!value.data) return mr_malformed_state(err);
    for (const char *at = value.data, *end = at + value.size; at < end;) {
        size_t number, size;
        if (!(at = mr_get_varint(at, end, &number)) || !(at = mr_get_varint(at, end, &size)) ||
            number >= all->member_count || size == 0 || size > (size_t)(end - at))
            return mr_malformed_state(err);
        mr_aggregator *each = &all->members[number].aggregator;
        MR_TRY(each->ops->merge(each, all->entry + each->offset, (mr_bytes){at, size}, err));
        at += size;
    }
    return MR_OK;
}

mr_status mr_aggregation_finish(mr_aggregation *all, const mr_cell **results, mr_error *err) {
    all->texts.size = 0;
    for (size_t i = 0; i < all->result_count; i++) {
        mr_aggregator *each = &all->members[all->results[i].member].aggregator;
        mr_answer answer;
        answer.cell = (mr_cell){{"", 0}, MR_CELL_NULL};
        MR_TRY(each->ops->finish(each, all->entry + each->offset, all->results[i].question, &answer,
                                 err));
        all->cells[i] = answer.cell;
        mr_buffer_append(&all->texts, answer.cell.text);
    }
    const char *text = mr_buffer_bytes(&all->texts).data;
    for (size_t i = 0; i < all->result_count; text += all->cells[i++].text.size)
        all->cells[i].text.data = text;
    *results = all->cells;
    release_states(all, all->entry);
    memset(all->entry, 0, MR_STATES_OFFSET + all->entry_size);
    mr_pool_clear(&all->pool);
    return MR_OK;
}
