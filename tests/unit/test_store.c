/* What every mr_store must do. tests/cluster/test_stores.py runs this on S3, and
 * tests/e2e/test_web_inputs.py on the web. */
#include "store_support.h"

#include "base/file.h"
#include "base/folder.h"

#include <unistd.h>

static void put_all(const char *names) {
    char *rest = temp_text("%s", names);
    for (const char *name; (name = strsep(&rest, " "));) store_put(store_path(name), name);
}

static void a_listing_is_one_level_in_byte_order(void **state) {
    put_all("d/b d/a/deep/x d/a.txt d/_c d/ab d2/other");
    assert_string_equal(store_names(store_path("d"), ""), "_c a/ a.txt ab b");
    assert_string_equal(store_names(store_path("d/"), "a"), "a/ a.txt ab");
    assert_string_equal(store_names(store_path("d"), "z"), "");
    assert_string_equal(store_names(store_path("absent"), ""), "");
}

static void only_a_file_can_be_examined_and_read(void **state) {
    put_all("d/file");
    static const struct {
        const char *name;
        bool exists;
    } rows[] = {{"d/file", true}, {"d", false}, {"d/fil", false}, {"e/file", false}};
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_entry entry;
        bool exists;
        assert_ok(test_store()->stat(store_path(rows[i].name), &entry, &exists, &test_error));
        require(exists == rows[i].exists, "%s", rows[i].name);
        assert_int_equal(entry.size, exists ? strlen("d/file") : 0);
    }
    assert_ok(test_store()->check_readable(store_path("d/file"), &test_error));
    assert_int_not_equal(test_store()->check_readable(store_path("none"), &test_error), MR_OK);
    assert_non_null(strstr(test_error.message, store_path("none")));
}

static mr_status note_input(void *context, const char *path, const mr_snapshot *snapshot,
                            const mr_head *head, mr_error *err) {
    char **names = context;
    const char *name = path + strlen(store_path(""));
    assert_int_equal(snapshot->size, strlen(name));
    if (head->is_known) assert_memory_equal(head->data, name, head->size);
    *names = temp_text("%s%s%s", *names, **names ? " " : "", name);
    return MR_OK;
}

static void inputs_are_found_in_input_order(void **state) {
    put_all("in/a.txt in/a/z in/b in/.hidden in/_meta/x in/out/part-00000 in-old/c");
    static const struct {
        const char *argument;
        bool is_literal;
        const char *names; /* NULL if it is refused. */
    } rows[] = {
        {"in", false, "in/a/z in/a.txt in/b"},
        {"in/", true, "in/a/z in/a.txt in/b"},
        {"in/.hidden", false, "in/.hidden"},
        {"in/{b,a*}", false, "in/b in/a/z in/a.txt"},
        {"in*/[bc]", false, "in-old/c in/b"},
        {"in/*", true, NULL},
        {"in/x*", false, NULL},
        {"none", false, NULL},
        {"in/out", false, NULL},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        char *names = "";
        mr_input_search search = {.argument = store_path(rows[i].argument),
                                  .is_literal = rows[i].is_literal,
                                  .output_folder = store_path("in/out"),
                                  .found = note_input,
                                  .context = &names};
        mr_status status = test_store()->find_inputs(&search, &test_error);
        require((status == MR_OK) == (rows[i].names != NULL), "%s", rows[i].argument);
        if (rows[i].names) assert_string_equal(names, rows[i].names);
    }
}

static mr_range_request request_for(const char *path) {
    mr_range_request request = {.path = path, .name = path};
    mr_head head;
    bool is_stream;
    assert_ok(test_store()->take_snapshot(path, &request.snapshot, &head, &is_stream, &test_error));
    assert_false(is_stream);
    char *etag = request.snapshot.etag;
    if (etag) request.snapshot.etag = temp_text("%s", etag);
    free(etag);
    return request;
}

/* Reads to the end of the file, and compares that with the rest of `text`. */
static mr_status read_rest(const mr_range_request *request, const char *text) {
    mr_range *range;
    MR_TRY(test_store()->open(request, &range, &test_error));
    mr_status status = MR_OK;
    uint64_t at = MR_MIN(request->offset, request->snapshot.size);
    for (size_t got = 1; got > 0 && status == MR_OK; at += got) {
        char block[5000];
        assert_int_equal(range->position, at);
        status = range->stream.read(&range->stream, block, sizeof block, &got, &test_error);
        if (status == MR_OK) assert_memory_equal(block, text + at, got);
    }
    if (status == MR_OK) assert_int_equal(at, strlen(text));
    if (status == MR_OK) status = range->verify(range, &test_error);
    mr_stream_close(&range->stream);
    return status;
}

static void a_range_goes_from_any_offset_to_the_end_whatever_the_hint(void **state) {
    enum { SIZE = 100000 };
    char *text = temp_memory(SIZE + 1);
    for (size_t i = 0; i < SIZE; i++) text[i] = (char)('a' + random_below(26));
    text[SIZE] = '\0';
    store_put(store_path("file"), text);
    mr_range_request request = request_for(store_path("file"));
    static const uint64_t places[] = {0, 1, SIZE / 2, SIZE - 1, SIZE, SIZE + 1};
    for (size_t i = 0; i < MR_COUNT(places); i++) {
        for (size_t j = 0; j < MR_COUNT(places); j++) {
            request.offset = places[i];
            request.likely_end = places[j];
            assert_ok(read_rest(&request, text));
        }
    }
}

static void a_file_that_has_changed_since_its_snapshot_is_not_read(void **state) {
    const char *path = store_path("file");
    store_put(path, "old");
    mr_range_request request = request_for(path);
    store_put(path, "new");
    assert_int_equal(read_rest(&request, "old"), MR_BAD_INPUT);
    assert_non_null(strstr(test_error.message, "file was replaced"));
    store_remove(path);
    assert_int_equal(read_rest(&request, "old"), MR_BAD_INPUT);
    assert_non_null(strstr(test_error.message, "file was removed"));
}

static void assert_names_one_file(const char *folder, const char *path, const char *other) {
    const mr_store *store = test_store();
    const mr_range_request known = request_for(other);
    assert_true(store->may_hold(folder, other));
    assert_int_equal(store->file_key(path, NULL), store->file_key(other, &known.snapshot));
    assert_true(store->is_same_file(path, other));
}

static void a_file_is_known_under_each_of_its_names(void **state) {
    const mr_store *store = test_store();
    const char *folder = store_path("d"), *path = store_path("d/a"), *twin = store_path("d/b");
    store_put(path, "same");
    store_put(twin, "same");
    assert_names_one_file(folder, path, path);
    assert_int_not_equal(store->file_key(path, NULL), store->file_key(twin, NULL));
    assert_false(store->is_same_file(path, twin));
    assert_false(store->is_same_file(path, "s3://elsewhere/d/a"));
    assert_true(mr_exists(path) == store->is_local);
    if (!store->is_local) return;
    assert_int_equal(link(path, store_path("link")), 0);
    assert_names_one_file(folder, path, store_path("link"));
}

static mr_draft stage(const char *path, const char *text, uint64_t stamp) {
    mr_draft draft = {.path = path, .local_path = temp_file(text, mr_str(text)), .stamp = stamp};
    mr_buffer ticket = {0};
    uint64_t pulse = 0;
    assert_ok(test_store()->stage(&draft, true, &ticket, &pulse, &test_error));
    assert_true(pulse > 0);
    assert_true(mr_exists(draft.local_path) == test_store()->stages_in_place);
    assert_int_equal(draft.size, strlen(text));
    draft.ticket = temp_copy(mr_buffer_bytes(&ticket));
    mr_buffer_free(&ticket);
    assert_ok(test_store()->accept(&draft, &test_error));
    return draft;
}

static bool is_staged(const mr_draft *draft) {
    bool found;
    assert_ok(test_store()->find_staged(draft, &found, &test_error));
    return found;
}

static void a_staged_file_shows_only_once_committed_and_keeps_its_stamp(void **state) {
    const char *path = store_path("a +=ü/file");
    store_put(path, "old");
    mr_draft winner = stage(path, "winner", 1), loser = stage(path, "loser", 2);
    assert_int_not_equal(winner.stamp, loser.stamp);
    assert_true(is_staged(&winner));
    assert_string_equal(store_get(path), "old");

    assert_ok(test_store()->sync_file(winner.local_path, &test_error));
    assert_ok(test_store()->commit(&winner, &test_error));
    assert_ok(test_store()->sync_file(path, &test_error));
    assert_string_equal(store_get(path), "winner");
    assert_false(is_staged(&winner));
    assert_true(is_staged(&loser));
    mr_entry entry;
    bool exists;
    assert_ok(test_store()->stat(path, &entry, &exists, &test_error));
    assert_int_equal(entry.stamp, winner.stamp);
}

static void what_was_never_staged_is_not_accepted_found_or_committed(void **state) {
    mr_draft draft = {.path = store_path("file"),
                      .local_path = temp_path("none"),
                      .stamp = 1,
                      .ticket = mr_str("\xff junk")};
    assert_int_not_equal(test_store()->accept(&draft, &test_error), MR_OK);
    assert_false(is_staged(&draft));
    assert_int_not_equal(test_store()->commit(&draft, &test_error), MR_OK);
    assert_null(store_get(draft.path));
    assert_int_equal(test_store()->report_lost(&draft, &test_error), MR_FAILED);
    assert_non_null(
        strstr(test_error.message, test_store()->stages_in_place ? draft.local_path : draft.path));
}

static void aborting_spares_the_kept_file_and_other_paths(void **state) {
    mr_draft kept = stage(store_path("file"), "kept", 1), lost = stage(kept.path, "lost", 2);
    mr_draft other = stage(store_path("file2"), "other", 3);
    assert_ok(test_store()->abort(kept.path, &kept, &test_error));
    assert_true(is_staged(&lost) == !test_store()->needs_abort);
    if (test_store()->stages_in_place) assert_ok(mr_remove_file(lost.local_path, &test_error));
    assert_true(is_staged(&kept));
    assert_true(is_staged(&other));
    assert_false(is_staged(&lost));
    assert_int_not_equal(test_store()->commit(&lost, &test_error), MR_OK);
}

static void removing_twice_is_no_error_and_only_empty_folders_go(void **state) {
    const mr_store *store = test_store();
    assert_ok(store->check_writable(store_path("d"), &test_error));
    assert_ok(store->put(store_path("d/e/file"), mr_str(""), true, &test_error));
    assert_true(store->prune_folder(store_path("d/e")));
    assert_ok(store->sync_folder(store_path("d/e"), &test_error));
    assert_string_equal(store_get(store_path("d/e/file")), "");
    for (int i = 0; i < 2; i++) assert_ok(store->remove(store_path("d/e/file"), &test_error));
    store->prune_folder(store_path("d/e"));
    assert_string_equal(store_names(store_path("d"), ""), "");
}

static void a_remote_folder_has_one_spelling(void **state) {
    char *texts[] = {mr_store_folder("s3://b/out//"), mr_store_folder("out/"),
                     mr_store_state_name("s3://b/out/"), mr_store_state_name("s3://b/out")};
    assert_string_equal(texts[0], "s3://b/out");
    assert_string_equal(texts[1], "out/");
    assert_string_equal(texts[2], texts[3]);
    assert_true(mr_bytes_start_with(mr_str(texts[2]), mr_str("s3-b-")));
    for (size_t i = 0; i < MR_COUNT(texts); i++) free(texts[i]);
}

int main(int argc, char **argv) {
    choose_store(argc, argv);
    const struct CMUnitTest reading[] = {
        TEST(only_a_file_can_be_examined_and_read),
        TEST(a_range_goes_from_any_offset_to_the_end_whatever_the_hint),
        TEST(a_file_that_has_changed_since_its_snapshot_is_not_read),
        TEST(a_file_is_known_under_each_of_its_names),
    };
    const struct CMUnitTest listing_and_writing[] = {
        TEST(a_listing_is_one_level_in_byte_order),
        TEST(inputs_are_found_in_input_order),
        TEST(a_staged_file_shows_only_once_committed_and_keeps_its_stamp),
        TEST(what_was_never_staged_is_not_accepted_found_or_committed),
        TEST(aborting_spares_the_kept_file_and_other_paths),
        TEST(removing_twice_is_no_error_and_only_empty_folders_go),
        TEST(a_remote_folder_has_one_spelling),
    };
    const int failures = cmocka_run_group_tests(reading, NULL, NULL);
    if (test_store()->is_read_only) return failures;
    return failures + cmocka_run_group_tests(listing_and_writing, NULL, NULL);
}
