/* Chooses the sample. Each input is divided into a dozen splits, and a piece is the start of one.
 * They are taken in an order that spreads them evenly however early the time runs out, and grow
 * while the mapper is quick. A small input is read whole, though in several pieces, since a
 * combiner's mistakes show only when its outputs meet. */
#include "tools/check/trial.h"

#include "base/text.h"
#include "base/units.h"
#include "format/reader.h"
#include "format/shape.h"
#include "format/snapshot.h"
#include "format/unpack.h"

#include <stdlib.h>

enum {
    SPLITS = 12,
    FEWEST_PIECES = 3,
    PLACE_BITS = 5,
    FIRST_PIECE_SIZE = 64 * MR_KIB,
    MAX_PIECE_SIZE = 256 * MR_KIB,
    QUICK_MS = 100,
    SAMPLE_MS = 1000,
};

typedef struct {
    mr_trial *trial;
    uint64_t small_size; /* A split no larger is not worth cutting. */
    uint64_t piece_size, deadline_ms;
    size_t mapped; /* Pieces of the current input. */
    bool is_partial;
} sampler;

static bool comes_before(mr_split_plan a, mr_split_plan b) {
    return a.first_file != b.first_file ? a.first_file < b.first_file : a.offset < b.offset;
}

/* Moves the latest piece, with its task, to its place in input order. */
static void file_piece(mr_trial *trial) {
    mr_split_plan *pieces = trial->pieces.items;
    mr_pass *maps = &trial->maps;
    size_t at = maps->count - 1;
    mr_split_plan piece = pieces[at];
    uint64_t attempt = maps->attempts[at];
    mr_task_result *result = maps->results[at];
    for (; at > 0 && comes_before(piece, pieces[at - 1]); at--) {
        pieces[at] = pieces[at - 1];
        maps->attempts[at] = maps->attempts[at - 1];
        maps->results[at] = maps->results[at - 1];
    }
    pieces[at] = piece;
    maps->attempts[at] = attempt;
    maps->results[at] = result;
}

static bool has_time(sampler *self) {
    bool has = self->mapped < FEWEST_PIECES || mr_now_ms() < self->deadline_ms;
    self->is_partial |= !has;
    return has;
}

static mr_status map_piece(sampler *self, mr_split_plan piece, mr_error *err) {
    mr_trial *trial = self->trial;
    uint64_t started_ms = mr_now_ms();
    self->mapped++;
    MR_TRY(mr_trial_map(trial, MR_AS_GIVEN, piece, &trial->maps, err));
    MR_PUSH(trial->pieces.items, trial->pieces.count, piece);
    file_piece(trial);
    trial->sample_size += piece.length;
    if (mr_now_ms() - started_ms < QUICK_MS) self->piece_size = MAX_PIECE_SIZE;
    return MR_OK;
}

typedef struct {
    mr_input_file file;
    mr_unpack_rules rules;
    uint64_t size;
    char *path;
} head_order;

/* Skipped rows become empty ones, so that lines keep their numbers. */
static mr_status copy_records(const head_order *order, mr_reader *reader, mr_file *copy,
                              mr_error *err) {
    const mr_format_spec own = mr_format_spec_of_file(&reader->format, &order->file);
    reader->is_for_code =
        mr_format_of(&own)->has_schema; /* Its schema must have all its columns. */
    MR_TRY(mr_reader_open(reader, &order->file, 0, order->file.size, err));
    for (uint64_t row = 0; row < MR_MIN(reader->format.skip_rows, reader->buffer_offset); row++)
        MR_TRY(mr_file_write(copy, mr_str("\n"), err));
    const mr_format_spec *format = &reader->file_format;
    if (reader->title_rows > 0) {
        const char line[] = {'s', 'e', 'p', '=', mr_format_separator(format), '\n', '\0'};
        MR_TRY(mr_file_write(copy, mr_str(line), err));
    }
    if (format->in_array) MR_TRY(mr_file_write(copy, mr_str("["), err));
    if (reader->header.size > 0) {
        MR_TRY(mr_file_write(copy, mr_buffer_bytes(&reader->header), err));
        MR_TRY(mr_file_write(copy, mr_record_ending(&reader->format), err));
    }
    mr_chunk chunk;
    bool lacks_bracket = false;
    for (uint64_t size = 0; size < order->size; size += chunk.bytes.size) {
        MR_TRY(mr_reader_next(reader, &chunk, err));
        if (!chunk.bytes.data) break;
        MR_TRY(mr_file_write(copy, chunk.bytes, err));
        lacks_bracket = format->in_array && !mr_ends_in_any_case(mr_trimmed(chunk.bytes), "]");
    }
    if (lacks_bracket) MR_TRY(mr_file_write(copy, mr_str("]"), err));
    return mr_file_finish(copy, false, err);
}

/* Answers with an InputFile that stands for the first records, decoded and ready to be split. */
static mr_status copy_head(void *argument, mr_buffer *out, mr_error *err) {
    head_order *order = argument;
    mr_reader reader = {*order->rules.format, order->rules.decoder_memory,
                        .folder = order->rules.folder};
    mr_file copy;
    mr_status status = mr_file_open(&copy, order->path, MR_CREATE, err);
    if (status == MR_OK) status = copy_records(order, &reader, &copy, err);
    mr_file_close(&copy);
    /* The copy of a file of typed columns is text, which only a shape can say. */
    mr_shape *shape = NULL;
    if (status == MR_OK && reader.kind->has_schema)
        order->file.text_shape = shape =
            mr_shape_new(&reader.file_format, mr_str(""), (mr_chunk){0});
    mr_reader_free(&reader);
    MR_TRY(status);
    order->file.copy = order->path;
    order->file.decoded = true;
    status = mr_input_take_snapshot_of_copy(&order->file, err);
    order->file.decoded_size = order->file.size;
    if (status == MR_OK) status = mr_input_find_cuts(&order->file, &order->rules, err);
    if (status == MR_OK) mr_message_pack(&order->file, out);
    mr_message_free(shape);
    return status;
}

static mr_status replace_by_head(sampler *self, uint32_t index, uint64_t size, mr_error *err) {
    mr_trial *trial = self->trial;
    head_order order = {trial->plan.inputs.files[index],
                        {&trial->plan.format, self->small_size, 0, trial->plan.budget.task_memory,
                         trial->site->shuffle_folder},
                        size,
                        mr_sprintf("%s/head-%u", trial->site->shuffle_folder, index)};
    mr_buffer answer = {0};
    void *head;
    mr_status status = mr_trial_ask(self->trial, copy_head, &order, &answer, err);
    if (status == MR_OK)
        status = mr_frame_unpack(&mr__input_file__descriptor, mr_buffer_bytes(&answer), &head, err);
    if (status == MR_OK) mr_inputs_replace(&trial->plan.inputs, index, head);
    mr_buffer_free(&answer);
    free(order.path);
    return status;
}

/* A file that can be read only from its start gives all of its `pieces` from there. */
static mr_status map_head(sampler *self, uint32_t index, uint64_t pieces, mr_error *err) {
    mr_plan *plan = &self->trial->plan;
    uint64_t size = pieces * FIRST_PIECE_SIZE;
    if (replace_by_head(self, index, size, err) != MR_OK) {
        if (err->code != MR_BAD_FILE || !self->trial->site->settings->skip_bad_files)
            return err->code;
        return map_piece(self, (mr_split_plan){index}, err); /* A piece of no file. */
    }
    self->is_partial |= plan->inputs.files[index].size >= size;
    mr_splits splits;
    mr_status status =
        mr_splits_plan(&(mr_inputs){&plan->inputs.files[index], 1},
                       (mr_split_rules){self->small_size, .format = &plan->format}, &splits, err);
    for (size_t i = 0; status == MR_OK && i < splits.count && has_time(self); i++) {
        splits.items[i].first_file = index;
        status = map_piece(self, splits.items[i], err);
    }
    free(splits.items);
    return status;
}

static mr_split_plan first_files(const mr_inputs *inputs, mr_split_plan pack, uint64_t size) {
    const mr_input_file *files = &inputs->files[pack.first_file];
    mr_split_plan piece = {pack.first_file, 1, 0, mr_input_weight(files)};
    while (piece.file_count < pack.file_count &&
           piece.length + mr_input_weight(&files[piece.file_count]) <= size)
        piece.length += mr_input_weight(&files[piece.file_count++]);
    return piece;
}

static mr_status map_start_of(sampler *self, mr_split_plan split, size_t splits, mr_error *err) {
    const mr_plan *plan = &self->trial->plan;
    mr_split_plan piece =
        split.file_count > 1 ? first_files(&plan->inputs, split, self->piece_size) : split;
    self->is_partial |= piece.file_count < split.file_count;
    if (piece.file_count != 1 || piece.length <= self->small_size ||
        mr_format_is_per_file(&plan->format))
        return map_piece(self, piece, err);
    const mr_division division =
        mr_input_division(&plan->inputs.files[piece.first_file], &plan->format);
    if (division != MR_DIVIDE_ANYWHERE && division != MR_DIVIDE_BY_LANDMARK)
        return map_head(self, piece.first_file, mr_divide_up(SPLITS, splits), err);
    self->is_partial |= piece.length > self->piece_size;
    piece.length = MR_MIN(piece.length, self->piece_size);
    return map_piece(self, piece, err);
}

/* 0, 1/2, 1/4, 3/4 and so on of the way through. */
static size_t spread(uint32_t turn, size_t count) {
    size_t place = 0;
    for (int bit = 0; bit < PLACE_BITS; bit++) place = place << 1 | (turn >> bit & 1);
    return place * count >> PLACE_BITS;
}

static mr_status sample_input(sampler *self, mr_inputs files, mr_error *err) {
    const mr_trial *trial = self->trial;
    const mr_plan *plan = &trial->plan;
    uint64_t size = mr_inputs_size(&files);
    self->small_size = MR_MIN(size / FEWEST_PIECES + 1, FIRST_PIECE_SIZE);
    self->piece_size = FIRST_PIECE_SIZE;
    self->deadline_ms = mr_now_ms() + SAMPLE_MS;
    self->mapped = 0;
    mr_split_rules rules = {MR_MAX(size / SPLITS + 1, self->small_size),
                            mr_format_is_per_file(&plan->format), .format = &plan->format,
                            .whole_blocks = true};
    mr_splits splits;
    mr_status status = mr_splits_plan(&files, rules, &splits, err);
    bool *taken = mr_alloc(splits.count, sizeof *taken);
    self->is_partial |= splits.count > 1 << PLACE_BITS;
    for (uint32_t turn = 0; turn < 1 << PLACE_BITS && status == MR_OK; turn++) {
        size_t at = spread(turn, splits.count);
        if (taken[at] || !has_time(self)) continue;
        taken[at] = true;
        if (files.count > 0)
            splits.items[at].first_file += (uint32_t)(files.files - plan->inputs.files);
        status = map_start_of(self, splits.items[at], splits.count, err);
    }
    free(taken);
    free(splits.items);
    return status;
}

mr_status mr_trial_map_sample(mr_trial *trial, mr_error *err) {
    const mr_plan *plan = &trial->plan;
    const uint64_t input_size = mr_inputs_size(&plan->inputs);
    sampler self = {trial};
    for (uint32_t input = 0; input < MR_MAX(plan->app->inputs, 1); input++)
        MR_TRY(sample_input(&self, mr_inputs_numbered(&plan->inputs, input), err));
    trial->full_size =
        self.is_partial ? MR_MAX(input_size, trial->sample_size) : trial->sample_size;
    return MR_OK;
}

typedef struct {
    const mr_trial *trial;
    mr_split_plan piece;
    size_t count;
} records_order;

static mr_status read_first_records(void *argument, mr_buffer *out, mr_error *err) {
    enum { SHOWN_SIZE = 256 };
    const records_order *order = argument;
    const mr_trial *trial = order->trial;
    const mr_split_plan *piece = &order->piece;
    if (piece->file_count == 0) return MR_OK;
    mr_reader reader = {trial->plan.format, trial->plan.budget.task_memory, .in_pieces = true,
                        trial->site->shuffle_folder};
    mr_chunk chunk = {0}, record;
    mr_buffer room = {0};
    mr_status status = mr_reader_open(&reader, &trial->plan.inputs.files[piece->first_file],
                                      piece->offset, piece->length, err);
    if (status == MR_OK) status = mr_reader_next(&reader, &chunk, err);
    for (size_t i = 0;
         i < order->count && mr_chunk_take(&chunk, &reader.file_format, &room, &record); i++) {
        record.bytes.size = MR_MIN(record.bytes.size, (size_t)SHOWN_SIZE);
        mr_buffer_append(out, mr_take_raw_line(&record.bytes));
        mr_buffer_append(out, mr_str(record.bytes.size > 0 ? "...\n" : "\n"));
    }
    mr_buffer_free(&room);
    mr_reader_free(&reader);
    return status;
}

mr_status mr_trial_first_records(mr_trial *trial, mr_split_plan piece, size_t count, mr_buffer *out,
                                 mr_error *err) {
    return mr_trial_ask(trial, read_first_records, &(records_order){trial, piece, count}, out, err);
}
