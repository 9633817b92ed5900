#include "session/job.h"

#include "base/footer.h"
#include "base/log.h"
#include "base/units.h"
#include "session/chain.h"
#include "session/interrupt.h"
#include "session/program.h"

/* The options may ask for a chain. Otherwise only the app can, by having several stages. */
static mr_status run_once_or_as_chain(mr_job_run *run, mr_error *err) {
    const mr_settings *settings = run->settings;
    if (settings->next || settings->repeat > 1 || settings->until || settings->passed.count > 0) {
        MR_TRY(mr_run_claim_folder(run, err));
        return mr_run_chain(run, err);
    }
    MR_TRY(mr_run_begin(run, err));
    return run->plan.app->has_next ? mr_run_chain(run, err) : mr_run_perform(run, err);
}

static mr_status run_steps(const mr_settings *settings, mr_session *session, mr_error *err) {
    MR_TRY(mr_reserve_standard_output(&session->standard_output, err));
    MR_TRY(mr_pool_open(settings, &session->pool, err));
    mr_interrupt_set_pool(session->pool);
    session->traits = *mr_pool_traits_of(session->pool);
    if ((settings->ui || settings->ui_port) && !settings->dry_run)
        MR_TRY(mr_page_server_start(&session->page, settings->ui_port, err));
    mr_job_run run = {settings, session};
    mr_status status = run_once_or_as_chain(&run, err);
    mr_run_end(&run);
    return status;
}

mr_status mr_run_job(const mr_settings *settings, mr_error *err) {
    mr_session session = {settings->name, mr_now_ms()};
    mr_log_verbosity = settings->quiet ? MR_QUIET : settings->verbose ? MR_VERBOSE : MR_USUAL;
    mr_interrupt_install();
    mr_status status = run_steps(settings, &session, err);
    mr_footer_erase();
    mr_page_server_stop(&session.page);
    mr_history_close(&session.history);
    mr_interrupt_set_pool(NULL);
    mr_pool_free(session.pool);
    mr_file_close(&session.standard_output);
    return status;
}
