#include "support.h"

#include "base/cpu.h"
#include "base/scan.h"

#include <utf8proc.h>

static const char *const PIECES[] = {"a",
                                     "Z",
                                     "word",
                                     " ",
                                     "\n",
                                     "@",
                                     "[",
                                     "`",
                                     "{",
                                     "7", /* Then letters and not, of each width. */
                                     "é",
                                     "×",
                                     "語",
                                     "—",
                                     "𐐀",
                                     "😀",
                                     "\xcc\x81", /* Then bytes that are not UTF-8. */
                                     "\x80",
                                     "\xff",
                                     "\xc3",
                                     "\xe8\xaa",
                                     "\xf0\x90\x90",
                                     "\xc1\x81",
                                     "\xe0\x83\xa9", /* An overlong é. */
                                     "\xed\xa0\x80",
                                     "\xf4\x90\x80\x80"};
enum { ASCII_PIECES = 10, VALID_PIECES = 17 };

static mr_bytes random_text(size_t size, size_t kinds) {
    char *data = temp_memory(size);
    for (size_t at = 0; at < size;) {
        const char *piece = PIECES[random_below(kinds)];
        while (*piece && at < size) data[at++] = *piece++;
    }
    return (mr_bytes){data, size};
}

static record_list *split_naively(mr_bytes text, bool *invalid) {
    record_list *words = records_new();
    for (bool in_word = false; text.size > 0;) {
        utf8proc_int32_t code;
        utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text.data,
                                                   (utf8proc_ssize_t)text.size, &code);
        bool letter = length > 0 && *utf8proc_category_string(code) == 'L';
        size_t step = length > 0 ? (size_t)length : 1;
        if (length < 0) *invalid = true;
        if (letter && !in_word) records_add(words, (mr_bytes){text.data, 0}, MR_NO_VALUE);
        if (letter) words->items[words->count - 1].key.size += step;
        in_word = letter;
        text = mr_bytes_after(text, step);
    }
    return words;
}

static void check_words(mr_bytes text, size_t capacity) {
    bool has_invalid = false;
    record_list *expected = split_naively(text, &has_invalid);
    mr_bytes *words = temp_memory(capacity * sizeof *words);
    for (int portable = 0; portable < 2; portable++) {
        mr_cpu_set_portable(portable);
        record_list *found = records_new();
        mr_bytes rest = text;
        mr_word_scan scan = {0};
        for (size_t count; (count = mr_scan_words(&rest, words, capacity, &scan)) > 0;)
            for (size_t i = 0; i < count; i++) records_add(found, words[i], MR_NO_VALUE);
        require(records_equal(found, expected) && scan.invalid == has_invalid && rest.size == 0,
                "%zu bytes, capacity %zu, portable %d", text.size, capacity, portable);
    }
}

static void vector_and_portable_words_equal_a_naive_split(void **state) {
    static const size_t kinds[] = {3, ASCII_PIECES, VALID_PIECES, MR_COUNT(PIECES)};
    for (size_t i = 0; i < MR_COUNT(kinds); i++) {
        for (size_t size = 0; size < 400; size++)
            check_words(random_text(size, kinds[i]), 1 + random_below(40));
        for (size_t capacity = 1; capacity <= 2048; capacity *= 2)
            check_words(random_text(10000, kinds[i]), capacity);
    }
}

/* Neighbouring characters of any two or three bytes, which need not be UTF-8, so that a block has
 * many from each of a few rows. */
static void every_row_of_characters_splits_as_a_naive_split_does(void **state) {
    enum { SIZE = 400 };
    for (unsigned row = 0; row < 32 + 32 * 64; row++) {
        uint8_t *text = temp_memory(SIZE), *at = text;
        while (at + 4 < text + SIZE) {
            const size_t near = row + random_below(2);
            *at++ = (uint8_t)(near < 32 ? 0xc0 + near : 0xe0 + (near - 32) / 64);
            if (near >= 32) *at++ = (uint8_t)(0x80 + (near - 32) % 64);
            *at++ = (uint8_t)(0x80 + random_below(64));
            if (random_below(8) == 0) *at++ = (uint8_t)(row % 2 ? ' ' : random_below(256));
        }
        check_words(mr_bytes_between((char *)text, (char *)at), 64);
    }
}

static void a_character_may_straddle_a_block_edge(void **state) {
    for (size_t piece = 0; piece < MR_COUNT(PIECES); piece++)
        for (int before = 58; before <= 130; before++)
            for (size_t after = 0; after < MR_COUNT(PIECES); after++) {
                char *text = temp_text("%*s%s%s", before, "", PIECES[piece], PIECES[after]);
                if (random_below(2)) memset(text, 'x', (size_t)before);
                check_words(temp_copy(mr_str(text)), 1 + random_below(2));
            }
}

static void the_densest_words_fit_any_capacity(void **state) {
    char text[2200];
    for (size_t i = 0; i < sizeof text; i++) text[i] = i % 2 ? ' ' : 'a';
    for (size_t capacity = 1; capacity <= 520; capacity++)
        check_words(mr_bytes_after((mr_bytes){text, sizeof text}, random_below(64)), capacity);
}

static void check_byte(mr_bytes text, char byte, size_t capacity) {
    uint32_t *expected = temp_memory(text.size * sizeof *expected);
    uint32_t *offsets = temp_memory(capacity * sizeof *offsets);
    size_t total = 0;
    for (uint32_t at = 0; at < text.size; at++)
        if (text.data[at] == byte) expected[total++] = at;
    for (int portable = 0; portable < 2; portable++) {
        mr_cpu_set_portable(portable);
        assert_int_equal(mr_count_byte(text, byte), total);
        size_t found = mr_find_bytes(text, byte, offsets, capacity);
        assert_in_range(found, MR_MIN(total, capacity - 63), MR_MIN(total, capacity));
        assert_memory_equal(offsets, expected, found * sizeof *offsets);
    }
}

static void vector_and_portable_byte_searches_equal_a_loop(void **state) {
    for (size_t capacity = 64; capacity < 600; capacity++) {
        check_byte(random_key(1000), "\0a\xff\n"[capacity % 4], capacity);
        check_byte(random_key_after(random_below(700), 10), 'a', capacity);
    }
}

static void the_portable_code_can_be_forced(void **state) {
#ifdef MR_HAVE_NEON
    mr_cpu_set_portable(false);
    assert_true(mr_cpu_has_vectors());
#endif
    mr_cpu_set_portable(true);
    assert_false(mr_cpu_has_vectors());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(vector_and_portable_words_equal_a_naive_split),
        TEST(every_row_of_characters_splits_as_a_naive_split_does),
        TEST(a_character_may_straddle_a_block_edge),
        TEST(the_densest_words_fit_any_capacity),
        TEST(vector_and_portable_byte_searches_equal_a_loop),
        TEST(the_portable_code_can_be_forced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
