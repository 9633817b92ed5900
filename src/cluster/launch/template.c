#include "cluster/launch/template.h"

#include "base/words.h"

static const char HOST[] = "{host}", WORKER[] = "{worker}", QUOTED[] = "{quoted}";
static const char BLANKS[] = " \t\n\v\f\r";

mr_status mr_template_parse(const char *text, mr_strings *words, mr_error *err) {
    bool starts_worker = false;
    for (const char *at = text; *(at += strspn(at, BLANKS));) {
        const mr_word word = mr_word_take(&at, BLANKS);
        MR_PUSH(words->items, words->count, word.text);
        if (word.open_quote)
            return mr_error_set(err, MR_USAGE, "a %c is not closed", word.open_quote);
        if (strstr(word.text, WORKER) && strcmp(word.text, WORKER) != 0)
            return mr_error_set(err, MR_USAGE, "%s must be a word by itself; inside one, use %s",
                                WORKER, QUOTED);
        starts_worker |= strstr(word.text, WORKER) || strstr(word.text, QUOTED);
    }
    if (starts_worker) return MR_OK;
    return mr_error_set(err, MR_USAGE, "it needs %s or %s, as in 'ssh %s %s'", WORKER, QUOTED, HOST,
                        QUOTED);
}

/* In single quotes alone, since the shell at the other end may not be bash. */
void mr_append_quoted(mr_buffer *out, const mr_strings *words) {
    for (size_t i = 0; i < words->count; i++) {
        mr_buffer_append(out, mr_str(i > 0 ? " '" : "'"));
        for (const char *at = words->items[i]; *at; at++)
            mr_buffer_append(out, *at == '\'' ? mr_str("'\\''") : (mr_bytes){at, 1});
        mr_buffer_append(out, mr_str("'"));
    }
}

static bool skip(const char **cursor, const char *placeholder) {
    bool found = strncmp(*cursor, placeholder, strlen(placeholder)) == 0;
    if (found) *cursor += strlen(placeholder);
    return found;
}

static char *fill_word(const char *word, const char *host, const mr_strings *worker) {
    mr_buffer out = {0};
    while (*word) {
        if (skip(&word, HOST))
            mr_buffer_append(&out, mr_str(host));
        else if (skip(&word, QUOTED))
            mr_append_quoted(&out, worker);
        else
            mr_buffer_append(&out, (mr_bytes){word++, 1});
    }
    *mr_buffer_reserve(&out, 1) = '\0';
    return out.data;
}

mr_strings mr_template_fill(const mr_strings *words, const char *host, const mr_strings *worker) {
    mr_strings argv = {0};
    for (size_t i = 0; i < words->count; i++) {
        if (strcmp(words->items[i], WORKER) != 0)
            MR_PUSH(argv.items, argv.count, fill_word(words->items[i], host, worker));
        else
            for (size_t j = 0; j < worker->count; j++)
                MR_PUSH(argv.items, argv.count, mr_strdup(worker->items[j]));
    }
    MR_PUSH(argv.items, argv.count, NULL);
    return argv;
}
