#include "watch/display.h"

#include "base/footer.h"
#include "base/log.h"
#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    FIRST_BAR_MS = 1000,
    FIRST_LINE_MS = 5000, /* The gap between lines then doubles, */
    LONGEST_GAP_MS = 60000,
    LEAST_ESTIMATE_MS = 100,
    NARROWEST_BAR = 10,
    WIDEST_BAR = 40,
    FIGURES_WIDTH = 60, /* What a phase's line takes beside its bar, with every figure. */
    USUAL_COLUMNS = 80,
    ROWS = 5,
};

static unsigned percent(double share) {
    return (unsigned)(100 * share + 1e-9);
}

/* Adds a figure only if the line stays within `width`, so the last ones go first. */
MR_PRINTF(3, 4) static void add_figure(mr_buffer *line, size_t width, const char *format, ...) {
    char figure[64];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(figure, sizeof figure, format, arguments);
    va_end(arguments);
    mr_buffer_printf(line, "%s", line->size + (size_t)length <= width ? figure : "");
}

static void add_phase(mr_buffer *line, size_t width, const mr_phase_status *phase,
                      const char *gap) {
    uint64_t left_ms = mr_phase_ms_left(phase);
    add_figure(line, width, "%*u%%", *gap == ',' ? 0 : 3, percent(mr_phase_share_done(phase)));
    if (phase->bytes_expected > 0)
        add_figure(line, width, " of %s", mr_size_text(phase->bytes_expected).text);
    if (left_ms == MR_NEVER && phase->running > 0)
        add_figure(line, width, "%sno estimate yet", gap);
    else if (phase->bytes_per_second > 0)
        add_figure(line, width, "%s%s/s", gap, mr_size_text(phase->bytes_per_second).text);
    if (left_ms >= LEAST_ESTIMATE_MS && left_ms != MR_NEVER)
        add_figure(line, width, "%s%s left", gap, mr_duration_text(left_ms).text);
    add_figure(line, width, "%s%u/%u tasks", gap, phase->done, phase->tasks);
}

static void add_totals(mr_buffer *line, size_t width, const mr_job_status *job, const char *gap) {
    const mr_phase_status *maps = job->phases[MR_MAP], *reduces = job->phases[MR_REDUCE];
    uint32_t workers = mr_live_workers(job);
    uint64_t retries = maps->failed + reduces->failed, backups = maps->backups + reduces->backups;
    add_figure(line, width, "%s", mr_duration_text(job->elapsed_ms).text);
    if (job->steps > 1) add_figure(line, width, "%sstep %u of %u", gap, job->step + 1, job->steps);
    if (job->n_earlier_rounds > job->step)
        add_figure(line, width, "%sround %zu", gap, job->n_earlier_rounds + 1);
    add_figure(line, width, "%s%u worker%s", gap, workers, mr_plural(workers));
    if (job->preparation) return; /* Its attempts are not in the status. */
    add_figure(line, width, "%s%" PRIu64 " retr%s", gap, retries, retries == 1 ? "y" : "ies");
    add_figure(line, width, "%s%u running", gap, maps->running + reduces->running);
    if (backups > 0)
        add_figure(line, width, "%s%" PRIu64 " backup%s", gap, backups, mr_plural(backups));
}

/* The work before the maps, as a phase of which only the tasks are known. */
static mr_phase_status as_phase(const Mr__Preparation *preparation) {
    mr_phase_status phase = MR__PHASE_STATUS__INIT;
    phase.tasks = preparation->tasks;
    phase.done = preparation->done;
    return phase;
}

/* Begins a line, and returns the size of text at which that is full. */
static size_t add_bar(mr_buffer *text, size_t width, const char *name, double share) {
    static const char FULL[] = "########################################",
                      EMPTY[] = "----------------------------------------";
    _Static_assert(sizeof FULL > WIDEST_BAR && sizeof EMPTY > WIDEST_BAR, "a bar is cut from them");
    const char *no_colour = getenv("NO_COLOR");
    bool is_plain = no_colour && *no_colour;
    int length = MR_CLAMP((int)width - FIGURES_WIDTH, NARROWEST_BAR, WIDEST_BAR);
    int full = length * (int)percent(share) / 100;
    size_t used = strlen("reduce ");
    mr_buffer_printf(text, "\n%-6s ", name);
    if (width >= used + (size_t)length + strlen("[] 100%")) {
        const char *colour = share >= 1 ? "\033[32m" : "\033[36m";
        mr_buffer_printf(text, "[%s%.*s%s%.*s] ", is_plain ? "" : colour, full, FULL,
                         is_plain ? "" : "\033[0m", length - full, EMPTY);
        used += (size_t)length + strlen("[] ");
    }
    return text->size + width - used;
}

static void add_phase_bar(mr_buffer *text, size_t width, const char *name,
                          const mr_phase_status *phase) {
    const size_t end = add_bar(text, width, name, mr_phase_share_done(phase));
    add_phase(text, end, phase, "  ");
}

/* The last column stays empty, since some terminals wrap as soon as it is filled. */
static void show_bars(const mr_job_status *job) {
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    size_t width = (window.ws_col ? window.ws_col : USUAL_COLUMNS) - 1u;
    if (width < strlen("reduce 100%") || (window.ws_row > 0 && window.ws_row < ROWS)) return;
    mr_buffer text = {0};
    if (job->steps > 0) {
        const double share = mr_chain_share_done(job);
        const size_t end = add_bar(&text, width, "job", share);
        add_figure(&text, end, "%3u%%", percent(share));
    }
    if (job->preparation) {
        const mr_phase_status phase = as_phase(job->preparation);
        add_phase_bar(&text, width, mr_preparation_name(job->preparation), &phase);
    }
    for (mr_phase which = MR_MAP; which <= MR_REDUCE; which++)
        if (job->phases[which]->tasks > 0)
            add_phase_bar(&text, width, mr_phase_name(which), job->phases[which]);
    mr_buffer_printf(&text, "\n");
    add_totals(&text, text.size + width, job, "  ");
    mr_footer_show(text.data);
    mr_buffer_free(&text);
}

static void show_line(const mr_job_status *job) {
    const Mr__Preparation *before = job->preparation;
    const mr_phase which = mr_current_phase(job);
    const mr_phase_status phase = before ? as_phase(before) : *job->phases[which];
    mr_buffer text = {0};
    add_totals(&text, SIZE_MAX, job, ", ");
    mr_buffer_printf(&text, "; %s ", before ? mr_preparation_name(before) : mr_phase_name(which));
    add_phase(&text, SIZE_MAX, &phase, ", ");
    if (job->steps > 0) mr_buffer_printf(&text, "; job %u%%", percent(mr_chain_share_done(job)));
    mr_log("%s", text.data);
    mr_buffer_free(&text);
}

static void show_new_advice(mr_display *display, const mr_job_status *job) {
    if (display->advised_round != job->n_earlier_rounds)
        display->has_advised[MR_MAP] = display->has_advised[MR_REDUCE] = false;
    display->advised_round = job->n_earlier_rounds;
    for (mr_phase which = MR_MAP; which <= MR_REDUCE; which++) {
        if (!job->phases[which]->advice || display->has_advised[which]) continue;
        display->has_advised[which] = true;
        mr_buffer text = {0};
        if (job->steps > 0) mr_buffer_printf(&text, "step %u, %s: ", job->step + 1, job->step_name);
        mr_advice_describe(job->phases[which]->advice, "", "\n", &text);
        mr_log("%s", text.data);
        mr_buffer_free(&text);
    }
}

static bool can_draw(void) {
    const char *kind = getenv("TERM");
    return isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
}

static bool is_in_background(void) {
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

void mr_display_show(mr_display *display, const mr_job_status *job) {
    if (job->elapsed_ms < FIRST_BAR_MS) return;
    show_new_advice(display, job);
    if (can_draw()) {
        if (!is_in_background()) show_bars(job);
        return;
    }
    uint64_t gap_ms = MR_CLAMP(display->last_line_ms, FIRST_LINE_MS, LONGEST_GAP_MS);
    if (job->elapsed_ms < display->last_line_ms + gap_ms) return;
    display->last_line_ms = job->elapsed_ms;
    show_line(job);
}
