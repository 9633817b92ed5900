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

enum { JOURNAL_VERSION = 2, MAX_PATH_SIZE = 504 /* That SQLite opens, once made absolute. */ };

static const char CREATE_SQL[] =
    "BEGIN;"
    "DROP TABLE IF EXISTS entries;"
    "CREATE TABLE entries(section INTEGER, identity INTEGER, message BLOB NOT NULL, checksum "
    "INTEGER NOT NULL, PRIMARY KEY (section, identity)) WITHOUT ROWID;"
    "PRAGMA user_version = 2";

struct mr_journal {
    char *path;
    sqlite3 *db;
    sqlite3_stmt *get, *put, *list, *clear, *remove;
    bool sync, has_tasks, is_outdated;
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

static uint64_t column_number(sqlite3_stmt *row, int column) {
    return (uint64_t)sqlite3_column_int64(row, column);
}

static uint64_t checksum_of(mr_journal_key key, mr_bytes message) {
    return mr_hash(mr_hash_number(key.section, key.identity), message);
}

/* SQLite notices damage to its structure, but not to the bytes that it stores. */
static mr_status verify_entries(mr_journal *journal) {
    int64_t problems;
    MR_TRY(query_number(
        journal, "SELECT count(*) FROM pragma_quick_check WHERE quick_check != 'ok'", &problems));
    sqlite3_stmt *rows;
    MR_TRY(prepare(journal, "SELECT section, identity, message, checksum FROM entries", &rows));
    int code;
    while ((code = sqlite3_step(rows)) == SQLITE_ROW) {
        mr_journal_key key = {column_number(rows, 0), column_number(rows, 1)};
        problems += checksum_of(key, column_bytes(rows, 2)) != column_number(rows, 3);
        journal->has_tasks |= key.identity != MR_CHOICES_ENTRY;
    }
    sqlite3_finalize(rows);
    return problems ? unusable(journal, "is damaged") : check(journal, code);
}

static mr_status connect(mr_journal *journal, bool upgrades) {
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
    journal->is_outdated = version > 0 && version < JOURNAL_VERSION && !upgrades;
    if (journal->is_outdated) return MR_OK;
    /* A damaged header can say that the file is only for reading. */
    if (opened_for_writing && sqlite3_db_readonly(journal->db, "main"))
        return unusable(journal, "is damaged");
    MR_TRY(execute(journal,
                   journal->sync ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = OFF"));
    /* Keys are hashes, so nearly every entry adds a page to the log. No task is handed out while
     * a checkpoint syncs, and the default would make one for every 1,000. */
    MR_TRY(execute(journal, "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 8000"));
    MR_TRY(version < JOURNAL_VERSION ? execute(journal, CREATE_SQL) : verify_entries(journal));
    if (version == 0) MR_TRY(execute(journal, "COMMIT"));
    MR_TRY(prepare(journal, "SELECT message FROM entries WHERE section = ? AND identity = ?",
                   &journal->get));
    MR_TRY(prepare(journal,
                   "SELECT section, identity, message FROM entries WHERE section BETWEEN ? AND ?",
                   &journal->list));
    MR_TRY(prepare(journal, "DELETE FROM entries WHERE section BETWEEN ? AND ?", &journal->clear));
    MR_TRY(prepare(journal, "DELETE FROM entries WHERE section = ? AND identity = ?",
                   &journal->remove));
    return prepare(journal, "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", &journal->put);
}

static void disconnect(mr_journal *journal) {
    sqlite3_finalize(journal->get);
    sqlite3_finalize(journal->put);
    sqlite3_finalize(journal->list);
    sqlite3_finalize(journal->clear);
    sqlite3_finalize(journal->remove);
    sqlite3_close(journal->db);
    *journal = (mr_journal){.path = journal->path, .sync = journal->sync};
}

static mr_status start_afresh(mr_journal *journal) {
    disconnect(journal);
    char *log = mr_sprintf("%s-wal", journal->path);
    mr_status status = mr_remove_file(log, &journal->failure);
    free(log);
    if (status == MR_OK) status = mr_remove_file(journal->path, &journal->failure);
    return status == MR_OK ? connect(journal, false) : status;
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
    journal->sync = sync;
    if (connect(journal, false) == MR_BAD_INPUT && discard_unusable) start_afresh(journal);
    if (journal->is_outdated) { /* So that whoever migrates it can open it alone. */
        disconnect(journal);
        journal->is_outdated = true;
    }
    if (journal->failure.code == MR_FAILED) explain_long_path(journal, folder);
    return report(journal, err);
}

bool mr_journal_is_outdated(const mr_journal *journal) {
    return journal->is_outdated;
}

mr_status mr_journal_upgrade(mr_journal *journal, mr_error *err) {
    assert(journal->is_outdated);
    if (connect(journal, true) == MR_BAD_INPUT) start_afresh(journal);
    return report(journal, err);
}

bool mr_journal_had_tasks(const mr_journal *journal) {
    return journal->has_tasks;
}

static void bind_pair(sqlite3_stmt *statement, uint64_t first, uint64_t second) {
    assert(statement);
    sqlite3_bind_int64(statement, 1, (int64_t)first);
    sqlite3_bind_int64(statement, 2, (int64_t)second);
}

mr_status mr_journal_get(mr_journal *journal, mr_journal_key key,
                         const ProtobufCMessageDescriptor *type, void **message, mr_error *err) {
    bind_pair(journal->get, key.section, key.identity);
    int code = sqlite3_step(journal->get);
    *message = code == SQLITE_ROW ? mr_message_unpack(type, column_bytes(journal->get, 0)) : NULL;
    check(journal, code);
    sqlite3_reset(journal->get);
    return report(journal, err);
}

mr_status mr_journal_visit(mr_journal *journal, mr_journal_range range, mr_journal_visitor *visit,
                           void *owner, mr_error *err) {
    sqlite3_stmt *rows = journal->list;
    bind_pair(rows, range.first, range.last);
    int code;
    while ((code = sqlite3_step(rows)) == SQLITE_ROW)
        visit(owner, (mr_journal_key){column_number(rows, 0), column_number(rows, 1)},
              column_bytes(rows, 2));
    check(journal, code);
    sqlite3_reset(rows);
    return report(journal, err);
}

static bool begin(mr_journal *journal) {
    if (journal->failure.code != MR_OK) return false;
    return !sqlite3_get_autocommit(journal->db) || execute(journal, "BEGIN") == MR_OK;
}

static void change(mr_journal *journal, sqlite3_stmt *statement) {
    check(journal, sqlite3_step(statement));
    sqlite3_reset(statement);
}

void mr_journal_clear(mr_journal *journal, mr_journal_range range) {
    if (!begin(journal)) return;
    bind_pair(journal->clear, range.first, range.last);
    change(journal, journal->clear);
}

void mr_journal_remove(mr_journal *journal, mr_journal_key key) {
    if (!begin(journal)) return;
    bind_pair(journal->remove, key.section, key.identity);
    change(journal, journal->remove);
}

void mr_journal_put(mr_journal *journal, mr_journal_key key, const void *message) {
    assert(key.section <= MR_LAST_SECTION);
    if (!begin(journal)) return;
    mr_buffer packed = {0};
    mr_message_pack(message, &packed);
    mr_bytes bytes = mr_buffer_bytes(&packed);
    bind_pair(journal->put, key.section, key.identity);
    sqlite3_bind_blob64(journal->put, 3, bytes.data, bytes.size, SQLITE_STATIC);
    sqlite3_bind_int64(journal->put, 4, (int64_t)checksum_of(key, bytes));
    change(journal, journal->put);
    mr_buffer_free(&packed);
}

mr_status mr_journal_commit(mr_journal *journal, mr_error *err) {
    if (journal->failure.code == MR_OK && !sqlite3_get_autocommit(journal->db))
        execute(journal, "COMMIT");
    return report(journal, err);
}

mr_status mr_journal_sync(const mr_journal *journal, mr_error *err) {
    char *path = mr_sprintf("%s-wal", journal->path);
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
