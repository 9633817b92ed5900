#include "support.h"

#include "base/footer.h"
#include "watch/display.h"

#include <fcntl.h>
#include <unistd.h>

/* What a terminal gets from a job that has run for so long. */
static const char *drawn_after(uint64_t elapsed_ms) {
    const int screen = posix_openpt(O_RDWR | O_NOCTTY);
    assert_true(screen >= 0 && unlockpt(screen) == 0);
    const int terminal = open(ptsname(screen), O_WRONLY | O_NOCTTY), usual = dup(STDERR_FILENO);
    assert_true(terminal >= 0 && usual >= 0);

    mr_phase_status maps = MR__PHASE_STATUS__INIT, reduces = MR__PHASE_STATUS__INIT;
    maps.tasks = 2;
    mr_job_status job = MR__STATUS__INIT;
    job.phases = (mr_phase_status *[]){[MR_MAP] = &maps, [MR_REDUCE] = &reduces};
    job.n_phases = 2;
    job.elapsed_ms = elapsed_ms;

    setenv("TERM", "xterm", true);
    dup2(terminal, STDERR_FILENO);
    mr_display_show(&(mr_display){0}, &job);
    mr_footer_erase();
    dup2(usual, STDERR_FILENO);
    close(usual);
    close(terminal);

    char text[MR_KIB];
    size_t size = 0;
    for (ssize_t got; (got = read(screen, text + size, sizeof text - size)) > 0;)
        size += (size_t)got;
    close(screen);
    return temp_text("%.*s", (int)size, text);
}

static void a_job_shows_no_bar_in_its_first_second(void **state) {
    assert_string_equal(drawn_after(999), "");
    assert_non_null(strstr(drawn_after(1000), "0/2 tasks"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_job_shows_no_bar_in_its_first_second),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
