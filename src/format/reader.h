/* Streams a byte range of a file's content as chunks of whole records.
 *
 * A record belongs to the range in which it starts: the reader skips the end of one that began
 * before the range, and reads past the range to finish its last. So however a file is cut, each
 * record is read exactly once. In a file that is divided by a scan, a range must start at a record;
 * content that is neither plain nor indexed is always read from its start.
 *
 * Set the fields before `only_fields` and zero the rest.
 * Call order: (open, next until the last chunk) any number, free. */
#pragma once

#include "base/memory.h"
#include "format/chunk.h"
#include "format/content.h"
#include "format/folder_columns.h"
#include "format/framed_layout.h"
#include "format/locate.h"

/* Is lent a damaged record whose end is known. The reader goes on after it unless this fails. */
typedef mr_status mr_damage_handler(mr_reader *reader, mr_chunk record, const char *fault,
                                    mr_error *err);
/* For a reader whose records a map reads too, and so reports. */
mr_damage_handler mr_pass_over_damage;

/* What an implementation keeps from one range to the next. It embeds this as its first member. */
typedef struct mr_reader_state mr_reader_state;
struct mr_reader_state {
    void (*free)(mr_reader_state *state);
};

struct mr_reader {
    mr_format_spec format; /* The step's. */
    uint64_t decoder_memory;
    bool in_pieces;     /* A whole-file record may come as several chunks, and be of any size. */
    const char *folder; /* For the local copy of an object; NULL for the temporary folder. */
    bool is_for_code;   /* Records get the columns that their folders stand for. */
    mr_damage_handler *on_damage; /* If NULL, a damaged record makes a bad file. */
    void *damage_context;
    bool glances; /* Only some records from near each range's start are wanted, for a sample. */

    uint64_t page_memory; /* The most that Parquet's pages may take, or 0 for no limit. */

    /* May be set after each open, if nothing is wanted of the records but these fields. */
    const mr_strings *only_fields;
    bool wants_records;     /* With those, chunks must still be records, and not columns. */
    uint64_t number_fields; /* With those, a bit for each that may come as numbers with no text. */

    /* These describe the open file. */
    const mr_input_file *input;
    mr_format_spec file_format; /* As its name and its head settle it: see layout.h. */
    const mr_format *kind;      /* Its implementation. */
    size_t bom_size;            /* Of a byte order mark that was dropped from the range's start. */
    mr_buffer header;           /* The file's, if the format has one. */
    size_t title_rows;          /* How many rows were found to stand above its titles. */
    mr_reader *stands_for;      /* If set, this only describes that reader's records, converted. */
    mr_folder_columns *added;   /* If set, chunks are not the file's own bytes. */

    /* The rest is for the implementations. */
    mr_input_file local_copy;
    mr_input_file sniffed; /* Stands for an input that its head shows to need decoding. */
    mr_chunk commented;    /* What is left of a chunk from which comments are being taken. */
    mr_stream *stored, *content;
    bool content_ended, done;
    uint64_t end; /* Of the range. */
    mr_buffer buffer;
    uint64_t buffer_offset;
    size_t lent;              /* The bytes at the buffer's front that the next call discards. */
    uint64_t discarded_lines; /* Counted only where reading again would mean decoding again. */
    uint64_t counted_from;    /* Where those start in the content. */
    mr_line_counter counter;
    mr_framed_cursor framed;
    mr_reader_state *state;
};

/* Starts on a range, which may reach beyond the content's end. Borrows `input`. */
mr_status mr_reader_open(mr_reader *reader, const mr_input_file *input, uint64_t offset,
                         uint64_t length, mr_error *err);
/* Lends the next chunk. A damaged or changed file is an error, never an early end. */
mr_status mr_reader_next(mr_reader *reader, mr_chunk *out, mr_error *err);
/* Turns the offset of a record of the current chunk, or of its end, into that in the content. */
static inline uint64_t mr_reader_file_offset(const mr_reader *reader, uint64_t offset) {
    return reader->added ? mr_folder_columns_file_offset(reader->added, offset) : offset;
}
/* Frees the memory under some bytes of the current chunk, which must not be read again. Bytes that
 * lie elsewhere are left alone. */
void mr_reader_give_up(mr_reader *reader, mr_bytes bytes);
/* As mr_input_locate, and never decodes the file again for a record of the current chunk. */
char *mr_reader_locate(mr_reader *reader, uint64_t offset);
/* Closes the file and frees the buffers. */
void mr_reader_free(mr_reader *reader);

/* How much of its file's size the current chunk accounts for. */
static inline uint64_t mr_reader_weight(const mr_reader *reader, const mr_chunk *chunk) {
    if (chunk->numbered) return chunk->numbered->weight;
    return mr_reader_file_offset(reader, chunk->offset + chunk->bytes.size) - chunk->offset;
}
