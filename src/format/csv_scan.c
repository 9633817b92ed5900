/* CSV's syntax is the state machine in `step`, which is also the portable code.
 *
 * The vector code takes each quote in a block to enter or leave quotes, so that a running
 * parity gives all the bytes inside. That is right if every quote that enters stands at a
 * field's start and every one that leaves at its end, which two more masks check. Any other block,
 * such as one with the inch mark of `5" pipe`, goes through the state machine. */
#include "format/csv_scan.h"

#include "base/vector.h"

enum { BLOCK = 64, RUN = 16 /* The blocks that are scanned at a time. */ };

/* A bit for each byte of a block that is outside quotes and ends a field, or a row as well. */
typedef struct {
    uint64_t fields, rows;
} ends;

MR_HOT_INLINE mr_csv_state step(mr_csv_state state, char byte, bool is_end, char escape) {
    switch (state) {
    case MR_CSV_FIELD_START:
        if (byte == '"') return MR_CSV_QUOTED;
        return is_end || byte == ' ' ? MR_CSV_FIELD_START : MR_CSV_BARE;
    case MR_CSV_BARE: return is_end ? MR_CSV_FIELD_START : MR_CSV_BARE;
    case MR_CSV_QUOTED:
        if (byte == '"') return MR_CSV_CLOSED;
        return escape && byte == escape ? MR_CSV_ESCAPED : MR_CSV_QUOTED;
    case MR_CSV_ESCAPED: return MR_CSV_QUOTED;
    case MR_CSV_CLOSED:
    case MR_CSV_TRAILING:
        if (byte == '"' && state == MR_CSV_CLOSED) return MR_CSV_QUOTED;
        if (is_end) return MR_CSV_FIELD_START;
        return byte == ' ' ? MR_CSV_TRAILING : MR_CSV_MALFORMED;
    case MR_CSV_MALFORMED: break;
    }
    return MR_CSV_MALFORMED;
}

static ends scan_bytes(mr_bytes block, mr_row_syntax syntax, mr_csv_state *state) {
    ends found = {0};
    mr_csv_state now = *state;
    for (size_t i = 0; i < block.size; i++) {
        const char byte = block.data[i];
        const bool ends_row = byte == '\n' || (byte == '\r' && syntax.quotes);
        const bool is_end = ends_row || mr_is_separator(syntax, byte);
        if (syntax.quotes) now = step(now, byte, is_end, syntax.escape);
        if (!is_end || now != MR_CSV_FIELD_START) continue;
        found.fields |= (uint64_t)1 << i;
        found.rows |= (uint64_t)ends_row << i;
    }
    *state = now;
    return found;
}

#ifdef MR_VECTOR
MR_VECTOR MR_HOT_INLINE uint64_t find(const char *block, char byte) {
    return mr_vectors_mask(mr_vectors_equal(mr_vectors_load(block), byte));
}

MR_VECTOR MR_HOT_INLINE uint64_t find_line_ends(const char *block) {
    const mr_vectors bytes = mr_vectors_load(block);
    return mr_vectors_mask(
        mr_vectors_or(mr_vectors_equal(bytes, '\n'), mr_vectors_equal(bytes, '\r')));
}

MR_VECTOR static size_t scan_unquoted(const char *text, size_t count, char separator, ends *out) {
    for (size_t i = 0; i < count; i++, text += BLOCK) {
        const uint64_t rows = find(text, '\n');
        out[i] = (ends){rows | find(text, separator), rows};
    }
    return count;
}

/* The state after text that ends outside quotes, and not in a closing one. */
static mr_csv_state state_after(mr_bytes text, char separator, mr_csv_state before) {
    for (size_t i = text.size; i-- > 0;) {
        const char byte = text.data[i];
        if (byte == separator || byte == '\n' || byte == '\r') return MR_CSV_FIELD_START;
        if (byte != ' ') return MR_CSV_BARE;
    }
    return before;
}

/* Scans up to `count` blocks, as far as their quotes are regular. Returns how many. */
MR_VECTOR static size_t scan_regular(const char *text, size_t count, mr_row_syntax syntax,
                                     mr_csv_state *state, ends *out) {
    if (*state == MR_CSV_ESCAPED || *state >= MR_CSV_TRAILING) return 0;
    const char separator = syntax.separator, escape = syntax.escape;
    uint64_t was_inside = -(uint64_t)(*state == MR_CSV_QUOTED);
    uint64_t was_closing = *state == MR_CSV_CLOSED, was_end = *state == MR_CSV_FIELD_START;
    size_t done = 0;
    for (const char *block = text; done < count; done++, block += BLOCK) {
        const uint64_t rows = find_line_ends(block), fields = rows | find(block, separator);
        const uint64_t quotes = find(block, '"');
        if (!(quotes | was_inside | was_closing)) {
            out[done] = (ends){fields, rows};
            was_end = fields >> (BLOCK - 1);
            continue;
        }
        const uint64_t inside = mr_running_parity(quotes) ^ was_inside;
        const uint64_t closing = quotes & ~inside, after_closing = closing << 1 | was_closing;
        const uint64_t may_open = fields << 1 | was_end | after_closing;
        uint64_t odd = (quotes & inside & ~may_open) | (after_closing & ~(fields | quotes));
        if (MR_UNLIKELY(escape)) odd |= find(block, escape) & inside;
        if (MR_UNLIKELY(odd)) break;
        out[done] = (ends){fields & ~inside, rows & ~inside};
        was_inside = -(inside >> (BLOCK - 1));
        was_closing = closing >> (BLOCK - 1);
        was_end = fields >> (BLOCK - 1);
    }
    if (was_inside || was_closing)
        *state = was_inside ? MR_CSV_QUOTED : MR_CSV_CLOSED;
    else
        *state = state_after((mr_bytes){text, done * BLOCK}, separator, *state);
    return done;
}
#endif

/* Scans as many whole blocks as vector code can, and returns how many. */
static size_t scan_vectors(const char *text, size_t count, mr_row_syntax syntax,
                           mr_csv_state *state, ends *out) {
#ifdef MR_VECTOR
    if (mr_cpu_has_vectors() && !syntax.blanks)
        return syntax.quotes ? scan_regular(text, count, syntax, state, out)
                             : scan_unquoted(text, count, syntax.separator, out);
#endif
    return 0;
}

/* Scans from one to RUN blocks at the front of the text, and returns how many. */
static size_t scan_run(mr_bytes text, mr_row_syntax syntax, mr_csv_state *state, ends out[RUN]) {
    const size_t done = scan_vectors(text.data, MR_MIN(text.size / BLOCK, RUN), syntax, state, out);
    if (done > 0) return done;
    *out = scan_bytes((mr_bytes){text.data, MR_MIN(text.size, BLOCK)}, syntax, state);
    return 1;
}

static size_t after_highest(uint64_t bits) {
    return BLOCK - (size_t)__builtin_clzll(bits);
}

/* Returns the offset after the last byte that ended a row, or with `of_field` a field; else 0. */
static size_t find_last_end(mr_bytes text, mr_row_syntax syntax, bool of_field,
                            mr_csv_state *state) {
    size_t size = 0;
    for (size_t at = 0, count; at < text.size && *state != MR_CSV_MALFORMED; at += count * BLOCK) {
        ends found[RUN];
        count = scan_run(mr_bytes_after(text, at), syntax, state, found);
        for (size_t i = count; i-- > 0;) {
            const uint64_t bits = of_field ? found[i].fields : found[i].rows;
            if (!bits) continue;
            size = at + i * BLOCK + after_highest(bits);
            break;
        }
    }
    return size;
}

/* The number of bits varies from block to block, so a loop over just those would be mispredicted.
 * These two write several at a time, and the next block overwrites the surplus. `volatile` keeps
 * the compiler from gathering the stores into vectors, which is slower. */
MR_HOT_INLINE void put_starts(volatile uint32_t *to, uint64_t fields, uint32_t base) {
    const uint64_t last = (uint64_t)1 << (BLOCK - 1);
    do {
#pragma GCC unroll 12
        for (int i = 0; i < 12; i++, fields &= fields - 1)
            *to++ = base + (uint32_t)__builtin_ctzll(fields | last);
    } while (fields);
}

MR_HOT_INLINE uint32_t take_row_end(ends *found) {
    const uint64_t through = found->rows ^ (found->rows - 1);
    found->rows &= found->rows - 1;
    return (uint32_t)__builtin_popcountll(found->fields & through);
}

MR_HOT_INLINE void put_firsts(volatile uint32_t *to, ends found, uint32_t base) {
    *to++ = base + take_row_end(&found);
    *to++ = base + take_row_end(&found);
    while (found.rows) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) *to++ = base + take_row_end(&found);
    }
}

MR_HOT_INLINE void mark_rows(mr_bytes text, mr_row_syntax syntax, size_t most,
                             mr_row_marks *marks) {
    mr_csv_state state = MR_CSV_FIELD_START;
    size_t fields = 0, rows = 0;
    marks->starts[0] = marks->firsts[0] = 0;
    for (size_t at = 0; at < text.size && rows < most && fields < MR_MAX_MARKS;) {
        ends found[RUN];
        const size_t count = scan_run(mr_bytes_after(text, at), syntax, &state, found);
        for (size_t i = 0; i < count && rows < most && fields < MR_MAX_MARKS; i++, at += BLOCK) {
            const ends block = found[i];
            if (!block.fields) continue;
            put_starts(marks->starts + fields + 1, block.fields, (uint32_t)at + 1);
            put_firsts(marks->firsts + rows + 1, block, (uint32_t)fields);
            fields += (size_t)__builtin_popcountll(block.fields);
            rows += (size_t)__builtin_popcountll(block.rows);
        }
    }
    marks->rows = MR_MIN(rows, most);
}

#ifdef MR_VECTOR
MR_VECTOR static void mark_rows_vector(mr_bytes text, mr_row_syntax syntax, size_t most,
                                       mr_row_marks *marks) {
    mark_rows(text, syntax, most, marks);
}
#endif

/* Up to the next quote there is nothing to follow: only the last line there matters, and inside
 * quotes, nothing. Returns how many bytes can be passed over, and sets *ends_row if they end one.
 */
static size_t skip_to_quote(mr_bytes text, mr_row_syntax syntax, mr_csv_state *state,
                            size_t *to_quote, bool *ends_row) {
    const char *quote = memchr(text.data, '"', text.size);
    *to_quote = quote ? (size_t)(quote - text.data) : text.size;
    const char *newline = *state <= MR_CSV_BARE ? memrchr(text.data, '\n', *to_quote) : NULL;
    *ends_row = newline;
    if (!newline) return *state == MR_CSV_QUOTED && !syntax.escape ? *to_quote : 0;
    *state = MR_CSV_FIELD_START;
    return (size_t)(newline + 1 - text.data);
}

/* Where quotes are rare, it follows just the few blocks around each. Where they are not, it
 * follows ever longer stretches before it tries to skip again. */
size_t mr_csv_scan(mr_bytes text, mr_row_syntax syntax, mr_csv_state *state) {
    assert(syntax.quotes);
    size_t rows = 0, stretch = BLOCK;
    for (size_t at = 0; at < text.size && *state != MR_CSV_MALFORMED;) {
        size_t to_quote;
        bool ends_row;
        const size_t skipped =
            skip_to_quote(mr_bytes_after(text, at), syntax, state, &to_quote, &ends_row);
        at += skipped;
        if (ends_row) rows = at;
        stretch = skipped > 4 * (size_t)BLOCK ? BLOCK : 2 * stretch;
        const size_t size =
            MR_MIN(((to_quote - skipped) / BLOCK + 1) * BLOCK + stretch, text.size - at);
        const size_t more = find_last_end((mr_bytes){text.data + at, size}, syntax, false, state);
        if (more > 0) rows = at + more;
        at += size;
    }
    return rows;
}

size_t mr_csv_last_field(mr_bytes rows, mr_row_syntax syntax) {
    mr_csv_state state = MR_CSV_FIELD_START;
    return find_last_end(rows, syntax, true, &state);
}

void mr_mark_rows(mr_bytes text, mr_row_syntax syntax, size_t most, mr_row_marks *marks) {
    assert(most <= MR_MAX_ROWS && text.size < UINT32_MAX);
#ifdef MR_VECTOR
    if (mr_cpu_has_vectors()) {
        mark_rows_vector(text, syntax, most, marks);
        return;
    }
#endif
    mark_rows(text, syntax, most, marks);
}
