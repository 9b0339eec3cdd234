#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graphfit/core/recipe.h"
#include "graphfit/data/dataset.h"

namespace graphfit {

/// Types by column name, in place of the ones that would be inferred. "*" stands for all the others.
using ColumnTypes = std::map<std::string, ColumnType>;

/// `data.repair`: what to do about a fault in the data, in place of stopping. Each repair gives a warning.
struct Repairs {
  enum class UnknownNodes { error, drop, add };         ///< drop the edge, or add the node with blanks
  enum class RaggedRows { error, drop, fill };          ///< only a row that is too short can be filled
  enum class DuplicateIds { error, drop };              ///< the first stays
  enum class BlankNumbers { mean, zero, error, flag };  ///< `flag` is the mean, and a feature that is 1 for a blank

  UnknownNodes unknown_nodes = UnknownNodes::error;
  RaggedRows ragged_rows = RaggedRows::error;
  DuplicateIds duplicate_ids = DuplicateIds::error;
  BlankNumbers blank_numbers = BlankNumbers::mean;  ///< in features; the mean is that of the training split

  void describe(Fields& f);
};
std::vector<std::string> enum_names(Repairs::UnknownNodes);
std::vector<std::string> enum_names(Repairs::RaggedRows);
std::vector<std::string> enum_names(Repairs::DuplicateIds);
std::vector<std::string> enum_names(Repairs::BlankNumbers);

/// `data.nodes`, `data.edges` or `data.labels`. A column is a name, or a number from 0. What is left out is found by
/// its usual name.
struct TableOptions {
  std::string file{};  ///< in the folder or archive of the data, or beside its one file
  std::optional<std::string> id{};
  std::optional<std::string> source{};
  std::optional<std::string> target{};
  std::optional<bool> header{};  ///< without one, the columns are called c0, c1 and so on

  Setting bind(const Field& field);
};

/// Further spellings of a blank, by column name. "*" stands for every column.
using Blanks = std::map<std::string, std::vector<std::string>>;

/// The members are those of `DataOptions`.
struct ReadOptions {
  ColumnTypes types{};  ///< a format that stores its types may ignore them
  Repairs repair{};
  std::optional<TableOptions> nodes{};
  std::optional<TableOptions> edges{};
  std::optional<TableOptions> labels{};
  std::optional<bool> bipartite{};
  std::vector<std::string> exclude{};
  Blanks missing{};
  std::optional<std::string> encoding{};
  bool has_plain_tables = false;
  /// Whether a large sparse matrix of features may stay so. `Dataset::values` then makes it dense at first use.
  bool keeps_sparse = false;
};

/// A file format.
class Reader {
 public:
  using Kind = Reader;
  using Setup = NoSetup;
  static constexpr std::string_view kind_name = "reader";

  virtual ~Reader() = default;
  /// A quick look, at names where they tell.
  virtual bool recognizes(const std::filesystem::path& path) const = 0;
  /// Throws `InputError`, naming file and line, for bad data.
  virtual Dataset read(const std::filesystem::path& path, const ReadOptions& options) const = 0;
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
Dataset read_dataset(const std::filesystem::path& path, const ReadOptions& options = {},
                     const std::vector<Recipe<Reader>>& readers = builtin_readers());

}  // namespace graphfit
