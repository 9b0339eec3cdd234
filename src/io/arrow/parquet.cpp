#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>

#include <cmath>

#include "core/fail.h"
#include "io/parquet.h"

namespace graphfit {
namespace {

/// Arrow's own pool would keep what it has freed, outside the budget.
arrow::MemoryPool* pool() { return arrow::system_memory_pool(); }

/// The batches keep their file open.
class ParquetBatches final : public arrow::RecordBatchReader {
 public:
  arrow::Status open(std::string bytes) {
    auto buffer = std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::move(bytes)));
    ARROW_ASSIGN_OR_RAISE(file_, parquet::arrow::OpenFile(std::move(buffer), pool()));
    ARROW_ASSIGN_OR_RAISE(batches_, file_->GetRecordBatchReader());
    return arrow::Status::OK();
  }

  std::shared_ptr<arrow::Schema> schema() const override { return batches_->schema(); }
  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override { return batches_->ReadNext(batch); }

 private:
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

arrow::Result<std::shared_ptr<arrow::Array>> array_of(const ParquetColumn& column) {
  if (column.is_text) {
    arrow::StringBuilder texts(pool());
    for (const std::string& text : column.texts) ARROW_RETURN_NOT_OK(texts.Append(text));
    return texts.Finish();
  }
  arrow::FloatBuilder numbers(pool());
  for (const float number : column.numbers)
    ARROW_RETURN_NOT_OK(std::isnan(number) ? numbers.AppendNull() : numbers.Append(number));
  return numbers.Finish();
}

class ArrowParquetWriter final : public ParquetWriter {
 public:
  explicit ArrowParquetWriter(std::filesystem::path path) : path_(std::move(path)) {}

  void append(const std::vector<ParquetColumn>& rows) override { check(write(rows)); }
  void finish() override {
    check(writer_->Close());
    check(file_->Close());
  }

 private:
  void check(const arrow::Status& status) const {
    if (!status.ok()) fail<Error>("{}: cannot be written: {}", path_.string(), status.message());
  }

  arrow::Status write(const std::vector<ParquetColumn>& rows) {
    arrow::FieldVector fields;
    arrow::ArrayVector arrays;
    for (const ParquetColumn& column : rows) {
      ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(), array_of(column));
      fields.push_back(arrow::field(column.name, arrays.back()->type()));
    }
    const auto batch = arrow::RecordBatch::Make(arrow::schema(fields), arrays[0]->length(), arrays);
    if (!writer_) {
      // A group of rows is held until it is full.
      const auto properties = parquet::WriterProperties::Builder()
                                  .memory_pool(pool())
                                  ->compression(parquet::Compression::SNAPPY)
                                  ->max_row_group_length((1 << 21) / std::ssize(rows) + 1)
                                  ->build();
      ARROW_ASSIGN_OR_RAISE(file_, arrow::io::FileOutputStream::Open(path_));
      ARROW_ASSIGN_OR_RAISE(writer_, parquet::arrow::FileWriter::Open(*batch->schema(), pool(), file_, properties));
    }
    return writer_->WriteRecordBatch(*batch);
  }

  std::filesystem::path path_;
  std::shared_ptr<arrow::io::FileOutputStream> file_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

}  // namespace

ArrowArrayStream open_parquet(std::string bytes, const std::string& name) {
  const auto batches = std::make_shared<ParquetBatches>();
  ArrowArrayStream stream{};
  arrow::Status status = batches->open(std::move(bytes));
  if (status.ok()) status = arrow::ExportRecordBatchReader(batches, &stream);
  if (!status.ok()) fail("{}: is no whole Parquet file: {}", name, status.message());
  return stream;
}

std::unique_ptr<ParquetWriter> create_parquet(const std::filesystem::path& path) {
  return std::make_unique<ArrowParquetWriter>(path);
}

}  // namespace graphfit
