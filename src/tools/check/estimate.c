/* Scales a trial up to the whole input, and holds that against the free disk. */
#include "tools/check/trial.h"

#include "base/folder.h"
#include "base/units.h"
#include "store/store.h"

#include <libgen.h>
#include <stdlib.h>
#include <sys/statvfs.h>

static mr_short_text size_text(double bytes) {
    return mr_size_text((uint64_t)MR_MIN(bytes, 1e19));
}

static void add_time(mr_buffer *text, double seconds) {
    if (seconds < 1)
        mr_buffer_printf(text, "under 1 s");
    else if (seconds < 120)
        mr_buffer_printf(text, "about %.0f s", seconds);
    else if (seconds < 7200)
        mr_buffer_printf(text, "about %.0f min", seconds / 60);
    else
        mr_buffer_printf(text, "about %.0f h", seconds / 3600);
}

/* By what factor the result grows when the input doubles: 2 for a sort, and less as keys repeat. */
static double measure_growth(mr_trial *trial) {
    uint64_t half_size = 0;
    for (size_t i = 0; i < trial->pieces.count; i += 2) half_size += trial->pieces.items[i].length;
    if (trial->job.partitions == 0 || half_size == 0 || half_size == trial->sample_size) return 2;
    mr_pass half = {0};
    mr_error ignored;
    double growth = 2;
    if (mr_trial_reduce(trial, MR_AS_GIVEN, &trial->maps, 2, &half, &ignored) == MR_OK &&
        half.bytes_out > 0)
        growth = 1 + ((double)trial->result.bytes_out / (double)half.bytes_out - 1) /
                         ((double)trial->sample_size / (double)half_size - 1);
    mr_pass_free(&half);
    return growth > 1.9 ? 2 : MR_MAX(growth, 1);
}

static double grow(double size, double scale, double growth) {
    while (scale >= 2) {
        size *= growth;
        scale /= 2;
    }
    return size * (1 + (growth - 1) * MR_MAX(scale - 1, 0));
}

/* Of a phase whose `tasks` have `scale` times the input of `pass` between them. */
static double phase_seconds(const mr_trial *trial, const mr_pass *pass, double scale,
                            double tasks) {
    double work =
        MR_MAX(pass->seconds - trial->start_seconds * (double)pass->count, pass->seconds / 10);
    return (work * scale + trial->start_seconds * tasks) / MR_MIN(tasks, trial->plan.budget.slots);
}

void mr_trial_estimate(mr_trial *trial) {
    const mr_plan *plan = &trial->plan;
    const mr_settings *settings = trial->site->settings;
    mr_check_report *report = trial->report;
    double scale = (double)MR_MAX(trial->full_size, 1) / (double)MR_MAX(trial->sample_size, 1);
    double growth = scale > 1 ? measure_growth(trial) : 2;
    double maps = MR_MAX((double)plan->splits.count,
                         (double)trial->full_size / (double)plan->choices.split_size);
    double seconds = phase_seconds(trial, &trial->maps, scale, maps),
           scratch = trial->unpacked_size;
    if (trial->job.partitions > 0) {
        /* What folds in a piece folds further in a whole split. */
        bool folds = trial->result.records_in < trial->maps.records_out;
        double widening = MR_MAX(scale * (double)trial->pieces.count / maps, 1);
        double shuffle_scale = folds ? scale * grow(1, widening, growth) / widening : scale;
        scratch += (double)trial->maps.bytes_out * shuffle_scale;
        seconds += phase_seconds(trial, &trial->result, shuffle_scale, plan->job.partitions);
    }
    double output = grow((double)trial->result.bytes_out, scale, growth);

    mr_buffer_printf(&report->text, "  estimate    ");
    add_time(&report->text, seconds);
    mr_buffer_printf(&report->text, " on %u slot%s, %s of scratch, %s of output%s\n",
                     trial->plan.budget.slots, mr_plural(trial->plan.budget.slots),
                     size_text(scratch).text, size_text(output).text,
                     trial->step->repeat > 1 || trial->step->until ? ", for each round" : "");
    double rounds = trial->step->until ? 1 : (double)MR_MAX(trial->step->repeat, 1);
    report->seconds += seconds * rounds;
    report->scratch = settings->incremental ? report->scratch + scratch * rounds
                                            : MR_MAX(report->scratch, scratch);
    report->between = settings->incremental ? report->between + report->output
                                            : MR_MAX(report->between, report->output);
    report->output = output;
}

typedef struct {
    const char *path;
    dev_t device;
    double needed, free;
} disk;

/* That of the nearest folder that exists. If it cannot be told, `free` is negative. */
static disk find_disk(const char *path, double needed) {
    char *copy = mr_strdup(path), *folder = copy;
    struct stat info = {0};
    struct statvfs space;
    while (stat(folder, &info) != 0 && strcmp(folder, ".") != 0 && strcmp(folder, "/") != 0)
        folder = dirname(folder);
    bool known = statvfs(folder, &space) == 0 && space.f_blocks > 0;
    free(copy);
    return (disk){path, info.st_dev, needed,
                  known ? (double)space.f_bavail * (double)space.f_frsize : -1};
}

static void judge_disk(mr_check_report *report, disk at, bool is_all_here) {
    if (at.free < 0) return;
    mr_buffer_printf(&report->text, "disk: about %s in %s, which has %s free\n",
                     size_text(at.needed).text, at.path, size_text(at.free).text);
    if (at.needed > at.free && is_all_here)
        mr_check_warn(report,
                      "the job may not fit on the disk of %s\nfree some space, or put -o or "
                      "--scratch on a larger disk",
                      at.path);
}

void mr_check_estimate_job(mr_check_report *report, const mr_settings *settings) {
    enum { USUAL_COMPRESSION = 4 };
    bool is_remote = settings->output && !mr_store_for(settings->output)->is_local;
    const char *home = settings->output && !is_remote ? settings->output : mr_temporary_folder();
    double output = is_remote ? 0 : report->output / (settings->compress ? USUAL_COMPRESSION : 1);
    disk result = find_disk(home, output + report->between);
    disk scratch = find_disk(settings->scratch ? settings->scratch : home, report->scratch);
    mr_buffer_printf(&report->text, "time: ");
    add_time(&report->text, report->seconds);
    mr_buffer_printf(&report->text, "\n");
    if (scratch.device == result.device) result.needed += scratch.needed;
    judge_disk(report, result, !mr_pool_traits_for(settings).is_remote);
    if (scratch.device != result.device)
        judge_disk(report, scratch, !mr_pool_traits_for(settings).is_remote);
}
