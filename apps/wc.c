/* wc: how often each word occurs, in all the text or in -p key=FIELD. A word is a letter and the
 * letters and combining marks that follow it, case kept. */
#include <millrace.h>

enum { BATCH = 256 };

static const char *field;

static int configure(mr_task *task, mr_app *app) {
    app->input = mr_param(task, "key") ? MR_INPUT_LINES : MR_INPUT_CHUNKS;
    return 0;
}

static int setup(mr_task *task) {
    return mr_field_param(task, "key", &field);
}

static int map(mr_task *task, mr_bytes record) {
    mr_bytes text, words[BATCH];
    if (mr_field(task, record, field, &text)) return 1;
    for (size_t count; (count = mr_split_words(task, &text, words, BATCH)) > 0;)
        mr_emit_each(task, words, count, mr_str("1"));
    return 0;
}

MR_APP(.name = "wc", .params = "key", .revision = 1, .configure = configure, .setup = setup,
       .map = map, .fold = MR_FOLD_SUM);
