/* For -p typed=yes: respells cells so that those which Python takes for equal have equal bytes.
 * 1, 1.0 and true are one value, and an object's members have no order. Numbers sort by value. */
#pragma once

#include <millrace.h>

#include "buffer.h"
#include "switches.h"

#include <stdlib.h>

enum { DEEPEST_RESPELT = 256 }; /* Anything deeper is compared as it is written. */

/* What is left of some JSON, and where its new spelling goes. */
typedef struct {
    mr_task *task;
    size_t row;
    const char *at, *end;
    buffer *out;
} respeller;

static inline int read_typed_parameter(mr_task *task, bool *is_typed) {
    int choice = 0;
    const int failed = read_switch(task, "typed", &choice);
    *is_typed = choice && mr_input_table(task, 0).is_json;
    return failed;
}

static inline bool is_one_of(char byte, const char *set) {
    return byte && strchr(set, byte);
}

/* Returns whether anything is left. */
static inline bool skip_layout(respeller *self) {
    while (self->at < self->end && is_one_of(*self->at, " \t\r\n,:")) self->at++;
    return self->at < self->end;
}

static inline int respell_string(respeller *self) {
    const char *start = self->at++;
    for (bool is_escaped = false; self->at < self->end;) {
        const char byte = *self->at++;
        if (byte == '"' && !is_escaped) break;
        is_escaped = byte == '\\' && !is_escaped;
    }
    return append(self->task, self->out, (mr_bytes){start, (size_t)(self->at - start)});
}

static inline int respell_word(respeller *self) {
    const char *start = self->at++;
    while (self->at < self->end && !is_one_of(*self->at, " \t\r\n,:]}")) self->at++;
    mr_cell word = {{start, (size_t)(self->at - start)}, MR_CELL_NUMBER};
    if (*start == 't' || *start == 'f') word.text = mr_str(*start == 't' ? "1" : "0");
    if (!is_one_of(*word.text.data, "-0123456789I"))
        return append(self->task, self->out, word.text);
    const int order = MR_AS_FLOAT;
    mr_bytes code;
    return mr_order_row(self->task, self->row, &word, &order, 1, &code) ||
           append_byte(self->task, self->out, '#') || append(self->task, self->out, code);
}

static inline int compare_members(const void *one, const void *other) {
    const buffer *a = one, *b = other;
    const int order = memcmp(a->data, b->data, a->size < b->size ? a->size : b->size);
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

// NOLINTBEGIN(misc-no-recursion): no deeper than DEEPEST_RESPELT.

static inline int respell(respeller *self, int depth);

static inline int respell_items(respeller *self, int depth) {
    while (skip_layout(self) && *self->at != ']')
        if (respell(self, depth)) return 1;
    return 0;
}

static inline int respell_members(respeller *self, int depth) {
    buffer *out = self->out, list = {0};
    int failed = 0;
    while (!failed && skip_layout(self) && *self->at != '}') {
        buffer member = {0};
        self->out = &member;
        failed = respell_string(self) || respell(self, depth) ||
                 append(self->task, &list, (mr_bytes){(const char *)&member, sizeof member});
        if (failed) free(member.data);
    }
    self->out = out;
    buffer *members = (void *)list.data;
    const size_t count = list.size / sizeof *members;
    if (count > 1) qsort(members, count, sizeof *members, compare_members);
    for (size_t i = 0; i < count; i++) {
        failed = failed || append(self->task, out, bytes_of(&members[i]));
        free(members[i].data);
    }
    free(members);
    return failed;
}

static inline int respell(respeller *self, int depth) {
    if (!skip_layout(self)) return 0;
    const char *start = self->at;
    if (*start == '"') return respell_string(self);
    if (*start != '[' && *start != '{') return respell_word(self);
    if (depth == DEEPEST_RESPELT) {
        self->at = self->end;
        return append(self->task, self->out, (mr_bytes){start, (size_t)(self->end - start)});
    }
    self->at++;
    if (append_byte(self->task, self->out, *start) ||
        (*start == '[' ? respell_items : respell_members)(self, depth + 1))
        return 1;
    if (self->at < self->end) self->at++;
    return append_byte(self->task, self->out, '!'); /* Below any item, so the shorter is first. */
}

// NOLINTEND(misc-no-recursion)

static inline bool is_respelt(mr_cell cell) {
    return cell.kind == MR_CELL_NUMBER || cell.kind == MR_CELL_JSON;
}

/* Changes some cells of a batch's row, for mr_make_key with MR_TYPED_KEY. They live until the next
 * call. */
static inline int respell_cells(mr_task *task, size_t row, mr_cell *cells, size_t count) {
    static buffer texts;
    texts.size = 0;
    for (mr_cell *cell = cells; cell < cells + count; cell++) {
        if (!is_respelt(*cell)) continue;
        const size_t start = texts.size;
        respeller json = {task, row, cell->text.data, cell->text.data + cell->text.size, &texts};
        if (respell(&json, 0)) return 1;
        *cell = (mr_cell){{NULL, texts.size - start}, MR_CELL_JSON};
    }
    const char *next = bytes_of(&texts).data; /* Only now has it stopped moving. */
    for (mr_cell *cell = cells; cell < cells + count; cell++) {
        if (!is_respelt(*cell)) continue;
        cell->text.data = next;
        next += cell->text.size;
    }
    return 0;
}
