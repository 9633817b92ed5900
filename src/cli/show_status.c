#include "cli/show_status.h"

#include "base/footer.h"
#include "base/units.h"
#include "tools/kept.h"
#include "watch/display.h"
#include "watch/json.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>

enum { WATCH_INTERVAL_MS = 250, JSON_INTERVAL_MS = 1000 };

static void print_json(const mr_job_view *view, size_t indent) {
    json_t *json = mr_allocated(mr_job_status_json(view));
    json_dumpf(json, stdout, JSON_INDENT(indent) | JSON_REAL_PRECISION(12));
    putchar('\n');
    json_decref(json);
}

static void print_phases(const mr_job_view *view) {
    printf("\n%-7s %13s %8s %9s %7s %8s %11s %11s\n", "phase", "done", "running", "attempts",
           "failed", "backups", "in", "out");
    for (mr_phase which = MR_MAP; which <= MR_REDUCE; which++) {
        const mr_phase_status *phase = view->status->phases[which];
        char done[32];
        snprintf(done, sizeof done, "%u/%u", phase->done, phase->tasks);
        printf("%-7s %13s %8u %9" PRIu64 " %7" PRIu64 " %8" PRIu64 " %11s %11s\n",
               mr_phase_name(which), done, view->alive ? phase->running : 0, phase->attempts,
               phase->failed, phase->backups, mr_size_text(phase->total->bytes_in).text,
               mr_size_text(phase->total->bytes_out).text);
    }
}

static void print_preparation(const Mr__Preparation *preparation) {
    printf("\n%s: %u of %u %s task%s done\n",
           mr_work_reads_piles(preparation->work) ? "writing the result" : "before the maps",
           preparation->done, preparation->tasks, mr_preparation_name(preparation),
           mr_plural(preparation->tasks));
}

static void print_workers(const mr_job_view *view) {
    const mr_job_status *job = view->status;
    if (job->n_workers > 0)
        printf("\n%-7s %-10s %5s %7s %9s %8s  %s\n", "worker", "state", "slots", "tasks",
               "failures", "calls", "process");
    for (size_t i = 0; i < job->n_workers; i++) {
        const mr_worker_status *worker = job->workers[i];
        printf("%-7u %-10s %5u %7" PRIu64 " %9" PRIu64 " %8" PRIu64 "  %u on %s\n", worker->id,
               mr_view_worker_state(view, worker), worker->slots, worker->tasks, worker->failures,
               worker->calls, worker->pid, mr_shown(worker->host, "").text);
    }
}

/* The current round's, or else that of the latest round that had any. */
static void print_skew(const mr_job_status *job) {
    const mr_skew *skew = job->phases[MR_REDUCE]->skew;
    size_t round = job->n_earlier_rounds;
    while (!skew && round > 0) skew = job->earlier_rounds[--round]->phases[MR_REDUCE]->skew;
    if (!skew) return;
    if (round < job->n_earlier_rounds)
        printf("\nin step %u:", job->earlier_rounds[round]->step + 1);
    mr_buffer text = {0};
    mr_skew_describe(skew, "\n", &text);
    puts(text.data);
    mr_buffer_free(&text);
}

/* Each phase's latest. A reduce's says less than the skew, once that is known. */
static void print_advice(const mr_job_status *job, mr_phase which) {
    size_t index = job->n_earlier_rounds;
    while (index > 0 && !mr_view_round(job, index).phases[which]->advice) index--;
    const mr_round_view round = mr_view_round(job, index);
    if (!round.phases[which]->advice || round.phases[which]->skew) return;
    if (job->steps > 0) printf("\nin step %u:", round.step + 1);
    mr_buffer text = {0};
    mr_advice_describe(round.phases[which]->advice, "\n", "\n", &text);
    puts(mr_shown(text.data, "\n").text);
    mr_buffer_free(&text);
}

static void print_skips(const mr_job_status *job) {
    uint64_t records = 0, files = 0, listed = 0;
    mr_buffer list = {0};
    for (size_t round = 0; round <= job->n_earlier_rounds; round++) {
        mr_phase_status *const *phases = mr_view_round(job, round).phases;
        const mr_phase_status *maps = phases[MR_MAP];
        records += maps->skipped + phases[MR_REDUCE]->skipped;
        files += maps->skipped_files;
        for (size_t i = 0; i < maps->n_bad_files && listed < MR_LISTED_BAD_FILES; i++, listed++) {
            const mr_shown_text reason = mr_shown(maps->bad_files[i]->reason, "\n");
            const mr_shown_text name = mr_shown(maps->bad_files[i]->where, "");
            mr_buffer_printf(&list, "\n  ");
            if (!strstr(reason.text, name.text)) mr_buffer_printf(&list, "%s: ", name.text);
            mr_buffer_printf(&list, "%.*s", (int)strcspn(reason.text, "\n"), reason.text);
        }
    }
    if (listed > 0 && files > listed)
        mr_buffer_printf(&list, "\n  and %" PRIu64 " more", files - listed);
    if (files > 0)
        printf("\nskipped %" PRIu64 " bad file%s%s\n", files, mr_plural(files),
               listed > 0 ? list.data : "");
    if (records > 0) printf("\nskipped %" PRIu64 " bad record%s\n", records, mr_plural(records));
    mr_buffer_free(&list);
}

static void print_text(const mr_job_view *view) {
    const mr_job_status *job = view->status;
    if (!job) {
        puts(mr_view_state_name(view));
        return;
    }
    printf("%s: %s after %.1f s%s\n", mr_shown(job->name, "").text, mr_view_state_name(view),
           (double)job->elapsed_ms / 1000,
           mr_view_waits_for_workers(view) ? ", waiting for a worker to join" : "");
    if (*job->message) printf("%s\n", mr_shown(job->message, "\n\t").text);
    if (job->steps > 0)
        printf("step %u of %u, %s; round %zu in all\n", job->step + 1, job->steps,
               mr_shown(job->step_name, "").text, job->n_earlier_rounds + 1);
    if (job->steps > 0 && job->state != MR__JOB_STATE__DONE)
        printf("about %u%% of the whole job is done\n", (unsigned)(100 * mr_chain_share_done(job)));
    if (view->kept_bytes > 0)
        printf("%s is kept for the next run; `millrace clean` frees it\n",
               mr_size_text(view->kept_bytes).text);
    if (job->preparation)
        print_preparation(job->preparation);
    else
        print_phases(view);
    print_workers(view);
    print_advice(job, MR_MAP);
    print_advice(job, MR_REDUCE);
    print_skew(job);
    print_skips(job);
    for (size_t i = 0; i < job->n_counters; i++)
        printf("%s%s=%" PRId64 "\n", i ? "" : "\n", mr_shown(job->counters[i]->name, "").text,
               job->counters[i]->total);
}

static void leave_tidily(int number) {
    mr_footer_erase();
    raise(number);
}

/* It polls, since no notice of a change crosses a network file system. */
static mr_status follow(const char *output, bool as_json, mr_job_view *view, mr_error *err) {
    mr_display display = {0};
    sigaction(SIGINT,
              &(struct sigaction){.sa_handler = leave_tidily, .sa_flags = (int)SA_RESETHAND}, NULL);
    while (view->status ? mr_view_is_running(view) : view->alive) {
        if (as_json)
            print_json(view, 0);
        else if (view->status)
            mr_display_show(&display, view->status);
        if (fflush(stdout) != 0) return mr_error_errno(err, "write standard output");
        poll(NULL, 0, as_json ? JSON_INTERVAL_MS : WATCH_INTERVAL_MS);
        mr_message_free(view->status);
        MR_TRY(mr_view_job(output, view, err));
    }
    mr_footer_erase();
    return MR_OK;
}

mr_status mr_show_status(const char *output, bool as_json, bool watches, mr_error *err) {
    mr_job_view view;
    mr_status status = mr_view_job(output, &view, err);
    if (status == MR_OK && watches) status = follow(output, as_json, &view, err);
    if (status == MR_OK && !view.alive) view.kept_bytes = mr_kept_size(output);
    if (status == MR_OK && as_json)
        print_json(&view, watches ? 0 : 2);
    else if (status == MR_OK)
        print_text(&view);
    mr_message_free(view.status);
    return status;
}
