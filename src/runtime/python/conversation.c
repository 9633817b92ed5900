#include "runtime/python/conversation.h"

#include "base/hash.h"
#include "format/typed/output.h"
#include "runtime/python/entries.h"
#include "runtime/python/fold_keys.h"

#include <stdlib.h>

_Static_assert((int)MR_PY_PADDING >= MR_ENTRY_PADDING, "keys are loaded from payloads");

void mr_note_python_place(const mr_py_place *place, mr_progress *progress) {
    static const mr_callback CALLBACKS[] = {
        [MR_PY_LOADING] = MR_IN_LOADER,  [MR_PY_SETTING_UP] = MR_IN_SETUP,
        [MR_PY_MAPPING] = MR_IN_MAP,     [MR_PY_COMBINING] = MR_IN_COMBINE,
        [MR_PY_REDUCING] = MR_IN_REDUCE, [MR_PY_BETWEEN] = MR_IN_ENGINE};
    const unsigned doing = place->doing;
    const size_t key_size = place->key_size;
    progress->callback = CALLBACKS[MR_MIN(doing, (unsigned)MR_PY_BETWEEN)];
    progress->offset = place->offset;
    progress->in_chunk = place->in_batch;
    progress->blames_machine = place->blames_machine;
    progress->keys_done = place->pulse;
    progress->key_size = (uint32_t)MR_MIN(key_size, sizeof progress->key);
    mr_put_bytes(progress->key, (mr_bytes){place->key, progress->key_size});
}

/* Takes `entry` and the NUMBER entries that follow it, since the table folds a batch faster. */
static mr_status put_numbers(mr_emit_target to, mr_entry entry, mr_bytes *entries,
                             uint64_t *emitted, mr_error *err) {
    if (!to.table) {
        mr_number_text room;
        ++*emitted;
        return to.sink->put(to.sink, entry.key,
                            mr_decimal_format((mr_decimal){entry.number, 0}, &room), err);
    }
    mr_bytes keys[MR_MAX_ROWS], rest = *entries;
    mr_numbers numbers;
    numbers.cells = (mr_column){0}; /* They were never text. */
    size_t count = 0, done = 0;
    do {
        keys[count] = entry.key;
        numbers.units[count++] = entry.number;
        *entries = rest;
    } while (count < MR_MAX_ROWS && mr_entry_take(&rest, &entry) && entry.kind == MR_PY_NUMBER);
    memset(numbers.scales, 0, count);
    *emitted += count;
    return mr_fold_table_add_rows(to.table, keys, &numbers, &done, count, err);
}

static mr_status count(mr_account *account, mr_entry entry) {
    char *name = mr_strndup(entry.key.data, entry.key.size);
    const mr_status status = mr_account_count(account, name, entry.number);
    free(name);
    return status;
}

static void skip(const mr_conversation *talk, mr_entry entry) {
    mr_account *account = talk->account;
    char *reason = mr_strndup(entry.value.data, entry.value.size);
    account->progress->offset = (uint64_t)entry.number;
    if (entry.kind == MR_PY_SKIPPED_RECORD && talk->reader)
        mr_account_skip(account, talk->reader, entry.key, reason);
    else
        mr_skips_add(&account->skips, mr_strdup("reduce key"), reason, entry.key);
    free(reason);
}

static mr_status reject(mr_conversation *talk, mr_entry entry) {
    mr_account *account = talk->account;
    const size_t output = entry.kind - MR_PY_REJECT;
    mr_bytes line;
    if (!account->named || output >= account->job->n_named_outputs) return MR_OK;
    MR_TRY(mr_typed_to_line(entry.key, &talk->line, &line, &account->error));
    return account->named->put(account->named, output, line, MR_NO_VALUE, &account->error);
}

/* `groups` has moved on since it gave the keys that this output was made of. */
static mr_status deliver(mr_conversation *talk, mr_bytes entries, mr_groups *groups) {
    mr_account *account = talk->account;
    mr_error *err = &account->error;
    const mr_emit_target to = talk->to;
    uint64_t *emitted = talk->is_combining ? &(uint64_t){0} : &account->emitted;
    for (mr_entry entry; mr_entry_take(&entries, &entry);) {
        /* A sampled key may start a range, which must not come between 1 and 1.0. */
        if (account->is_sample) entry.key = mr_py_without_spelling(entry.key);
        switch (entry.kind) {
        case MR_PY_RECORD:
            MR_TRY(to.sink->put(to.sink, entry.key, MR_NO_VALUE, err));
            ++*emitted;
            break;
        case MR_PY_LINE:
            MR_TRY(to.lines->put(to.lines, entry.key, MR_NO_VALUE, err));
            ++*emitted;
            break;
        case MR_PY_PAIR:
            MR_TRY(to.sink->put(to.sink, entry.key, entry.value, err));
            ++*emitted;
            break;
        case MR_PY_NUMBER: MR_TRY(put_numbers(to, entry, &entries, emitted, err)); break;
        case MR_PY_KEY:
            if (groups) groups->sort_key = entry.key;
            break;
        case MR_PY_COUNT: MR_TRY(count(account, entry)); break;
        case MR_PY_SKIPPED_RECORD:
        case MR_PY_SKIPPED_KEY: skip(talk, entry); break;
        default: MR_TRY(reject(talk, entry));
        }
    }
    return MR_OK;
}

static void take_output(mr_conversation *talk, mr_bytes entries, mr_groups *groups) {
    mr_account *account = talk->account;
    if (account->error.code != MR_OK) return;
    mr_target_show_input(talk->to, entries);
    const mr_status status = deliver(talk, entries, groups);
    mr_target_show_input(talk->to, MR_NO_VALUE);
    /* The record in hand is not the one whose output was refused. */
    if (status != MR_OK && account->progress->callback != MR_IN_COMBINE)
        account->progress->callback = MR_IN_ENGINE;
}

/* The entry's value says why the key is to be skipped, if an earlier attempt found it bad. */
static mr_entry key_entry(const mr_conversation *talk, mr_bytes key) {
    mr_skips *skips = &talk->account->skips;
    mr_entry entry = {.kind = MR_PY_KEY, .key = key};
    if (skips->allowed == 0 || talk->is_combining) return entry;
    const mr_progress place = {.offset = mr_hash(0, key)};
    const char *reason = mr_skips_find(skips, &place);
    if (reason) entry.value = mr_str(reason);
    entry.number = (int64_t)place.offset;
    return entry;
}

static mr_bytes gather_groups(mr_conversation *talk, mr_groups *groups) {
    mr_buffer *out = &talk->groups_sent;
    out->size = 0;
    while (groups && out->size < MR_PY_BATCH_SIZE) {
        mr_bytes value;
        if (talk->is_in_group && mr_groups_next_value(&groups->values, &value))
            mr_entry_append(out, (mr_entry){.kind = MR_PY_VALUE, .key = value});
        else if ((talk->is_in_group = mr_groups_next_key(groups)))
            mr_entry_append(out, key_entry(talk, groups->key));
        else
            break;
    }
    /* A combiner's output is then checked against all the keys, and not just the last. */
    if (groups) groups->has_key = false;
    return mr_buffer_bytes(out);
}

static uint32_t room_to_skip(const mr_skips *skips) {
    const size_t used = skips->count + skips->known_count;
    return used < skips->allowed ? (uint32_t)(skips->allowed - used) : 0;
}

static mr_status reply(mr_conversation *talk, mr_py_frame_kind question, mr_groups *groups,
                       mr_error *err) {
    const mr_error *outcome = &talk->account->error;
    mr_py_frame frame = {.kind = question == MR_PY_MORE ? MR_PY_GROUPS : MR_PY_GO_ON};
    mr_bytes payload = mr_str("");
    if (question == MR_PY_MORE && outcome->code == MR_OK) payload = gather_groups(talk, groups);
    if (outcome->code != MR_OK) {
        frame.kind = MR_PY_ABORT;
        payload.size = 0;
    }
    return mr_interpreter_send(talk->python, frame, payload, err);
}

/* Fails only if the interpreter ends, which a combiner may also find while output is taken. */
static mr_status converse(mr_conversation *talk, mr_groups *groups, mr_error *err) {
    mr_interpreter *python = talk->python;
    mr_error *outcome = &talk->account->error;
    for (mr_py_frame frame; python->pid;) {
        mr_bytes payload;
        MR_TRY(mr_interpreter_receive(python, &frame, &talk->received, &payload, err));
        python->watch(python->owner);
        if (frame.kind != MR_PY_FAILED)
            take_output(talk, payload, groups);
        else if (outcome->code == MR_OK)
            mr_error_set(outcome, MR_APP_FAILED, "%.*s", (int)payload.size, payload.data);
        if (frame.kind == MR_PY_DONE || frame.kind == MR_PY_FAILED) break;
        if (python->pid) MR_TRY(reply(talk, (mr_py_frame_kind)frame.kind, groups, err));
    }
    return MR_OK;
}

mr_status mr_conversation_ask(mr_conversation *talk, mr_py_frame request, mr_bytes payload,
                              mr_groups *groups) {
    mr_error *outcome = &talk->account->error, death;
    MR_TRY(outcome->code);
    /* Only a sample goes on after a failure. */
    if (!talk->python->pid) return mr_error_set(outcome, MR_STOPPED, "Python has ended");
    request.skips = room_to_skip(&talk->account->skips);
    talk->is_in_group = false;
    mr_status status = mr_interpreter_send(talk->python, request, payload, &death);
    if (status == MR_OK) status = converse(talk, groups, &death);
    if (status != MR_OK && outcome->code == MR_OK) *outcome = death;
    return outcome->code;
}

void mr_conversation_free(mr_conversation *talk) {
    mr_buffer_free(&talk->received);
    mr_buffer_free(&talk->line);
    mr_buffer_free(&talk->groups_sent);
}
