#include "format/json_tokens.h"

#include <simdjson.h>

extern "C" [[noreturn]] void mr_out_of_memory(void);

struct mr_json_tokenizer {
    std::unique_ptr<simdjson::internal::dom_parser_implementation> parser;
};

static void make_room(mr_json_tokenizer **tokenizer, size_t size) {
    if (!*tokenizer) *tokenizer = new (std::nothrow) mr_json_tokenizer;
    if (!*tokenizer) mr_out_of_memory();
    auto &parser = (*tokenizer)->parser;
    if (parser && parser->capacity() >= size) return;
    parser.reset();
    const size_t capacity = size + size / 2 + 64, depth = 1;
    if (simdjson::get_active_implementation()->create_dom_parser_implementation(capacity, depth,
                                                                                parser))
        mr_out_of_memory();
}

const uint32_t *mr_json_tokenize(mr_json_tokenizer **tokenizer, const char *text, size_t size,
                                 size_t *count) {
    make_room(tokenizer, size);
    auto &parser = *(*tokenizer)->parser;
    const auto error = parser.stage1(reinterpret_cast<const uint8_t *>(text), size,
                                     simdjson::stage1_mode::regular);
    if (error && error != simdjson::EMPTY && error != simdjson::UTF8_ERROR) return nullptr;
    *count = error == simdjson::EMPTY ? 0 : parser.n_structural_indexes;
    for (size_t i = 0; i < MR_JSON_END_TOKENS; i++)
        parser.structural_indexes[*count + i] = static_cast<uint32_t>(size);
    return parser.structural_indexes.get();
}

void mr_json_tokenizer_free(mr_json_tokenizer *tokenizer) {
    delete tokenizer;
}
