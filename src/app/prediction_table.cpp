#include "app/prediction_table.h"

#include <fcntl.h>
#include <fmt/compile.h>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "io/csv.h"
#include "io/output_file.h"
#include "io/parquet_files.h"

namespace graphfit {
namespace {

std::filesystem::path partial_of(const std::filesystem::path& path) { return path.string() + ".partial"; }

/// Lists have the column even when they are empty.
bool has_label_column(const Predictions& predictions) {
  return !predictions.labels.empty() || predictions.columns_before_labels > 0;
}

}  // namespace

void append_csv(std::string& text, const Predictions& predictions, bool with_header, bool with_values) {
  const bool has_labels = with_values && has_label_column(predictions);
  const size_t width = with_values ? predictions.columns.size() : 0;
  if (with_header) {
    text += "id";
    for (size_t i = 0; i <= width; ++i) {
      if (has_labels && i == predictions.columns_before_labels) text += ",prediction";
      if (i < width) text += ',' + csv_cell(predictions.columns[i]);
    }
    for (const Predictions::TextColumn& column : predictions.context) text += ',' + csv_cell(column.name);
    text += '\n';
  }
  const Tensor values = predictions.values.contiguous();
  std::array<char, 32> digits{};
  for (size_t row = 0; row < predictions.ids.size(); ++row) {
    text += csv_cell(predictions.ids[row]);
    for (size_t i = 0; i <= width; ++i) {
      if (has_labels && i == predictions.columns_before_labels) text += ',' + csv_cell(predictions.labels[row]);
      if (i == width) break;
      const float value = values.const_data_ptr<float>()[row * width + i];
      text += ',';
      if (!std::isnan(value)) text.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
    }
    for (const Predictions::TextColumn& column : predictions.context) text += ',' + csv_cell(column.cells[row]);
    text += '\n';
  }
}

std::vector<ParquetColumn> columns_of(const Predictions& predictions) {
  std::vector<ParquetColumn> columns{{"id", true, predictions.ids}};
  for (int64_t i = 0; i < std::ssize(predictions.columns); ++i)
    columns.push_back({predictions.columns[i], false, {}, to_vector<float>(predictions.values.select(1, i))});
  if (has_label_column(predictions))
    columns.insert(columns.begin() + 1 + static_cast<int64_t>(predictions.columns_before_labels),
                   {"prediction", true, predictions.labels});
  for (const Predictions::TextColumn& column : predictions.context)
    columns.push_back({column.name, true, column.cells});
  return columns;
}

PredictionWriter::PredictionWriter(std::filesystem::path path)
    : path_(std::move(path)),
      is_pipe_(std::filesystem::is_other(path_)),
      is_array_(!is_pipe_ && lower_case(path_.extension().string()) == ".npy"),
      table_path_(is_array_ ? std::filesystem::path(path_).replace_extension(".ids.csv") : path_),
      table_(open((is_pipe_ ? path_ : partial_of(table_path_)).c_str(),
                  O_WRONLY | O_CREAT | O_CLOEXEC | (is_pipe_ ? O_APPEND : O_TRUNC), 0666)) {
  check_written(table_path_, table_ ? 0 : errno);
  if (!is_pipe_ && has_parquet_name(path_)) parquet_ = create_parquet(partial_of(path_));
}

PredictionWriter::~PredictionWriter() {
  std::error_code absent;
  for (const std::filesystem::path& path : {path_, table_path_}) std::filesystem::remove(partial_of(path), absent);
}

void PredictionWriter::append(const Predictions& part) {
  if (is_array_ && !array_) array_.emplace(partial_of(path_), at::kFloat, at::IntArrayRef{part.values.size(1)});
  if (array_) array_->append(part.values);
  if (parquet_) {
    parquet_->append(columns_of(part));
  } else {
    append_csv(unwritten_, part, /*with_header=*/rows_ == 0, /*with_values=*/!is_array_);
  }
  rows_ += std::ssize(part.ids);
  if (unwritten_.size() > size_t{1} << 20U) flush();
}

void PredictionWriter::flush() {
  for (std::string_view rest = unwritten_; !rest.empty();) {
    const ssize_t count = write(table_.number(), rest.data(), rest.size());
    check_written(table_path_, count < 0 && errno != EINTR ? errno : 0);
    rest.remove_prefix(std::max<ssize_t>(count, 0));
  }
  unwritten_.clear();
}

void PredictionWriter::finish() {
  flush();
  if (is_pipe_) return;
  if (array_) array_->finish();
  if (parquet_) parquet_->finish();
  sync_to_disk(partial_of(table_path_));
  std::filesystem::rename(partial_of(table_path_), table_path_);
  if (array_) std::filesystem::rename(partial_of(path_), path_);
}

void Predictions::save(const std::filesystem::path& path) const {
  PredictionWriter writer(path);
  writer.append(*this);
  writer.finish();
}

}  // namespace graphfit
