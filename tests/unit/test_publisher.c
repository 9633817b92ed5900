/* Staging and publishing, on any store. tests/cluster/test_stores.py runs this on S3. */
#include "store_support.h"

#include "base/file.h"
#include "base/folder.h"
#include "output/part_name.h"
#include "output/publisher.h"
#include "plan/listing.h"
#include "store/each.h"

#include <inttypes.h>

#define assert_refused(call, words)                                                                \
    require((call) != MR_OK && strstr(test_error.message, words), "%s", test_error.message)

#define FILES(...)                                                                                 \
    ((mr_staged_files){(mr_staged_file *[]){__VA_ARGS__},                                          \
                       MR_COUNT(((mr_staged_file *[]){__VA_ARGS__}))})

static mr_destination destination(const char *name) {
    mr_destination to = {.folder = store_path(name),
                         .children = mr_store_children(mr_store_for(store_path(name)), MR_GIB),
                         .state = temp_path(temp_text("state/%s", name)),
                         .staging = temp_path("staging"),
                         .sync = true};
    assert_ok(mr_make_folder(to.state, &test_error));
    assert_ok(mr_make_folder(to.staging, &test_error));
    assert_ok(mr_make_folder(temp_path("spill"), &test_error));
    if (test_store()->is_local) assert_ok(mr_make_folder(to.folder, &test_error));
    return to;
}

/* Does what the coordinator and an attempt do for one file. */
static mr_staged_file *stage(const mr_destination *to, const char *name, const char *text) {
    static uint64_t attempt;
    mr_staged_file *file = temp_memory(sizeof *file);
    mr__staged_file__init(file);
    file->name = (char *)name;
    file->file = temp_text("reduce-%" PRIu64 "%s", ++attempt, strchr(name, '/') ? ".named/n" : "");
    assert_ok(mr_staging_expect(to, &(mr_strings){&file->name, 1}, &test_error));

    char *path = mr_staging_path(to, file, temp_path("spill"));
    uint64_t pulse = 0;
    assert_ok(mr_replace_file(path, mr_str(text), false, &test_error));
    assert_ok(mr_stage_file(to, path, attempt, file, &pulse, &test_error));
    assert_true(mr_exists(path) == (test_store()->stages_in_place || !*name));
    free(path);
    void *ticket = file->ticket.data;
    file->ticket = mr_to_binary(temp_copy(mr_from_binary(file->ticket)));
    free(ticket);
    assert_ok(mr_staged_accept(to, file, &test_error));
    return file;
}

static void publish(const mr_destination *to, mr_staged_files files) {
    assert_ok(mr_publisher_commit(to, files, &test_error));
}

/* Every file under a folder that is not hidden, as in "_SUCCESS= a/part-00000=text ". */
static char *contents(const char *folder, const char *shown) {
    char *text = "", *names = store_names(folder, "");
    for (char *name; (name = strsep(&names, " ")) && *name;) {
        if (*name == '.') continue;
        char *path = temp_text("%s/%.*s", folder, (int)strcspn(name, "/"), name);
        char *label = temp_text("%s%s", shown, name);
        text = mr_has_suffix(name, "/") ? temp_text("%s%s", text, contents(path, label))
                                        : temp_text("%s%s=%s ", text, label, store_get(path));
    }
    return text;
}

#define assert_holds(to, text) assert_string_equal(contents((to).folder, ""), text)

static bool find(const mr_destination *to, const mr_staged_file *file, bool dry_run) {
    mr_staged_finder *finder = mr_staged_finder_new(to, dry_run);
    bool found;
    assert_ok(mr_staged_find(finder, file, &found, &test_error));
    mr_staged_finder_free(finder);
    return found;
}

static void put_foreign(const char *name) {
    assert_ok(test_store()->put(store_path(name), mr_str(""), false, &test_error));
}

static void part_names_are_made_and_known(void **state) {
    static const struct {
        mr_part_id id;
        const char *name;
    } rows[] = {
        {{.number = 7, .last = 9}, "part-00007"},
        {{.output = "", .last = 100000, .codec = MR__CODEC__GZIP}, "part-000000.gz"},
        {{.output = "bad", .from_map = true}, "bad/part-m-00000"},
        {{.output = "bad", .round = 2}, "bad/part-r00002-00000"},
        {{.output = "bad", .round = 10000, .from_map = true}, "bad/part-r10000-m-00000"},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        char *name = mr_part_name_of(rows[i].id);
        assert_string_equal(name, rows[i].name);
        assert_true(mr_is_part_path(name));
        free(name);
    }
    static const char *const others[] = {"part-0000",      "part-00000.bak",       "part-m-00000",
                                         "a/part-r-00000", "a/part-r00002",        "a/b/part-00000",
                                         "../part-00000",  "a/part-m-r00002-00000"};
    for (size_t i = 0; i < MR_COUNT(others); i++)
        require(!mr_is_part_path(others[i]), "%s", others[i]);
}

static void a_new_result_replaces_ours_and_nothing_else(void **state) {
    mr_destination to = destination("out");
    assert_ok(mr_publisher_check(&to, false, &test_error));
    publish(&to, FILES(stage(&to, "part-00001", "b"), stage(&to, "part-00000", "a"),
                       stage(&to, "gone/part-m-00000", "c"), stage(&to, "", "between steps"),
                       stage(&to, "shared/part-r00002-00000", "d")));
    assert_holds(to, "_SUCCESS= gone/part-m-00000=c part-00000=a part-00001=b "
                     "shared/part-r00002-00000=d ");
    assert_refused(mr_publisher_check(&to, false, &test_error), "already holds a result");

    put_foreign("out/part-00001.bak");
    put_foreign("out/shared/part-00000");
    assert_ok(mr_publisher_check(&to, true, &test_error));
    publish(&to, FILES(stage(&to, "part-00000", "e"), stage(&to, "new/part-00000", "f")));
    assert_holds(to, "_SUCCESS= new/part-00000=f part-00000=e part-00001.bak= shared/part-00000= ");
    assert_string_equal(store_names(to.folder, "gone"), "");
}

static void files_of_any_name_and_depth_are_published_and_replaced(void **state) {
    mr_destination to = destination("out");
    publish(&to, FILES(stage(&to, "a=1/b=2/part-00000", "a"), stage(&to, "a=2/b=2/x..y", "b"),
                       stage(&to, "file", "c"), stage(&to, "folder/in/it", "d")));
    assert_holds(to, "_SUCCESS= a=1/b=2/part-00000=a a=2/b=2/x..y=b file=c folder/in/it=d ");
    put_foreign("out/a=1/notes");
    assert_refused(mr_publisher_commit(&to, FILES(stage(&to, "a=1", "e")), &test_error),
                   "a=1/notes, which");
    assert_refused(mr_publisher_commit(&to, FILES(stage(&to, "a=1/notes/x", "e")), &test_error),
                   "a=1/notes, which");
    assert_refused(
        mr_publisher_commit(&to, FILES(stage(&to, "p", "e"), stage(&to, "p/q", "f")), &test_error),
        "both as a file and as a folder");
    publish(&to, FILES(stage(&to, "file/now", "e"), stage(&to, "folder", "f")));
    assert_holds(to, "_SUCCESS= a=1/notes= file/now=e folder=f ");
    assert_string_equal(store_names(to.folder, "a=2"), "");

    static const char *const bad[] = {"",      "/a",   "a/",       "a//b",           "../a",
                                      "a/./b", "a\nb", "_SUCCESS", ".millrace/parts"};
    for (size_t i = 0; i < MR_COUNT(bad); i++) require(!mr_is_result_path(bad[i]), "%s", bad[i]);
}

static void a_result_in_a_subfolder_and_a_named_output_are_told_apart(void **state) {
    mr_destination outer = destination("out"), inner = destination("out/inner");
    publish(&inner, FILES(stage(&inner, "part-00000", "a")));
    publish(&outer, FILES(stage(&outer, "named/part-00000", "b")));
    assert_holds(outer, "_SUCCESS= inner/_SUCCESS= inner/part-00000=a named/part-00000=b ");
    assert_refused(mr_publisher_check_named(&outer, (char *[]){"inner"}, 1, &test_error),
                   "inner/part-00000, which millrace did not write");
    mr_destination named = destination("out/named");
    assert_refused(mr_publisher_check(&named, true, &test_error), "did not write");
}

static void foreign_files_in_the_way_are_refused(void **state) {
    mr_destination to = destination("out");
    publish(&to, FILES(stage(&to, "ours/part-00000", "a")));
    put_foreign("out/ours/notes");
    put_foreign("out/file");
    put_foreign("out/theirs/part-r00001-m-00000");
    assert_ok(mr_publisher_check_named(&to, (char *[]){"ours", "absent"}, 2, &test_error));
    assert_refused(mr_publisher_check_named(&to, (char *[]){"file"}, 1, &test_error),
                   "holds file,");
    assert_refused(mr_publisher_check_named(&to, (char *[]){"ours", "theirs"}, 2, &test_error),
                   "theirs/part-r00001-m-00000, which");

    put_foreign("out/part-00000");
    assert_refused(mr_publisher_check(&to, true, &test_error), "part-00000, which");
    const char *before = contents(to.folder, "");
    static const char *const taken[] = {"part-00000", "theirs/part-r00001-m-00000"};
    for (size_t i = 0; i < MR_COUNT(taken); i++)
        assert_refused(mr_publisher_commit(&to, FILES(stage(&to, taken[i], "b")), &test_error),
                       "did not write");
    assert_holds(to, before);
}

static void only_our_own_parts_are_refused_as_inputs(void **state) {
    mr_destination to = destination("out");
    publish(&to, FILES(stage(&to, "part-00000", "a"), stage(&to, "named/part-00000", "b")));
    put_foreign("out/theirs/part-00000");
    put_foreign("other/part-00000");
    static const struct {
        const char *name;
        bool is_refused;
    } rows[] = {
        {"out/part-00000", true}, {"out/named", true}, {"out/theirs", false}, {"other", false}};
    for (size_t i = 0; i < MR_COUNT(rows); i++) {
        mr_inputs inputs;
        assert_ok(
            mr_inputs_list((char *[]){store_path(rows[i].name)}, 1, NULL, &inputs, &test_error));
        mr_status status = mr_publisher_check_inputs(&to, &inputs, &test_error);
        require((status != MR_OK) == rows[i].is_refused, "%s", rows[i].name);
        mr_inputs_free(&inputs);
    }
}

static void drop(const mr_destination *to, const mr_staged_file *file, mr_staged_files kept) {
    mr_staged_discard(to, file);
    assert_ok(mr_staging_abort_leftovers(to, kept, &test_error));
}

static void a_lost_file_leaves_the_earlier_result_whole(void **state) {
    mr_destination to = destination("out");
    publish(&to, FILES(stage(&to, "part-00000", "old")));
    mr_staged_file *kept = stage(&to, "part-00000", "a"), *lost = stage(&to, "n/part-00000", "b");
    drop(&to, lost, FILES(kept));
    assert_true(find(&to, kept, false));
    assert_false(find(&to, lost, false));
    assert_refused(mr_publisher_commit(&to, FILES(kept, lost), &test_error), "the finished part");
    assert_holds(to, "_SUCCESS= part-00000=old ");

    drop(&to, kept, (mr_staged_files){0});
    assert_false(find(&to, kept, false));
}

static void a_commit_that_was_cut_short_is_finished(void **state) {
    for (size_t done = 0; done <= 2; done++) {
        mr_destination to = destination(temp_text("out%zu", done));
        publish(&to, FILES(stage(&to, "n/part-00000", "x"), stage(&to, "part-00000", "y"),
                           stage(&to, "part-00001", "z")));
        mr_staged_files files =
            FILES(stage(&to, "n/part-00000", "a"), stage(&to, "part-00000", "b"));
        assert_ok(test_store()->remove(temp_text("%s/_SUCCESS", to.folder), &test_error));
        assert_ok(mr_publisher_commit_bare(&to, (mr_staged_files){files.items, done}, &test_error));

        assert_ok(mr_publisher_check(&to, true, &test_error));
        for (size_t i = 0; i < files.count; i++) assert_true(find(&to, files.items[i], false));
        publish(&to, files);
        assert_holds(to, "_SUCCESS= n/part-00000=a part-00000=b ");
    }
}

static void the_same_result_again_touches_nothing(void **state) {
    mr_destination to = destination("out");
    mr_staged_files files = FILES(stage(&to, "part-00000", "a"), stage(&to, "n/part-00000", "b"));
    publish(&to, files);
    store_put(store_path("out/_SUCCESS"), "untouched");
    publish(&to, files);
    assert_holds(to, "_SUCCESS=untouched n/part-00000=b part-00000=a ");
}

static void renumbered_parts_are_kept_if_the_store_can_stage_them_again(void **state) {
    mr_destination to = destination("out");
    mr_staged_file *part = stage(&to, "part-00000", "a"), *named = stage(&to, "n/part-00000", "b");
    publish(&to, FILES(part, named));
    mr_remove_tree(to.staging);
    assert_ok(mr_make_folder(to.staging, &test_error));
    part->name = "part-00001";
    named->name = "n/part-00001";
    bool can_restage = test_store()->restage != NULL;
    assert_true(find(&to, part, true) == can_restage);
    assert_false(mr_exists(temp_text("%s/%s", to.staging, part->file)));
    assert_true(find(&to, part, false) == can_restage);
    assert_true(find(&to, named, false) == can_restage);
    assert_holds(to, "_SUCCESS= n/part-00000=b part-00000=a ");

    if (!can_restage) {
        part = stage(&to, part->name, "a");
        named = stage(&to, named->name, "b");
    }
    publish(&to, FILES(stage(&to, "part-00000", "first"), part, named));
    assert_holds(to, "_SUCCESS= n/part-00001=b part-00000=first part-00001=a ");
}

static void a_file_with_no_name_is_local_and_must_be_whole(void **state) {
    mr_destination to = destination("out");
    mr_staged_file *file = stage(&to, "", "abc");
    assert_true(find(&to, file, false));
    temp_file(temp_text("staging/%s", file->file), mr_str("ab"));
    assert_false(find(&to, file, false));
    assert_refused(mr_staged_accept(&to, file, &test_error), "missing or cut short");
    file->file = "../elsewhere";
    assert_refused(mr_staged_accept(&to, file, &test_error), "outside the job's folders");
}

int main(int argc, char **argv) {
    choose_store(argc, argv);
    const struct CMUnitTest tests[] = {
        TEST(part_names_are_made_and_known),
        TEST(a_new_result_replaces_ours_and_nothing_else),
        TEST(files_of_any_name_and_depth_are_published_and_replaced),
        TEST(a_result_in_a_subfolder_and_a_named_output_are_told_apart),
        TEST(foreign_files_in_the_way_are_refused),
        TEST(only_our_own_parts_are_refused_as_inputs),
        TEST(a_lost_file_leaves_the_earlier_result_whole),
        TEST(a_commit_that_was_cut_short_is_finished),
        TEST(the_same_result_again_touches_nothing),
        TEST(renumbered_parts_are_kept_if_the_store_can_stage_them_again),
        TEST(a_file_with_no_name_is_local_and_must_be_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
