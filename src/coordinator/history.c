#include "coordinator/history.h"

#include "base/folder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { HISTORY_VERSION = 1, WRITE_SIZE = 64 * MR_KIB, MAX_EVENT_SIZE = MR_MIB };

static char *path_in(const char *state_folder) {
    return mr_path_join(state_folder, "history");
}

void mr_history_start(mr_history *history, const char *state_folder) {
    char *path = path_in(state_folder);
    mr_error ignored;
    unlink(path);
    mr_file_open(&history->file, path, MR_CREATE, &ignored);
    free(path);
    mr_history_add(history, MR_HISTORY_EVENT(VERSION, .version = HISTORY_VERSION));
}

void mr_history_add(mr_history *history, const mr_history_event *event) {
    if (!history->file.path) return;
    uint32_t size = (uint32_t)mr__event__get_packed_size(event);
    mr_buffer_append(&history->unwritten, (mr_bytes){(const char *)&size, sizeof size});
    mr_message_pack(event, &history->unwritten);
    if (history->unwritten.size >= WRITE_SIZE) mr_history_flush(history);
}

/* After a failure it writes no more, so only the last event can be torn. */
void mr_history_flush(mr_history *history) {
    mr_error ignored;
    if (mr_file_write(&history->file, mr_buffer_bytes(&history->unwritten), &ignored) != MR_OK)
        mr_file_close(&history->file);
    history->unwritten.size = 0;
}

void mr_history_close(mr_history *history) {
    mr_history_flush(history);
    mr_file_close(&history->file);
    mr_buffer_free(&history->unwritten);
}

/* NULL at the end, or where a crash has left the rest unreadable. */
static mr_history_event *read_event(FILE *file, mr_buffer *room, uint64_t *offset) {
    uint32_t size;
    if (fread(&size, sizeof size, 1, file) != 1 || size == 0 || size > MAX_EVENT_SIZE) return NULL;
    if (fread(mr_buffer_reserve(room, size), size, 1, file) != 1) return NULL;
    mr_history_event *event =
        mr_message_unpack(&mr__event__descriptor, (mr_bytes){room->data, size});
    if (event) *offset += sizeof size + size;
    return event;
}

/* Returns false if the version is not ours. */
static bool visit_events(FILE *file, uint64_t *offset, uint64_t until, mr_history_visitor *visit,
                         void *owner) {
    mr_buffer room = {0};
    bool is_ours = true;
    mr_history_event *event;
    while (is_ours && *offset < until && (event = read_event(file, &room, offset))) {
        if (event->what_case == MR__EVENT__WHAT_VERSION)
            is_ours = event->version == HISTORY_VERSION;
        else
            visit(owner, event);
        mr_message_free(event);
    }
    mr_buffer_free(&room);
    return is_ours;
}

mr_status mr_history_read(const char *state_folder, uint64_t *offset, uint64_t until,
                          mr_history_visitor *visit, void *owner, mr_error *err) {
    char *path = path_in(state_folder);
    FILE *file = fopen(path, "re");
    mr_status status =
        file || errno == ENOENT ? MR_OK : mr_error_errno(err, "cannot open %s", path);
    if (file && fseeko(file, (off_t)*offset, SEEK_SET) == 0 &&
        !visit_events(file, offset, until, visit, owner))
        status = mr_error_set(err, MR_FAILED, "%s is from a newer millrace", path);
    if (file) fclose(file);
    free(path);
    return status;
}

const char *mr_outcome_name(const mr_attempt *attempt) {
    static const char *const NAMES[] = {"running",   "done", "failed",
                                        "timed out", "lost", "cancelled"};
    return (size_t)attempt->outcome < MR_COUNT(NAMES) ? NAMES[attempt->outcome] : "ended";
}
