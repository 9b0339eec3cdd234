#pragma once

#include <optional>

#include "graphfit/data/predictions.h"
#include "io/numpy.h"
#include "io/parquet.h"

namespace graphfit {

/// Appends their lines. Without values, those have only what names the rows.
void append_csv(std::string& text, const Predictions& predictions, bool with_header, bool with_values = true);

/// The same columns. Texts are viewed, and not copied.
std::vector<ParquetColumn> columns_of(const Predictions& predictions);

/// `Predictions::save`, a part at a time. The file appears with `finish`, or not at all.
class PredictionWriter {
 public:
  explicit PredictionWriter(std::filesystem::path path);
  PredictionWriter(const PredictionWriter&) = delete;
  PredictionWriter& operator=(const PredictionWriter&) = delete;
  ~PredictionWriter();

  void append(const Predictions& part);
  void finish();
  int64_t rows() const { return rows_; }

 private:
  void flush();

  std::filesystem::path path_;
  bool is_pipe_;  // or a device
  bool is_array_;
  std::filesystem::path table_path_;
  std::optional<NpyWriter> array_;
  std::unique_ptr<ParquetWriter> parquet_;
  Descriptor table_;
  std::string unwritten_;
  int64_t rows_ = 0;
};

}  // namespace graphfit
