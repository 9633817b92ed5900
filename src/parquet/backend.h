/* What the companion needs of a Parquet library. Data crosses as the Arrow C data interface, so the
 * library may be libparquet or pyarrow. A backend calls back only on the thread that called it. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "base/error.h"
#include "parquet/arrow.h"

/* The bytes of a file. An implementation embeds this as its first member. */
typedef struct mr_parquet_source mr_parquet_source;
struct mr_parquet_source {
    uint64_t size;
    /* Reads exactly `size` bytes, which lie within the file. Says whether it could. */
    bool (*read)(mr_parquet_source *source, uint64_t offset, size_t size, void *into);
};

typedef struct mr_parquet_file mr_parquet_file;

/* One leaf column of one row group. */
typedef struct {
    uint64_t rows;    /* Of the row group. */
    uint64_t stored;  /* Bytes in the file. */
    uint64_t encoded; /* Bytes once decompressed. */
    uint64_t text;    /* Bytes of text once decoded, or 0 if the file does not say. */
    uint64_t values;  /* More than the rows, within a list. */
    uint64_t first_page, dictionary_page; /* Their offsets in the file. */
    bool has_dictionary;
} mr_parquet_chunk;

/* What to read of a file. Leaves are its columns of single values, numbered depth first. */
typedef struct {
    int group;
    const int *leaves;
    size_t leaf_count;
    const int *coded; /* Leaves of text that are better given as dictionaries. */
    size_t coded_count;
    int64_t batch_rows;
    int64_t buffer_size; /* How much of a leaf to read from the source at once. */
} mr_parquet_selection;

/* Each failure is MR_BAD_FILE, in the library's words. */
typedef struct {
    /* Reads the footer. Borrows the source until the file is closed. */
    mr_status (*open)(mr_parquet_source *source, mr_parquet_file **out, mr_error *err);
    /* The caller releases *out, which is a struct of the columns. */
    mr_status (*schema)(mr_parquet_file *file, struct ArrowSchema *out, mr_error *err);
    int (*group_count)(mr_parquet_file *file);
    mr_status (*chunk)(mr_parquet_file *file, int group, int leaf, mr_parquet_chunk *out,
                       mr_error *err);
    /* Verifies page checksums. The caller releases *out before its next call on the file. */
    mr_status (*read)(mr_parquet_file *file, const mr_parquet_selection *selection,
                      struct ArrowArrayStream *out, mr_error *err);
    void (*close)(mr_parquet_file *file);
} mr_parquet_read_calls;

/* Takes the bytes of a file, in order. */
typedef struct mr_parquet_sink mr_parquet_sink;
struct mr_parquet_sink {
    /* Says whether it could. */
    bool (*write)(mr_parquet_sink *sink, const void *data, size_t size);
};

typedef struct mr_parquet_output mr_parquet_output;

typedef enum { MR_PARQUET_GZIP, MR_PARQUET_ZSTD, MR_PARQUET_LZ4 } mr_parquet_codec;

enum { MR_PARQUET_GZIP_LEVEL = 6, MR_PARQUET_MAX_STATISTIC_SIZE = 256 };

/* Each failure is MR_BAD_INPUT, in the library's words. */
typedef struct {
    /* Begins a file with page checksums. `schema` is what the file says of its types. Batches have
     * `layout`, which is the same to Parquet: see builder.h. It may release either. Borrows the
     * sink until the file is closed. */
    mr_status (*open)(mr_parquet_sink *sink, struct ArrowSchema *schema, struct ArrowSchema *layout,
                      mr_parquet_codec codec, mr_parquet_output **out, mr_error *err);
    /* Adds to the row group. The batch's memory lasts only until it returns. */
    mr_status (*write)(mr_parquet_output *file, struct ArrowArray *batch, mr_error *err);
    /* Writes the row group. Another batch will follow. */
    mr_status (*end_group)(mr_parquet_output *file, mr_error *err);
    /* Writes any last row group, and the footer. */
    mr_status (*finish)(mr_parquet_output *file, mr_error *err);
    void (*close)(mr_parquet_output *file);
} mr_parquet_write_calls;

typedef struct {
    const mr_parquet_read_calls *reading;
    const mr_parquet_write_calls *writing;
    uint64_t overhead;      /* Memory that it takes beyond what libparquet would. */
    const char *why_absent; /* What to tell the engine, if there is no library. */
} mr_parquet_backend;

/* Apache's C++ library. */
extern const mr_parquet_read_calls mr_libparquet_reading;
extern const mr_parquet_write_calls mr_libparquet_writing;

#ifdef __cplusplus
}
#endif
