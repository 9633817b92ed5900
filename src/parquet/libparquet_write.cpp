// The writing half of backend.h, over Apache's libparquet.
#include "parquet/backend.h"
#include "parquet/libparquet_guard.h"

#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>
#include <parquet/exception.h>

namespace {

class Sink : public arrow::io::OutputStream {
  public:
    explicit Sink(mr_parquet_sink *sink) : sink_(sink) {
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

    arrow::Status Write(const void *data, int64_t size) override {
        if (!sink_->write(sink_, data, size_t(size)))
            return arrow::Status::IOError("it could not be written");
        position_ += size;
        return arrow::Status::OK();
    }

  private:
    mr_parquet_sink *sink_;
    int64_t position_ = 0;
};

} // namespace

struct mr_parquet_output {
    std::shared_ptr<arrow::Schema> layout;
    std::unique_ptr<parquet::arrow::FileWriter> writer;
};

namespace {

std::shared_ptr<parquet::WriterProperties> page_properties(mr_parquet_codec codec) {
    static const arrow::Compression::type CODECS[] = {
        arrow::Compression::GZIP, arrow::Compression::ZSTD, arrow::Compression::LZ4};
    parquet::WriterProperties::Builder pages;
    pages.compression(CODECS[codec])->enable_page_checksum()->max_row_group_length(INT64_MAX);
    if (codec == MR_PARQUET_GZIP) pages.compression_level(MR_PARQUET_GZIP_LEVEL);
    // The index would be held until the file ends, and statistics of documents are of no use.
    pages.disable_write_page_index()->max_statistics_size(MR_PARQUET_MAX_STATISTIC_SIZE);
    return pages.build();
}

mr_status open_output(mr_parquet_sink *sink, ArrowSchema *schema, ArrowSchema *layout,
                      mr_parquet_codec codec, mr_parquet_output **out, mr_error *err) {
    return guarded<MR_BAD_INPUT>(err, [&] {
        auto file = std::make_unique<mr_parquet_output>();
        PARQUET_ASSIGN_OR_THROW(file->layout, arrow::ImportSchema(layout));
        PARQUET_ASSIGN_OR_THROW(auto stated, arrow::ImportSchema(schema));
        PARQUET_ASSIGN_OR_THROW(
            file->writer, parquet::arrow::FileWriter::Open(
                              *stated, arrow::default_memory_pool(), std::make_shared<Sink>(sink),
                              page_properties(codec),
                              parquet::ArrowWriterProperties::Builder().store_schema()->build()));
        *out = file.release();
    });
}

mr_status write_batch(mr_parquet_output *file, ArrowArray *array, mr_error *err) {
    return guarded<MR_BAD_INPUT>(err, [&] {
        PARQUET_ASSIGN_OR_THROW(auto batch, arrow::ImportRecordBatch(array, file->layout));
        PARQUET_THROW_NOT_OK(file->writer->WriteRecordBatch(*batch));
    });
}

mr_status end_group(mr_parquet_output *file, mr_error *err) {
    return guarded<MR_BAD_INPUT>(
        err, [&] { PARQUET_THROW_NOT_OK(file->writer->NewBufferedRowGroup()); });
}

mr_status finish(mr_parquet_output *file, mr_error *err) {
    return guarded<MR_BAD_INPUT>(err, [&] { PARQUET_THROW_NOT_OK(file->writer->Close()); });
}

void close_output(mr_parquet_output *file) {
    delete file;
}

} // namespace

const mr_parquet_write_calls mr_libparquet_writing = {.open = open_output,
                                                      .write = write_batch,
                                                      .end_group = end_group,
                                                      .finish = finish,
                                                      .close = close_output};
