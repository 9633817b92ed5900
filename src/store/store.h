/* A place where files are kept: the local file system, S3 or the web. A path's scheme picks it.
 *
 * A file is read through a snapshot of its facts, so that every task sees the same bytes. It is
 * written on a local disk, then staged, and at last committed, which makes all of it appear at
 * once. Any process can commit what another has staged. Every error names the path. */
#pragma once

#include "base/buffer.h"
#include "base/file.h"
#include "base/stream.h"

/* A file or a folder. */
typedef struct {
    char *name; /* Within the folder that was listed. */
    bool is_folder;
    uint64_t size;
    uint64_t stamp; /* See mr_draft. Only `stat` is sure to give it. */
    bool is_nested; /* As it was staged, if the store marks files. Only `stat` gives it. */
} mr_entry;

/* Entries in the byte order of their names. */
typedef struct {
    mr_entry *items;
    size_t count;
} mr_entries;

/* Puts entries in that order. */
void mr_entries_sort(mr_entries *entries);
/* The entry with this name, or NULL. */
const mr_entry *mr_entries_get(const mr_entries *entries, const char *name);
/* Frees the entries and leaves the list empty. */
void mr_entries_free(mr_entries *entries);

/* What a file was like at one time. A store fills in the facts that it has, and leaves the rest. */
typedef struct {
    uint64_t size, inode, modified_ns, changed_ns;
    uint64_t fingerprint; /* Of its first and last bytes. */
    char *etag;
} mr_snapshot;

/* A file's first bytes, if the store came by them at no cost. */
typedef struct {
    bool is_known;
    size_t size;
    char data[MR_KIB];
} mr_head;

/* A search for the files that one INPUT stands for. */
typedef struct {
    const char *argument;      /* A file, a folder or a glob. */
    bool is_literal;           /* It is no glob, whatever characters it holds. */
    const char *output_folder; /* Never entered. It may be NULL, absent, or on another store. */
    /* Is lent each file, in input order. `snapshot` is NULL for a stream, such as a pipe. */
    mr_status (*found)(void *context, const char *path, const mr_snapshot *snapshot,
                       const mr_head *head, mr_error *err);
    /* Is lent each file or folder that was left out for its hidden name. It may be NULL. */
    void (*left_out)(void *context, const char *path);
    void *context;
} mr_input_search;

enum { MR_LOOK_AHEAD = 1024 };

/* Which bytes of a file to read. */
typedef struct {
    const char *path;
    const char *name; /* What errors call it. */
    mr_snapshot snapshot;
    uint64_t offset;
    uint64_t likely_end; /* A hint. Reading may go on as far as the snapshot's size. */
} mr_range_request;

/* A file's bytes. If it has changed since its snapshot, `read` or `verify` fails with MR_BAD_INPUT.
 */
typedef struct mr_range mr_range;
struct mr_range {
    mr_stream stream;
    /* Fails if what has been read may not be the bytes of the snapshot. */
    mr_status (*verify)(mr_range *range, mr_error *err);
    uint64_t position; /* Of the next byte, in the file. */
};

/* A finished file on its way to `path`. The strings and the ticket are borrowed. */
typedef struct {
    const char *path;
    const char *local_path; /* Where it was written. See `stages_in_place`. */
    bool is_nested;         /* It goes in a subfolder of the result that it belongs to. */
    uint64_t size;
    uint64_t stamp;  /* Tells it from any other file at `path`, and survives the commit. */
    mr_bytes ticket; /* Whatever else the store needs in order to commit it. */
} mr_draft;

typedef struct {
    const char *name;   /* For messages. */
    const char *scheme; /* What its paths start with. */
    /* What they may start with instead, or NULL. */
    const char *other_scheme;
    /* The characters that end a file's name within its path, as the start of a query does; or NULL.
     */
    const char *name_ends;
    /* It cannot hold DIR, so it has no `list` and none of the members for writing. */
    bool is_read_only;
    /* Its paths are this machine's own, which any program can open. */
    bool is_local;
    /* A call is a request to a server, and is worth saving. */
    bool makes_requests;
    /* A staged file stays where it was written, and is committed from there. */
    bool stages_in_place;
    /* It keeps what was staged and never committed, hidden and at a cost, until `abort`. */
    bool needs_abort;
    /* Only the files that were committed have a stamp, so the stamp tells who wrote a file. */
    bool marks_files;
    uint64_t library_memory;    /* What using it takes once on each machine. */
    uint64_t client_memory;     /* What it takes in each process besides. */
    const char *snapshot_facts; /* What a snapshot compares, in words. */
    const char *requirement;    /* What every machine needs in order to reach it, in words. */

    /* Reading. */

    /* Lists the entries of `folder` whose names start with `prefix`. An absent folder has none, and
     * a link is no folder. Free *out even on failure. */
    mr_status (*list)(const char *folder, const char *prefix, mr_entries *out, mr_error *err);
    /* Describes a file, less its name. Zeroes *out if no file can be seen at `path`. */
    mr_status (*stat)(const char *path, mr_entry *out, bool *exists, mr_error *err);
    /* Fails if this machine cannot read the file. */
    mr_status (*check_readable)(const char *path, mr_error *err);
    /* Finds inputs and takes their snapshots. Within a folder, hidden names are passed over:
     * see hidden_names.h. */
    mr_status (*find_inputs)(const mr_input_search *search, mr_error *err);
    /* Is told of up to MR_LOOK_AHEAD arguments that `find_inputs` will get next, some of which may
     * be other stores', and forgets any before. A listing ends by giving it NULL. It may be NULL.
     */
    void (*look_ahead)(char *const *arguments, size_t count);
    /* Takes a snapshot of one file. The caller frees out->etag. If `is_stream` is not NULL, a file
     * whose size cannot be trusted, as under /proc, sets it and is no error. */
    mr_status (*take_snapshot)(const char *path, mr_snapshot *out, mr_head *head, bool *is_stream,
                               mr_error *err);
    /* Borrows the request's strings. The caller closes (*out)->stream. */
    mr_status (*open)(const mr_range_request *request, mr_range **out, mr_error *err);
    /* Writes all of a stream to an empty file. Sets *encoding to the name of the compression that
     * it was sent in, or to NULL; the caller frees it. A local store has no need of this. */
    mr_status (*download)(const char *path, mr_file *to, char **encoding, mr_error *err);

    /* Telling whether two paths name one file. None of these makes a request. */

    /* Whether `path` could be a name of some file under `folder`. */
    bool (*may_hold)(const char *folder, const char *path);
    /* A number that all the names of one file share, and that few other files have. `known` is the
     * file's snapshot, which may save looking at it, or NULL. */
    uint64_t (*file_key)(const char *path, const mr_snapshot *known);
    /* Whether both paths name the same file. The second may be another store's. */
    bool (*is_same_file)(const char *path, const char *other);

    /* Writing. */

    /* Fails if files cannot be committed to `folder`, as far as that can be told beforehand. */
    mr_status (*check_writable)(const char *folder, mr_error *err);
    /* Stages the file at `local_path`, sets its size and stamp, and appends to `ticket`. A store
     * that marks files uses the stamp that it is given, which is not 0. One that does not stage in
     * place removes the local file. `pulse` goes up meanwhile. */
    mr_status (*stage)(mr_draft *draft, bool sync, mr_buffer *ticket, volatile uint64_t *pulse,
                       mr_error *err);
    /* Checks, with no request, that this process could commit what another has staged, and sets
     * the stamp as this machine sees it. */
    mr_status (*accept)(mr_draft *draft, mr_error *err);
    /* Sets *found if the draft is still staged for its path, and unchanged. */
    mr_status (*find_staged)(const mr_draft *draft, bool *found, mr_error *err);
    /* Fails with an error that says what must have become of a draft that was not found. */
    mr_status (*report_lost)(const mr_draft *draft, mr_error *err);
    /* Stages a committed file again as `draft`, and leaves it where it is. NULL if the store
     * cannot; if it can, `list` gives stamps. */
    mr_status (*restage)(const char *committed, const mr_draft *draft, mr_error *err);
    /* Puts the staged file at its path, in place of any that is there. */
    mr_status (*commit)(const mr_draft *draft, mr_error *err);
    /* Drops all that the store keeps staged for `path`, except `kept`, which may be NULL. A file
     * that is staged in place is its owner's to remove. */
    mr_status (*abort)(const char *path, const mr_draft *kept, mr_error *err);
    /* Makes a small file. */
    mr_status (*put)(const char *path, mr_bytes content, bool sync, mr_error *err);
    /* Removes a file. One that is already gone is no error. */
    mr_status (*remove)(const char *path, mr_error *err);
    /* Removes a folder if it is empty. Returns whether a folder may remain. */
    bool (*prune_folder)(const char *folder);
    /* Makes a file durable, given its `path` if it is committed and its `local_path` if staged. */
    mr_status (*sync_file)(const char *path, mr_error *err);
    /* Makes the commits and removals in a folder durable. */
    mr_status (*sync_folder)(const char *folder, mr_error *err);
} mr_store;

/* The store of every path that has no other's scheme. */
extern const mr_store mr_local_store;

/* The store that holds a path or a URL. */
const mr_store *mr_store_for(const char *path);

/* A path as far as the end of its file's name, where any suffix is. */
mr_bytes mr_path_without_query(const char *path);

/* A path as it may be shown and stored. A query may hold a token, so a hash of it takes its place.
 * The caller frees it. */
char *mr_path_shown(const char *path);
/* Whether a path is one that has lost its query so. */
bool mr_path_hides_query(const char *path);

/* A folder as it is to be compared and shown: a URL loses the slashes at its end, and a local path
 * stays as it is. The caller frees it. */
char *mr_store_folder(const char *folder);
/* A file name that stands for a remote folder, such as s3-BUCKET-0123456789abcdef, and is the same
 * in every run. The caller frees it. */
char *mr_store_state_name(const char *folder);

enum { MR_STORE_PATIENCE_MS = 120000 };

/* Sets for how long this process tries a server that is busy or absent. Unless told, it allows a
 * few seconds until a server has let it in, since the address or the keys may just be wrong, and
 * MR_STORE_PATIENCE_MS from then on. */
void mr_stores_set_patience(uint64_t patience_ms);
