/* Parses the input as select's -p where=.
 *
 * A refusal must name a place within the text. An accepted condition must jump only forwards, be
 * able both to accept and to reject, and come out the same when it is put in parentheses. */
#include "support.h"

#include "../../apps/where.h"

static void check_jumps(const condition *where) {
    for (int i = 0; i < where->count; i++) {
        const comparison *each = &where->comparisons[i];
        require(each->field && each->value && each->holds_for && each->if_true != each->if_false);
        require(each->if_true == ACCEPT || (each->if_true > i && each->if_true < where->count));
        require(each->if_false == REJECT || (each->if_false > i && each->if_false < where->count));
    }
}

static void check_in_parentheses(const char *text, const condition *where) {
    condition again;
    /* One more may be too many, and a bare word's open quote would take in the closing one. */
    if (parse_condition(temp_own(mr_sprintf("(%s)", text)), &again)) {
        require(again.count == where->count);
        for (int i = 0; i < where->count; i++) {
            const comparison *a = &where->comparisons[i], *b = &again.comparisons[i];
            require(strcmp(a->field, b->field) == 0 && strcmp(a->value, b->value) == 0);
            require(a->if_true == b->if_true && a->if_false == b->if_false);
        }
    } else {
        require(strchr(text, '"') || strlen(text) > MAX_NESTING);
    }
    free_condition(&again);
}

void fuzz_one(mr_bytes input) {
    const char *text = temp_string(input);
    condition where;
    if (parse_condition(text, &where)) {
        require(where.count > 0 && !where.fault);
        check_jumps(&where);
        check_in_parentheses(text, &where);
    } else {
        require(where.fault && where.fault_place <= strlen(text));
    }
    free_condition(&where);
}
