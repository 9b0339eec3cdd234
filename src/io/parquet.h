#pragma once

// Parquet, through Apache Arrow. The build picks who defines these: arrow/ links its library, and no_arrow/ only
// reports the reason. The Python extension has its own, which calls pyarrow, so that a process never loads two Arrows.

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/arrow_abi.h"

namespace graphfit {

/// The rows of a file's bytes. `name` is for messages.
ArrowArrayStream open_parquet(std::string bytes, const std::string& name);

struct ParquetColumn {
  std::string name;
  bool is_text = false;
  std::span<const std::string> texts{};
  std::vector<float> numbers{};  ///< NaN is written as a null
};

class ParquetWriter {
 public:
  virtual ~ParquetWriter() = default;
  /// The same columns each time.
  virtual void append(const std::vector<ParquetColumn>& rows) = 0;
  virtual void finish() = 0;
};

std::unique_ptr<ParquetWriter> create_parquet(const std::filesystem::path& path);

}  // namespace graphfit
