#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "graphfit/core/recipe.h"
#include "graphfit/data/dataset.h"

namespace graphfit {

/// Types by column name, in place of the ones that would be inferred.
using ColumnTypes = std::map<std::string, ColumnType>;

/// A file format.
class Reader {
 public:
  using Kind = Reader;
  using Setup = NoSetup;
  static constexpr std::string_view kind_name = "reader";

  virtual ~Reader() = default;
  /// A quick look at names, with no parsing.
  virtual bool recognizes(const std::filesystem::path& path) const = 0;
  /// Throws `InputError`, naming file and line, for bad data. A format that stores its types may ignore `types`.
  virtual Dataset read(const std::filesystem::path& path, const ColumnTypes& types) const = 0;
};

/// Data that is computed instead of read. The same options give the same data.
class Generator {
 public:
  using Kind = Generator;
  using Setup = NoSetup;
  static constexpr std::string_view kind_name = "generator";

  virtual ~Generator() = default;
  virtual Dataset generate() const = 0;
};

std::vector<Recipe<Reader>> builtin_readers();

/// Reads `path` with the first of `readers` that recognises it.
Dataset read_dataset(const std::filesystem::path& path, const ColumnTypes& types = {},
                     const std::vector<Recipe<Reader>>& readers = builtin_readers());

}  // namespace graphfit
