/* Typed JSON: how Python's values pass between steps. The extension includes this too.
 *
 * Every record is a JSON object, so every app finds its fields as in any JSON Lines. What JSON
 * lacks is marked in ways that outlast an app's copying: see docs/formats.md. */
#pragma once

/* Raised with any change to these, or to the extension's keys and values. */
enum { MR_TYPED_VERSION = 1 };

/* Opens an object that stands for a record which is no dict. Its members are "line" for a str,
 * "key" and "value" for a pair, "1", "2" and so on for another tuple, or else "value". An app that
 * makes a new object of them writes no such blanks, and so makes a dict. */
#define MR_TYPED_WRAPPER "{ \t"
#define MR_TYPED_LINE MR_TYPED_WRAPPER "\"line\":"

/* Opens a marked string. It is half of a surrogate pair, which no text starts with. A letter
 * follows. */
#define MR_TYPED_MARK "\"\\udfff"
enum {
    MR_TYPED_BYTES = 'b', /* A character for each byte follows, so they sort as the bytes do. */
    MR_TYPED_STR = 's',   /* Likewise, for the UTF-8 of a str that JSON would alter. */
    MR_TYPED_NAME = 'k',  /* Likewise, for the typed JSON of a dict's key that is no str. */
    MR_TYPED_TUPLE = 't', /* Nothing follows. It is an array's last item, so the rest keep their
                             places. */
};
#define MR_TYPED_BYTES_MARK MR_TYPED_MARK "b"
#define MR_TYPED_TUPLE_MARK MR_TYPED_MARK "t\""
