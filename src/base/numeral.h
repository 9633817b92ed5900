/* How numbers are written. Everything that reads one from a user's data comes through here.
 *
 * A number is [+-]digits[.digits][e[+-]digits], or [+-]inf or infinity in any case. `point` is the
 * byte before its fraction: '.', or what --decimal gives. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

enum {
    MR_MAX_EXPONENT = 999999999, /* A larger one is read as this. */
    MR_DOUBLE_TEXT_SIZE = 32,
};

/* A number in pieces, which borrow its text. It may have any length. */
typedef struct {
    bool negative, is_infinite;
    mr_bytes whole, fraction; /* Digits. One of them may be empty. */
    int64_t exponent;
} mr_numeral;

/* Takes the longest number off the front of `text`, after any blanks. Returns false if there is
 * none. It takes no infinity, which would be the start of "information". */
bool mr_numeral_take(mr_bytes *text, char point, mr_numeral *out);
/* Returns whether all of `text` is a number, with or without blanks around it. */
bool mr_numeral_read(mr_bytes text, char point, mr_numeral *out);
/* Fails with MR_APP_FAILED for a text that is no number, naming the option that would settle it. */
mr_status mr_numeral_refuse(mr_bytes text, char point, mr_error *err);

/* The nearest double. */
double mr_numeral_to_double(const mr_numeral *number);
/* The fewest digits that read back as this double, as in 5, 2.25, 1e-05 and Infinity. */
mr_bytes mr_double_format(double number, char room[static MR_DOUBLE_TEXT_SIZE]);
