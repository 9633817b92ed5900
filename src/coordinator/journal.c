/* The folder is often on NFS or Lustre, where processes cannot share the memory that SQLite's WAL
 * index usually lives in, and where locks may not work at all. SQLite documents a way out: with
 * locking_mode=EXCLUSIVE set before the first access, the index stays on the heap. Only the
 * coordinator ever opens the journal, under the folder's own lock, so it also takes the VFS that
 * does no locking. `millrace status` reads a separate file.
 *
 * With synchronous=NORMAL a commit survives the death of the process. A power cut may undo the last
 * ones, which only repeats those tasks. */
#include "coordinator/journal.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"
#include "base/memory.h"

#include <sqlite3.h>
#include <stdlib.h>

enum { JOURNAL_VERSION = 1, MAX_PATH_SIZE = 504 /* That SQLite opens, once made absolute. */ };

static const char CREATE_SQL[] = "BEGIN;"
                                 "CREATE TABLE entries(identity INTEGER PRIMARY KEY, message BLOB "
                                 "NOT NULL, checksum INTEGER NOT NULL);"
                                 "PRAGMA user_version = 1;"
                                 "COMMIT";

struct mr_journal {
    char *path;
    sqlite3 *db;
    sqlite3_stmt *get, *put;
    size_t size;
    mr_error failure; /* The first one. Nothing is written after it. */
};

static mr_status unusable(mr_journal *journal, const char *why) {
    return mr_error_set(&journal->failure, MR_BAD_INPUT,
                        "the journal %s %s; give --overwrite to start afresh. A published result "
                        "stays until a new one replaces it",
                        journal->path, why);
}

static mr_status check(mr_journal *journal, int code) {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return MR_OK;
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR)
        return unusable(journal, "is damaged");
    mr_error_set(&journal->failure, MR_FAILED, "the journal %s: %s", journal->path,
                 sqlite3_errstr(code));
    int os_error = sqlite3_system_errno(journal->db);
    return os_error ? mr_error_append(&journal->failure, " (%s)", strerror(os_error)) : MR_FAILED;
}

static mr_status execute(mr_journal *journal, const char *sql) {
    return check(journal, sqlite3_exec(journal->db, sql, NULL, NULL, NULL));
}

static mr_status prepare(mr_journal *journal, const char *sql, sqlite3_stmt **out) {
    return check(journal, sqlite3_prepare_v2(journal->db, sql, -1, out, NULL));
}

static mr_status query_number(mr_journal *journal, const char *sql, int64_t *out) {
    sqlite3_stmt *query;
    MR_TRY(prepare(journal, sql, &query));
    mr_status status = check(journal, sqlite3_step(query));
    *out = sqlite3_column_int64(query, 0);
    sqlite3_finalize(query);
    return status;
}

static mr_bytes column_bytes(sqlite3_stmt *row, int column) {
    const char *data = sqlite3_column_blob(row, column);
    return (mr_bytes){data ? data : "", data ? (size_t)sqlite3_column_bytes(row, column) : 0};
}

/* SQLite notices damage to its structure, but not to the bytes that it stores. */
static mr_status verify_entries(mr_journal *journal) {
    int64_t problems;
    MR_TRY(query_number(
        journal, "SELECT count(*) FROM pragma_quick_check WHERE quick_check != 'ok'", &problems));
    sqlite3_stmt *rows;
    MR_TRY(prepare(journal, "SELECT identity, message, checksum FROM entries", &rows));
    int code;
    for (journal->size = 0; (code = sqlite3_step(rows)) == SQLITE_ROW; journal->size++)
        problems += mr_hash((uint64_t)sqlite3_column_int64(rows, 0), column_bytes(rows, 1)) !=
                    (uint64_t)sqlite3_column_int64(rows, 2);
    sqlite3_finalize(rows);
    return problems ? unusable(journal, "is damaged") : check(journal, code);
}

static mr_status connect(mr_journal *journal, bool sync) {
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    /* SQLite would take a path that starts with "file:" for a URI. */
    char *plain_path = mr_path_from(".", journal->path);
    int code = sqlite3_open_v2(plain_path, &journal->db, flags, "unix-none");
    free(plain_path);
    MR_TRY(check(journal, code));
    bool opened_for_writing = !sqlite3_db_readonly(journal->db, "main");
    MR_TRY(execute(journal, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -512"));
    int64_t version;
    MR_TRY(query_number(journal, "PRAGMA user_version", &version));
    if (version > JOURNAL_VERSION) return unusable(journal, "is from a newer millrace");
    /* A damaged header can say that the file is only for reading. */
    if (opened_for_writing && sqlite3_db_readonly(journal->db, "main"))
        return unusable(journal, "is damaged");
    MR_TRY(execute(journal, sync ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = OFF"));
    /* Keys are hashes, so nearly every entry adds a page to the log. No task is handed out while
     * a checkpoint syncs, and the default would make one for every 1,000. */
    MR_TRY(execute(journal, "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 8000"));
    MR_TRY(version == 0 ? execute(journal, CREATE_SQL) : verify_entries(journal));
    MR_TRY(prepare(journal, "SELECT message FROM entries WHERE identity = ?", &journal->get));
    return prepare(journal, "INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", &journal->put);
}

static void disconnect(mr_journal *journal) {
    sqlite3_finalize(journal->get);
    sqlite3_finalize(journal->put);
    sqlite3_close(journal->db);
    *journal = (mr_journal){.path = journal->path};
}

static mr_status start_afresh(mr_journal *journal, bool sync) {
    disconnect(journal);
    char *log = mr_format("%s-wal", journal->path);
    mr_status status = mr_remove_file(log, &journal->failure);
    free(log);
    if (status == MR_OK) status = mr_remove_file(journal->path, &journal->failure);
    return status == MR_OK ? connect(journal, sync) : status;
}

static void explain_long_path(mr_journal *journal, const char *folder) {
    char *real = realpath(folder, NULL);
    size_t size = strlen(real ? real : folder) + strlen("/journal");
    free(real);
    if (size > MAX_PATH_SIZE)
        mr_error_set(&journal->failure, MR_FAILED,
                     "the journal %s has a full path of %zu bytes, which exceeds the limit of %d; "
                     "choose an output folder with a shorter one",
                     journal->path, size, MAX_PATH_SIZE);
}

static mr_status report(const mr_journal *journal, mr_error *err) {
    if (journal->failure.code != MR_OK) *err = journal->failure;
    return journal->failure.code;
}

mr_status mr_journal_open(const char *folder, bool sync, bool discard_unusable, mr_journal **out,
                          mr_error *err) {
    mr_journal *journal = *out = MR_NEW(mr_journal);
    journal->path = mr_path_join(folder, "journal");
    if (connect(journal, sync) == MR_BAD_INPUT && discard_unusable) start_afresh(journal, sync);
    if (journal->failure.code == MR_FAILED) explain_long_path(journal, folder);
    return report(journal, err);
}

size_t mr_journal_size(const mr_journal *journal) {
    return journal->size;
}

mr_status mr_journal_get(mr_journal *journal, uint64_t identity,
                         const ProtobufCMessageDescriptor *type, void **message, mr_error *err) {
    sqlite3_bind_int64(journal->get, 1, (int64_t)identity);
    int code = sqlite3_step(journal->get);
    *message = code == SQLITE_ROW ? mr_message_unpack(type, column_bytes(journal->get, 0)) : NULL;
    check(journal, code);
    sqlite3_reset(journal->get);
    return report(journal, err);
}

static bool begin(mr_journal *journal) {
    if (journal->failure.code != MR_OK) return false;
    return !sqlite3_get_autocommit(journal->db) || execute(journal, "BEGIN") == MR_OK;
}

void mr_journal_clear(mr_journal *journal) {
    if (begin(journal)) execute(journal, "DELETE FROM entries");
}

void mr_journal_put(mr_journal *journal, uint64_t identity, const void *message) {
    if (!begin(journal)) return;
    mr_buffer packed = {0};
    mr_message_pack(message, &packed);
    mr_bytes bytes = mr_buffer_bytes(&packed);
    sqlite3_bind_int64(journal->put, 1, (int64_t)identity);
    sqlite3_bind_blob64(journal->put, 2, bytes.data, bytes.size, SQLITE_STATIC);
    sqlite3_bind_int64(journal->put, 3, (int64_t)mr_hash(identity, bytes));
    check(journal, sqlite3_step(journal->put));
    sqlite3_reset(journal->put);
    mr_buffer_free(&packed);
}

mr_status mr_journal_commit(mr_journal *journal, mr_error *err) {
    if (journal->failure.code == MR_OK && !sqlite3_get_autocommit(journal->db))
        execute(journal, "COMMIT");
    return report(journal, err);
}

mr_status mr_journal_sync(const mr_journal *journal, mr_error *err) {
    char *path = mr_format("%s-wal", journal->path);
    mr_file log;
    mr_status status = mr_file_open(&log, path, O_RDWR, err);
    free(path);
    return status == MR_OK ? mr_file_finish(&log, true, err) : status;
}

void mr_journal_close(mr_journal *journal) {
    if (!journal) return;
    disconnect(journal);
    free(journal->path);
    free(journal);
}
