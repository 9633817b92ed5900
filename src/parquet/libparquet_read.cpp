// The reading half of backend.h, over Apache's libparquet.
#include "parquet/backend.h"
#include "parquet/libparquet_guard.h"

#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>
#include <parquet/size_statistics.h>

namespace {

class Source : public arrow::io::RandomAccessFile {
  public:
    explicit Source(mr_parquet_source *source) : source_(source) {
    }

    arrow::Status Close() override {
        return arrow::Status::OK();
    }
    bool closed() const override {
        return false;
    }
    arrow::Result<int64_t> Tell() const override {
        return position_;
    }
    arrow::Result<int64_t> GetSize() override {
        return size();
    }

    arrow::Status Seek(int64_t position) override {
        if (position < 0 || position > size())
            return arrow::Status::IOError("a page lies outside it");
        position_ = position;
        return arrow::Status::OK();
    }

    arrow::Result<int64_t> Read(int64_t wanted, void *into) override {
        const int64_t got = available(wanted);
        if (got > 0 && !source_->read(source_, uint64_t(position_), size_t(got), into))
            return arrow::Status::IOError("it could not be read");
        position_ += got;
        return got;
    }

    arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t wanted) override {
        ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer,
                              arrow::AllocateBuffer(available(wanted)));
        ARROW_RETURN_NOT_OK(Read(buffer->size(), buffer->mutable_data()));
        return buffer;
    }

  private:
    int64_t size() const {
        return int64_t(source_->size);
    }
    int64_t available(int64_t wanted) const {
        return std::clamp<int64_t>(wanted, 0, size() - position_);
    }

    mr_parquet_source *source_;
    int64_t position_ = 0;
};

} // namespace

struct mr_parquet_file {
    std::shared_ptr<Source> source;
    std::shared_ptr<parquet::FileMetaData> metadata;
    std::unique_ptr<parquet::arrow::FileReader> reader; // The last stream depends on it.
};

namespace {

// With its defaults, the library holds a whole row group and reads on other threads.
void make_reader(mr_parquet_file *file, const mr_parquet_selection &selection) {
    parquet::ReaderProperties pages;
    pages.enable_buffered_stream();
    pages.set_buffer_size(selection.buffer_size);
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties arrays;
    arrays.set_pre_buffer(false);
    arrays.set_use_threads(false);
    arrays.set_arrow_extensions_enabled(true);
    arrays.set_batch_size(selection.batch_rows);
    for (size_t i = 0; i < selection.coded_count; i++)
        arrays.set_read_dictionary(selection.coded[i], true);
    parquet::arrow::FileReaderBuilder builder;
    PARQUET_THROW_NOT_OK(builder.Open(file->source, pages, file->metadata));
    PARQUET_ASSIGN_OR_THROW(file->reader, builder.properties(arrays)->Build());
    file->metadata = file->reader->parquet_reader()->metadata();
}

mr_status open_file(mr_parquet_source *source, mr_parquet_file **out, mr_error *err) {
    return guarded<MR_BAD_FILE>(err, [&] {
        auto file = std::make_unique<mr_parquet_file>(std::make_shared<Source>(source));
        make_reader(file.get(), {.batch_rows = 1, .buffer_size = 1});
        *out = file.release();
    });
}

mr_status get_schema(mr_parquet_file *file, ArrowSchema *out, mr_error *err) {
    return guarded<MR_BAD_FILE>(err, [&] {
        std::shared_ptr<arrow::Schema> schema;
        PARQUET_THROW_NOT_OK(file->reader->GetSchema(&schema));
        PARQUET_THROW_NOT_OK(arrow::ExportSchema(*schema, out));
    });
}

int group_count(mr_parquet_file *file) {
    return file->metadata->num_row_groups();
}

mr_status get_chunk(mr_parquet_file *file, int group, int leaf, mr_parquet_chunk *out,
                    mr_error *err) {
    return guarded<MR_BAD_FILE>(err, [&] {
        const auto rows = file->metadata->RowGroup(group);
        const auto chunk = rows->ColumnChunk(leaf);
        const auto sizes = chunk->size_statistics();
        const int64_t decoded = sizes ? sizes->unencoded_byte_array_data_bytes.value_or(0) : 0;
        *out = {.rows = uint64_t(rows->num_rows()),
                .stored = uint64_t(chunk->total_compressed_size()),
                .encoded = uint64_t(chunk->total_uncompressed_size()),
                .text = uint64_t(decoded),
                .values = uint64_t(chunk->num_values()),
                .first_page = uint64_t(chunk->data_page_offset()),
                .dictionary_page = uint64_t(chunk->dictionary_page_offset()),
                .has_dictionary = chunk->has_dictionary_page()};
    });
}

mr_status read_group(mr_parquet_file *file, const mr_parquet_selection *selection,
                     ArrowArrayStream *out, mr_error *err) {
    return guarded<MR_BAD_FILE>(err, [&] {
        make_reader(file, *selection);
        const std::vector<int> leaves(selection->leaves, selection->leaves + selection->leaf_count);
        PARQUET_ASSIGN_OR_THROW(std::shared_ptr<arrow::RecordBatchReader> batches,
                                file->reader->GetRecordBatchReader({selection->group}, leaves));
        PARQUET_THROW_NOT_OK(arrow::ExportRecordBatchReader(batches, out));
    });
}

void close_file(mr_parquet_file *file) {
    delete file;
}

} // namespace

const mr_parquet_read_calls mr_libparquet_reading = {.open = open_file,
                                                     .schema = get_schema,
                                                     .group_count = group_count,
                                                     .chunk = get_chunk,
                                                     .read = read_group,
                                                     .close = close_file};
