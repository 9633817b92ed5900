#include "session/rounds.h"

#include "base/folder.h"
#include "coordinator/job_folder.h"
#include "format/pin.h"
#include "plan/listing.h"
#include "store/s3.h"

#include <stdlib.h>

enum { CHAIN_VERSION = 1 };

static bool is_whole(const mr_round *round) {
    return mr_phases_are_whole(round->phases, round->n_phases);
}

mr_status mr_rounds_load(const char *state_folder, mr_rounds *out, mr_error *err) {
    char *path = mr_path_join(state_folder, MR_CHAIN_FILE);
    mr_buffer packed = {0};
    mr_status status = mr_exists(path) ? mr_read_file(path, &packed, err) : MR_OK;
    Mr__Chain *chain = mr_message_unpack(&mr__chain__descriptor, mr_buffer_bytes(&packed));
    if (chain && chain->version > CHAIN_VERSION)
        status = mr_error_set(
            err, MR_FAILED, "%s is from a newer millrace; give --overwrite to start afresh", path);
    for (size_t i = 0;
         status == MR_OK && chain && i < chain->n_rounds && is_whole(chain->rounds[i]); i++)
        MR_PUSH(out->items, out->count, mr_message_copy(chain->rounds[i]));
    mr_message_free(chain);
    mr_buffer_free(&packed);
    free(path);
    return status;
}

mr_status mr_rounds_save(const char *state_folder, const mr_rounds *rounds, bool sync,
                         mr_error *err) {
    Mr__Chain chain = MR__CHAIN__INIT;
    chain.version = CHAIN_VERSION;
    chain.rounds = rounds->items;
    chain.n_rounds = rounds->count;
    char *path = mr_path_join(state_folder, MR_CHAIN_FILE);
    mr_buffer packed = {0};
    mr_message_pack(&chain, &packed);
    mr_status status = mr_replace_file(path, mr_buffer_bytes(&packed), sync, err);
    if (status == MR_OK && sync) status = mr_sync_folder(state_folder, err);
    mr_buffer_free(&packed);
    free(path);
    return status;
}

uint64_t mr_digest_result(const char *folder) {
    char *marker = mr_path_join(folder, "_SUCCESS");
    mr_inputs parts = {0};
    mr_error ignored;
    char *paths[] = {marker, (char *)folder};
    bool listed = mr_is_s3(folder) ? mr_inputs_list(paths, 2, NULL, &parts, &ignored) == MR_OK
                                   : mr_exists(marker) && mr_inputs_list_paths(paths + 1, 1, &parts,
                                                                               &ignored) == MR_OK;
    uint64_t digest =
        listed ? mr_inputs_identity(&parts, mr_is_s3(folder) ? 0 : strlen(folder)) : 0;
    mr_inputs_free(&parts);
    free(marker);
    return digest;
}

const mr_counter *mr_round_counter(const mr_round *round, const char *name) {
    const mr_counter *in_group = NULL;
    for (size_t i = round->n_counters; i-- > 0;) {
        const char *whole = round->counters[i]->name, *space = strchr(whole, ' ');
        if (strcmp(whole, name) == 0) return round->counters[i];
        if (space && strcmp(space + 1, name) == 0) in_group = round->counters[i];
    }
    return in_group;
}

const mr_counter *mr_rounds_latest_counter(const mr_rounds *rounds, const char *name) {
    const mr_counter *counter = NULL;
    for (size_t i = rounds->count; !counter && i-- > 0;)
        counter = mr_round_counter(rounds->items[i], name);
    return counter;
}

mr_counters mr_rounds_counters(const mr_rounds *rounds) {
    mr_counters totals = {0};
    for (size_t at = 0; at < rounds->count; at++) {
        const mr_round *round = rounds->items[at];
        for (size_t i = 0; i < round->n_counters; i++)
            mr_counters_add(&totals, round->counters[i]->name, round->counters[i]->total);
    }
    return totals;
}
