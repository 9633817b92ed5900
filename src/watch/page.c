#include "watch/page.h"

#include "watch/json.h"

#include <inttypes.h>

#define EMBED(name) ".incbin \"" MR_PAGE_FOLDER "/" name "\"\n"
// clang-format off
__asm__(".pushsection .rodata\n"
        "page_style:" EMBED("style.css") ".byte 0\n"
        "page_body:" EMBED("body.html") ".byte 0\n"
        "page_script:" EMBED("model.js") EMBED("charts.js") EMBED("timeline.js") EMBED("main.js")
        ".byte 0\n"
        ".popsection");
// clang-format on
extern __attribute__((visibility("hidden"))) const char page_style[], page_body[], page_script[];

void mr_page_begin(mr_buffer *out, bool has_feed) {
    mr_buffer_printf(out,
                     "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                     "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                     "style-src 'unsafe-inline'; script-src 'unsafe-inline'; connect-src 'self'; "
                     "img-src data:\">\n<link rel=\"icon\" href=\"data:,\">\n"
                     "<title>millrace</title>\n<style>\n%s</style>\n</head>\n<body>\n%s%s",
                     page_style, page_body,
                     has_feed ? "<script id=\"feed\" type=\"application/json\">" : "");
}

void mr_page_end(mr_buffer *out, bool has_feed) {
    mr_buffer_printf(out, "%s<script>\n%s</script>\n</body>\n</html>\n",
                     has_feed ? "</script>\n" : "", page_script);
}

static json_t *event_json(const mr_history_event *event) {
    const Mr__RoundStart *round = event->round;
    const mr_worker_status *worker = event->worker;
    switch (event->what_case) {
    case MR__EVENT__WHAT_ATTEMPT: return mr_attempt_json(event->attempt);
    case MR__EVENT__WHAT_ROUND:
        return json_pack("{ss sI ss sI sI sI}", "type", "round", "start",
                         (json_int_t)round->start_ms, "name", mr_shown(round->name, "").text,
                         "step", (json_int_t)round->step + 1, "maps", (json_int_t)round->maps,
                         "reduces", (json_int_t)round->reduces);
    case MR__EVENT__WHAT_REDUCES:
        return json_pack("{ss sI}", "type", "reduces", "reduces", (json_int_t)event->reduces);
    case MR__EVENT__WHAT_WORKER:
        return json_pack("{ss sI ss sI sI}", "type", "worker", "id", (json_int_t)worker->id, "host",
                         mr_shown(worker->host, "").text, "pid", (json_int_t)worker->pid, "slots",
                         (json_int_t)worker->slots);
    default: return json_object();
    }
}

static void append_event(void *out, const mr_history_event *event) {
    mr_json_append_item(out, event_json(event));
}

mr_status mr_page_feed(const char *state_folder, const mr_job_view *view, const mr_limit *limit,
                       uint64_t *from, uint64_t until, mr_buffer *out, mr_error *err) {
    mr_buffer_printf(out, "{\"events\":[");
    if (view->status) MR_TRY(mr_history_read(state_folder, from, until, append_event, out, err));
    if (!view->alive && *from < until) mr_view_visit_unfinished(view, append_event, out);
    mr_buffer_printf(out, "],\"next\":%" PRIu64 ",\"more\":%s,\"status\":", *from,
                     *from >= until ? "true" : "false");
    mr_json_append(out, mr_job_status_json(view));
    mr_buffer_printf(out, ",\"limit\":");
    mr_json_append(out, limit ? json_pack("{ss ss ss}", "cause", limit->cause, "sentence",
                                          limit->sentence, "remedy", limit->remedy)
                              : json_null());
    mr_buffer_printf(out, "}");
    return MR_OK;
}

bool mr_is_page(mr_bytes head) {
    static const char MARK[] = "<link rel=\"icon\" href=\"data:,\">\n<title>millrace</title>\n";
    return memmem(head.data, head.size, MARK, strlen(MARK));
}
