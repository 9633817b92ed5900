#include "format/parquet/survey.h"

#include "base/memory.h"
#include "format/json_text.h"
#include "parquet/integers.h"
#include "parquet/misfit.h"

#include <stdlib.h>

// NOLINTBEGIN(misc-no-recursion): no deeper than MR_MAX_SURVEYED_DEPTH.

/* Kinds that one column can hold together. */
typedef struct {
    uint32_t kinds;
    const char *name;
} family;

static const family FAMILIES[] = {
    {MR_SAW_INTEGER | MR_SAW_NEGATIVE | MR_SAW_UNSIGNED | MR_SAW_WIDE | MR_SAW_FRACTION,
     "a number"},
    {MR_SAW_TEXT | MR_SAW_BYTES, "text"},
    {MR_SAW_BOOLEAN, "true or false"},
    {MR_SAW_LIST, "a list"},
    {MR_SAW_OBJECT | MR_SAW_MAP, "an object"},
};

/* NULL if there have been only missing values. */
static const family *family_of(uint32_t kinds) {
    for (size_t i = 0; i < MR_COUNT(FAMILIES); i++)
        if (kinds & FAMILIES[i].kinds) return &FAMILIES[i];
    return NULL;
}

static bool conflict(uint32_t earlier, uint32_t later) {
    return family_of(earlier) && family_of(later) && family_of(earlier) != family_of(later);
}

static mr_survey *new_place(mr_surveyor *self) {
    mr_survey *place = MR_NEW(mr_survey);
    mr__survey__init(place);
    self->field_count++;
    return place;
}

static void free_place(mr_surveyor *self, mr_survey *place) {
    if (!place) return;
    for (size_t i = 0; i < place->n_members; i++) free_place(self, place->members[i]);
    free_place(self, place->items);
    free(place->members);
    free(place->name.data);
    free(place);
    self->field_count--;
}

static mr_survey *items_of(mr_surveyor *self, mr_survey *place) {
    if (!place->items) place->items = new_place(self);
    return place->items;
}

static mr_survey *insert_member(mr_surveyor *self, mr_survey *object, size_t at, mr_bytes name) {
    mr_survey *member = new_place(self);
    member->name = (ProtobufCBinaryData){name.size, mr_alloc(name.size + 1, 1)};
    mr_put_bytes((char *)member->name.data, name);
    MR_PUSH(object->members, object->n_members, member);
    memmove(object->members + at + 1, object->members + at,
            (object->n_members - 1 - at) * sizeof(mr_survey *));
    return object->members[at] = member;
}

static void merge(mr_surveyor *self, mr_survey *into, const mr_survey *from);

static void make_map(mr_surveyor *self, mr_survey *object) {
    object->kinds |= MR_SAW_MAP;
    for (size_t i = 0; i < object->n_members; i++) {
        merge(self, items_of(self, object), object->members[i]);
        free_place(self, object->members[i]);
    }
    object->n_members = 0;
}

/* The place for a member's value, which is made if it is new. */
static mr_survey *member_of(mr_surveyor *self, mr_survey *object, mr_bytes name,
                            uint32_t position) {
    size_t low = 0, high = object->n_members;
    mr_survey *member = NULL;
    while (low < high && !member) {
        const size_t middle = (low + high) / 2;
        const int order = mr_bytes_compare(name, mr_from_binary(object->members[middle]->name));
        if (order == 0) member = object->members[middle];
        if (order < 0) high = middle;
        if (order > 0) low = middle + 1;
    }
    if (!member && object != self->root && object->n_members == MR_MAX_STRUCT_FIELDS)
        make_map(self, object);
    if (object->kinds & MR_SAW_MAP) return items_of(self, object);
    if (!member) member = insert_member(self, object, low, name);
    member->last_position = MR_MAX(member->last_position, position);
    return member;
}

static void merge(mr_surveyor *self, mr_survey *into, const mr_survey *from) {
    if (conflict(into->kinds, from->kinds)) return;
    if (from->kinds & MR_SAW_MAP) make_map(self, into);
    into->kinds |= from->kinds;
    for (size_t i = 0; i < from->n_members; i++) {
        const mr_survey *member = from->members[i];
        merge(self, member_of(self, into, mr_from_binary(member->name), member->last_position),
              member);
    }
    if (from->items) merge(self, items_of(self, into), from->items);
}

/* A look at one record. Its functions return false for a record that cannot be taken, and accept
 * NULL for the place of a value that is only to be passed over. */
typedef struct {
    mr_surveyor *surveyor;
    mr_json_cursor cursor;
    size_t depth;
    mr_misfit misfit;
} look;

MR_HOT_INLINE bool note(look *self, mr_survey *place, uint32_t kind) {
    if (!place || MR_LIKELY(place->kinds & kind)) return true;
    if (conflict(place->kinds, kind))
        return mr_misfit_say(&self->misfit, "is %s, but earlier it was %s" MR_ONE_TYPE_ADVICE,
                             family_of(kind)->name, family_of(place->kinds)->name);
    place->kinds |= kind;
    return true;
}

static mr_value_kind kind_of_number(mr_bytes text) {
    mr_int128 number;
    if (!mr_is_whole_number(text)) return MR_SAW_FRACTION;
    if (!mr_read_whole_number(text, &number) || number < INT64_MIN || number > UINT64_MAX)
        return MR_SAW_WIDE;
    if (number < 0) return MR_SAW_NEGATIVE;
    return number > INT64_MAX ? MR_SAW_UNSIGNED : MR_SAW_INTEGER;
}

static bool survey_word(look *self, mr_survey *place) {
    const mr_bytes word = mr_json_take_word(&self->cursor);
    if (word.size == 0) return false;
    if (mr_json_is_number(word)) return note(self, place, kind_of_number(word));
    if (!mr_json_is_word(word)) return false;
    switch (*word.data) {
    case 'n': return true;
    case 'N': return note(self, place, MR_SAW_NAN);
    case 't':
    case 'f': return note(self, place, MR_SAW_BOOLEAN);
    default: return note(self, place, MR_SAW_FRACTION);
    }
}

/* Leaves the string in the surveyor's `text`. */
static bool survey_string(look *self, mr_survey *place) {
    self->surveyor->text.size = 0;
    switch (mr_json_take_string(&self->cursor, &self->surveyor->text)) {
    case MR_STRING_OF_TEXT: return note(self, place, MR_SAW_TEXT);
    case MR_STRING_OF_BYTES: return note(self, place, MR_SAW_BYTES);
    case MR_STRING_NOT_UTF8: return mr_misfit_say(&self->misfit, MR_NOT_UTF8_PROBLEM);
    case MR_STRING_MALFORMED: break;
    }
    return false;
}

static bool survey_value(look *self, mr_survey *place);

static bool survey_items(look *self, mr_survey *list) {
    if (mr_json_accept(&self->cursor, ']')) return true;
    do {
        if (!survey_value(self, list ? items_of(self->surveyor, list) : NULL))
            return mr_misfit_in_item(&self->misfit);
    } while (mr_json_accept(&self->cursor, ','));
    return mr_json_accept(&self->cursor, ']');
}

static void try_hint(look *self, mr_survey *column) {
    mr_builder *hints = self->surveyor->hints;
    if (!hints || column->kinds & (MR_SAW_MISFIT | MR_SAW_DECLARED)) return;
    const bool fits = mr_builder_holds(hints, mr_from_binary(column->name), self->cursor);
    column->kinds |= fits ? MR_SAW_FIT : MR_SAW_MISFIT;
}

static bool survey_members(look *self, mr_survey *object) {
    uint32_t position = 0;
    if (mr_json_accept(&self->cursor, '}')) return true;
    do {
        mr_survey name = {0};
        if (!survey_string(self, &name) || !mr_json_accept(&self->cursor, ':')) return false;
        const mr_bytes text = mr_buffer_bytes(&self->surveyor->text);
        if (object && name.kinds & MR_SAW_BYTES) {
            if (object == self->surveyor->root)
                return mr_misfit_say(&self->misfit, "has a field whose name is not UTF-8");
            make_map(self->surveyor, object);
            object->kinds |= MR_SAW_BYTE_NAME;
        }
        mr_survey *member = object ? member_of(self->surveyor, object, text, position++) : NULL;
        if (member && object == self->surveyor->root) try_hint(self, member);
        if (survey_value(self, member)) continue;
        if (!member || member == object->items) return mr_misfit_in_item(&self->misfit);
        return mr_misfit_in_member(&self->misfit, mr_from_binary(member->name));
    } while (mr_json_accept(&self->cursor, ','));
    return mr_json_accept(&self->cursor, '}');
}

static bool survey_value(look *self, mr_survey *place) {
    if (place && place->kinds & MR_SAW_DECLARED) place = NULL;
    if (self->surveyor->field_count > MR_MAX_SURVEYED_FIELDS + 1)
        return mr_misfit_say(&self->misfit, "passes the limit of %d fields",
                             MR_MAX_SURVEYED_FIELDS);
    const char first = mr_json_peek(&self->cursor);
    if (first == '"') return survey_string(self, place);
    if (first != '[' && first != '{') return survey_word(self, place);
    if (self->depth > MR_MAX_SURVEYED_DEPTH)
        return mr_misfit_say(&self->misfit, "passes the limit of %d levels", MR_MAX_SURVEYED_DEPTH);
    self->cursor.at++;
    self->depth++;
    const bool is_taken = first == '['
                              ? note(self, place, MR_SAW_LIST) && survey_items(self, place)
                              : note(self, place, MR_SAW_OBJECT) && survey_members(self, place);
    self->depth--;
    return is_taken;
}

// NOLINTEND(misc-no-recursion)

static bool survey_record(look *self) {
    const mr_bytes name = mr_str(MR_VALUE_COLUMN);
    mr_survey *root = self->surveyor->root;
    if (mr_json_peek(&self->cursor) == '{') return survey_value(self, root);
    return survey_value(self, member_of(self->surveyor, root, name, 0)) ||
           mr_misfit_in_member(&self->misfit, name);
}

void mr_surveyor_start(mr_surveyor *surveyor) {
    *surveyor = (mr_surveyor){0};
    surveyor->root = new_place(surveyor);
}

void mr_surveyor_expect(mr_surveyor *surveyor, mr_bytes name, uint32_t position, uint32_t kinds) {
    member_of(surveyor, surveyor->root, name, position)->kinds |= kinds;
}

mr_status mr_surveyor_add(mr_surveyor *surveyor, mr_bytes record, mr_error *err) {
    look self = {.surveyor = surveyor, .cursor = {record.data, record.data + record.size}};
    if (survey_record(&self) && mr_json_is_over(&self.cursor)) return MR_OK;
    return mr_misfit_report(&self.misfit, record, err);
}

mr_status mr_surveyor_add_names(mr_surveyor *surveyor, const mr_bytes *names, size_t count,
                                mr_error *err) {
    for (uint32_t i = 0; i < count; i++) mr_surveyor_expect(surveyor, names[i], i, 0);
    if (surveyor->field_count <= MR_MAX_SURVEYED_FIELDS + 1) return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT, "the records pass the limit of %d fields for one table",
                        MR_MAX_SURVEYED_FIELDS);
}

mr_status mr_surveyor_merge(mr_surveyor *surveyor, mr_bytes packed, mr_error *err) {
    mr_survey *other = mr_message_unpack(&mr__survey__descriptor, packed);
    if (!other) return mr_error_set(err, MR_FAILED, "a task's list of types is damaged");
    merge(surveyor, surveyor->root, other);
    mr_message_free(other);
    if (surveyor->field_count <= MR_MAX_SURVEYED_FIELDS + 1) return MR_OK;
    return mr_error_set(err, MR_BAD_INPUT, "the records pass Parquet's limit here of %d fields",
                        MR_MAX_SURVEYED_FIELDS);
}

void mr_surveyor_free(mr_surveyor *surveyor) {
    free_place(surveyor, surveyor->root);
    mr_builder_free(surveyor->hints);
    mr_buffer_free(&surveyor->text);
    *surveyor = (mr_surveyor){0};
}
