/* Outputs each record in hexadecimal, or with -p undo=yes the bytes that its digits stand for. */
#include <millrace.h>

enum { MAX_BYTES = 64 };

static const char digits[] = "0123456789abcdef";

static int encode(mr_task *task, mr_bytes record) {
    char text[2 * MAX_BYTES];
    if (record.size > MAX_BYTES) return mr_fail(task, "the record is too long");
    for (size_t i = 0; i < record.size; i++) {
        unsigned char byte = (unsigned char)record.data[i];
        text[2 * i] = digits[byte / 16];
        text[2 * i + 1] = digits[byte % 16];
    }
    return mr_emit(task, (mr_bytes){text, 2 * record.size}, MR_NO_VALUE);
}

static int value_of(char digit) {
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static int decode(mr_task *task, mr_bytes text) {
    char record[MAX_BYTES];
    size_t size = text.size / 2;
    if (size > MAX_BYTES) return mr_fail(task, "the line is too long");
    for (size_t i = 0; i < size; i++)
        record[i] = (char)(16 * value_of(text.data[2 * i]) + value_of(text.data[2 * i + 1]));
    return mr_emit(task, (mr_bytes){record, size}, MR_NO_VALUE);
}

static int map(mr_task *task, mr_bytes record) {
    return mr_param(task, "undo") ? decode(task, record) : encode(task, record);
}

MR_APP(.name = "hex", .params = "undo", .flags = MR_MAP_ONLY, .map = map);
