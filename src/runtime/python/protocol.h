/* What an executor and its Python interpreter say to each other. The extension includes this too.
 * Both are on one machine, so numbers are in its byte order.
 *
 * They take turns, so a slot keeps one core busy. The engine sends a request, and the interpreter
 * answers DONE or FAILED. Before that it may say OUTPUT or MORE any number of times, and waits for
 * a reply to each. While it waits after OUTPUT, it may be asked to COMBINE. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Raised with any change to this file. */
enum { MR_PY_PROTOCOL = 1 };

/* The interpreter's descriptors: a socket for frames, and memory that holds an mr_py_shared. */
enum { MR_PY_SOCKET = 3, MR_PY_MEMORY = 4 };

/* Either side sends what it has gathered once it has this much. */
enum { MR_PY_BATCH_SIZE = 128 << 10 };

typedef enum {
    /* Requests. */
    MR_PY_START,      /* An attempt. The payload is an mr_py_task. */
    MR_PY_BEGIN_FILE, /* An mr_py_file, and then the file's name. */
    MR_PY_LINES,      /* Lines that end in LF, though the last need not. */
    MR_PY_RECORDS,    /* INPUT entries. */
    MR_PY_END_FILE,
    MR_PY_COMBINE, /* The keys and values then come in reply to MORE. */
    MR_PY_REDUCE,  /* Likewise. */
    MR_PY_FINISH,  /* The attempt. */

    /* Replies. */
    MR_PY_GO_ON,  /* To OUTPUT. */
    MR_PY_GROUPS, /* To MORE: KEY entries, each followed by VALUE entries. Empty at the end. */
    MR_PY_ABORT,  /* To either: the request is to fail at once. */

    /* From the interpreter. The first three carry entries of output. */
    MR_PY_OUTPUT,
    MR_PY_MORE,
    MR_PY_DONE,
    MR_PY_FAILED, /* The message. */
} mr_py_frame_kind;

/* Its payload has `size` bytes, which follow it unless they are in shared memory. */
typedef struct {
    uint16_t kind;
    uint16_t is_shared;
    uint32_t skips; /* From the engine: how many more bad records may be left out. */
    uint64_t size;
    uint64_t offset; /* LINES: of the first in its file. */
} mr_py_frame;

typedef struct {
    uint32_t slot;
    bool is_reduce;
    bool feeds_shuffle; /* Map's pairs are to be encoded, and not written as records. */
    bool echoes;        /* Reduce is only to pass on its pairs. */
    bool may_skip;      /* Some bad records. */
    bool is_singly;     /* No batch may hold items of two records. */
    bool wants_keys;    /* What reduce makes of a key must follow a KEY entry. */
    bool writes_lines;  /* A record may come as a LINE entry. */
} mr_py_task;

/* What a file's records are. */
typedef enum { MR_PY_TEXT, MR_PY_BYTES, MR_PY_JSON, MR_PY_TYPED_JSON } mr_py_form;

typedef struct {
    uint8_t form;  /* mr_py_form */
    bool drops_cr; /* LINES: the CR of a CRLF is no part of a line. */
} mr_py_file;

/* An entry has a key, a value and a number. One that needs just one text has it as its key. */
typedef enum {
    /* From the engine. */
    MR_PY_INPUT, /* A record, with its offset. If the two differ, the value is how its file has it.
                  */
    MR_PY_VALUE,

    /* In either direction. */
    MR_PY_KEY, /* From the engine, a value is the reason to skip it. */

    /* To the engine. */
    MR_PY_RECORD,         /* In typed JSON. */
    MR_PY_LINE,           /* A record that is no dict, as a result has it in text. */
    MR_PY_PAIR,           /* For the shuffle. */
    MR_PY_NUMBER,         /* A pair to fold, whose value is `number`. */
    MR_PY_COUNT,          /* Adds `number` to the counter that the key names. */
    MR_PY_SKIPPED_RECORD, /* The record, the reason, and its offset. */
    MR_PY_SKIPPED_KEY,    /* The key as a person would write it, and the reason. */
    MR_PY_REJECT,         /* And above: as RECORD, for that much later a named output. */
} mr_py_entry_kind;

/* Its key and its value follow it. */
typedef struct __attribute__((packed)) {
    uint16_t kind;
    uint32_t key_size, value_size;
    int64_t number;
} mr_py_entry;

/* What the interpreter is working on. It outlasts a crash, and shows that a long call is no hang.
 */
typedef struct {
    volatile uint64_t offset; /* Of the record in hand or a batch's first; or a KEY's `number`. */
    volatile uint64_t pulse;  /* Counts the keys that have been begun. */
    volatile uint8_t doing;   /* mr_py_activity */
    volatile uint8_t in_batch;
    volatile uint8_t blames_machine;
    volatile uint32_t key_size;
    char key[128]; /* The first bytes of the key in hand, as a person would write it. */
} mr_py_place;

typedef enum {
    MR_PY_LOADING,
    MR_PY_SETTING_UP,
    MR_PY_MAPPING,
    MR_PY_COMBINING,
    MR_PY_REDUCING,
    MR_PY_BETWEEN, /* No one record or key is to blame. */
} mr_py_activity;

enum { MR_PY_SHARED_SIZE = 1 << 20, MR_PY_PADDING = 64 };

/* A payload that fits here spares the socket's copying. It is read in place, so a request to
 * combine, which interrupts another, must not use these. */
typedef struct {
    mr_py_place place;
    _Alignas(MR_PY_PADDING) char input[MR_PY_SHARED_SIZE]; /* Of LINES and RECORDS. */
    char output[MR_PY_SHARED_SIZE + MR_PY_PADDING];
} mr_py_shared;
