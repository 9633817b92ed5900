/* Reads buckets of a map output file, checking every byte that it uses. */
#pragma once

#include "base/arena.h"
#include "base/file.h"
#include "job/record.h"

/* An implementation embeds this as its first member. */
typedef struct mr_block_sink mr_block_sink;
struct mr_block_sink {
    mr_status (*put)(mr_block_sink *sink, mr_block block, mr_error *err);
};

/* Accepts every block and keeps none. */
extern mr_block_sink mr_null_block_sink;

/* Puts the bucket's blocks into `sink` in the order in which they were written. Fails with
 * MR_LOST_OUTPUT if the file is missing, damaged, or not the one that `checksum` names.
 * `buffer` is working space, worth keeping between calls. */
mr_status mr_map_output_read(const char *path, uint64_t checksum, uint32_t bucket,
                             mr_buffer *buffer, mr_block_sink *sink, mr_error *err);

/* The same, for a file that is open. */
mr_status mr_map_file_read(const mr_file *file, uint64_t checksum, uint32_t bucket,
                           mr_buffer *buffer, mr_block_sink *sink, mr_error *err);

/* Takes the blocks of `count` buckets, from `first` on. They are not padded. An implementation
 * embeds this as its first member. */
typedef struct mr_bucket_sink mr_bucket_sink;
struct mr_bucket_sink {
    mr_status (*put)(mr_bucket_sink *sink, uint32_t bucket, mr_block block, mr_error *err);
    uint32_t first, count;
};

/* As mr_map_output_read, for all of the sink's buckets. Blocks that lie together are one read, as
 * far as they fit `window`. */
mr_status mr_map_output_read_buckets(const char *path, uint64_t checksum, mr_arena window,
                                     mr_bucket_sink *sink, mr_error *err);

/* Gives the room of buckets 0 to `last_bucket` back to the file system, where they lie in long
 * runs. To read them after that may be MR_LOST_OUTPUT. The others, and the file's size, stay as
 * they were. */
mr_status mr_map_output_free(const char *path, uint32_t last_bucket, mr_error *err);

/* Gives `sink` a block that has been read into `buffer`, with MR_BLOCK_PADDING bytes of room after
 * it. */
mr_status mr_block_hand_over(mr_buffer *buffer, size_t size, size_t records, mr_block_sink *sink,
                             mr_error *err);
