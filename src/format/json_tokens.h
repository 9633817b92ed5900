/* Finds where each token of some JSON starts, with simdjson's first stage. That knows only strings
 * and punctuation, so the tokens' order and spelling are for the caller to check. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MR_JSON_END_TOKENS = 4 };

typedef struct mr_json_tokenizer mr_json_tokenizer;

/* Makes *tokenizer if it is NULL. The offsets live until the next call, and MR_JSON_END_TOKENS
 * more that are `size` follow them. Returns NULL if a string is not closed or holds a control
 * character. Bytes that are not UTF-8 pass. */
const uint32_t *mr_json_tokenize(mr_json_tokenizer **tokenizer, const char *text, size_t size,
                                 size_t *count);
/* Accepts NULL. */
void mr_json_tokenizer_free(mr_json_tokenizer *tokenizer);

#ifdef __cplusplus
}
#endif
