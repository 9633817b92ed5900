#include "base/footer.h"

#include "base/buffer.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

/* From the next row: tmux takes an erase from the top corner for a screen to save. */
#define ERASE "\n\033[J\033[A"

static volatile sig_atomic_t is_shown;

static void print(mr_bytes text) {
    while (write(STDERR_FILENO, text.data, text.size) < 0 && errno == EINTR) continue;
}

void mr_footer_erase(void) {
    if (is_shown) print(mr_str(ERASE "\033[K")); /* Enter may have moved the cursor onto it. */
    is_shown = false;
}

void mr_footer_make_way(void) {
    if (isatty(STDERR_FILENO)) print(mr_str(ERASE));
}

static void erase_and_suspend(int number) {
    mr_footer_erase();
    raise(number);
}

void mr_footer_show(const char *lines) {
    struct sigaction once = {.sa_handler = erase_and_suspend,
                             .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGTSTP, &once, NULL);
    mr_buffer text = {0};
    int height = 0;
    for (const char *at = lines, *end; *at; at = end, height++) {
        end = strchrnul(at + 1, '\n');
        mr_buffer_printf(&text, "%.*s\033[K", (int)(end - at), at);
    }
    mr_buffer_printf(&text, "\033[J\r\033[%dA", height);
    is_shown = true;
    print(mr_buffer_bytes(&text));
    mr_buffer_free(&text);
}
