#include "format/escapes.h"

#include <ctype.h>
#include <stdlib.h>

mr_bytes mr_unescape(char *text) {
    static const char NAMES[] = "nrt0\\", BYTES[] = "\n\r\t\0\\";
    char *to = text;
    for (const char *at = text; *at;) {
        const char *name = *at == '\\' && at[1] ? strchr(NAMES, at[1]) : NULL;
        if (name) {
            *to++ = BYTES[name - NAMES];
            at += 2;
        } else if (*at == '\\' && at[1] == 'x' && isxdigit((unsigned char)at[2]) &&
                   isxdigit((unsigned char)at[3])) {
            *to++ = (char)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
            at += 4;
        } else {
            *to++ = *at++;
        }
    }
    return mr_bytes_between(text, to);
}
