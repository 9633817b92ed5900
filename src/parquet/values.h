/* How each Arrow type is written in a record, which is one JSON object with a member for every
 * column. With the schema, the text gives the value back exactly.
 *
 * - null, booleans and integers: null, true, -5, 18446744073709551615
 * - floats: the fewest digits that give a float or a double: 5.0, 1e+300, -0.0, NaN, -Infinity
 * - decimals: a number with just `scale` decimals: 12.50
 * - text: a string, in which only ", \ and control characters are escaped
 * - binary: a string, in base64 with padding; but arrow.uuid has a UUID's usual form
 * - dates: "2024-02-29". A year outside 0 to 9999 has a sign: "+10000-01-01".
 * - times: "13:05:00", then 3, 6 or 9 decimals as the unit has, unless all are 0
 * - timestamps: "2024-02-29T13:05:00.250", likewise. With any zone it is UTC, and ends in Z.
 * - durations: the count of their units
 * - lists and structs: [1,2] and {"a":1}
 * - maps: with keys of text {"k":1}; with any others [{"key":5,"value":1}]
 * - dictionaries: as their values */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "parquet/arrow.h"

/* A type, ready for writing its values. */
typedef struct mr_value_type mr_value_type;

/* A type that has no text is MR_BAD_INPUT. Free *out even on failure. */
mr_status mr_value_type_new(const struct ArrowSchema *schema, mr_value_type **out, mr_error *err);
/* Accepts NULL. */
void mr_value_type_free(mr_value_type *type);
/* The type of a dictionary's values, or NULL if this is none. */
const mr_value_type *mr_value_dictionary(const mr_value_type *type);

/* Appends a JSON string. */
void mr_write_json_string(mr_bytes text, mr_buffer *out);
/* Appends one value as JSON. Returns false if it is an index outside its dictionary. */
bool mr_write_value(const mr_value_type *type, const struct ArrowArray *array, int64_t row,
                    mr_buffer *out);
/* Appends the texts of an array's cells, as the JSON would give them, and notes where in `out` each
 * ends. Returns false likewise. */
bool mr_write_cells(const mr_value_type *type, const struct ArrowArray *array, mr_buffer *out,
                    uint32_t *ends, uint8_t *kinds);
/* Gives each row as the mr_decimal that its text would be read as, and a null MR_MISSING_SCALE.
 * Returns false unless all are short decimals. */
bool mr_write_numbers(const mr_value_type *type, const struct ArrowArray *array, int64_t *units,
                      uint8_t *scales);
/* Gives each row's place in the array's dictionary, and for a null the place after its last.
 * Returns false likewise. */
bool mr_write_codes(const mr_value_type *type, const struct ArrowArray *array, uint32_t *codes);
