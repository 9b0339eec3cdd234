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
  std::optional<bool> header{};           ///< without one, the columns are called c0, c1 and so on
  std::optional<std::string> time{};      ///< when an edge came to be, or a node is asked about
  std::optional<std::string> relation{};  ///< of triples

  Setting bind(const Field& field);
};

/// What the rows of a task that ranks are.
enum class Interactions { none, pairs, triples };

/// An entry of `data.tables`. Each row is a node of the table's type, and each link a relation in both directions.
struct RelatedTable {
  /// When a row came to be.
  struct Time {
    std::string column{};
    bool is_link = false;  ///< written `{from: COLUMN}`: the row that it names has the time
    Setting bind(const Field& field);
  };

  std::optional<std::string> key{};
  /// By column, the table whose keys it holds. The ids themselves stand for a table that is not listed.
  std::map<std::string, std::string> links{};
  std::optional<Time> time{};
  std::optional<std::vector<std::string>> features{};  ///< otherwise every column of numbers, categories or times
  std::optional<bool> vectors{};  ///< a learnt one for each key; by default in a table that has nothing else
  /// Two of the links, a source and a target. Each row is then an edge between those, and no node.
  std::vector<std::string> edge{};
  bool reverse = true;  ///< whether such an edge also sends messages back

  void describe(Fields& f);
};

/// `data.examples`: the questions that are put to related tables.
struct ExampleOptions {
  std::string table{};                ///< whose rows they are about
  std::string file{};                 ///< with a row for each; otherwise they are the table's own rows
  std::optional<std::string> id{};    ///< the file's column of keys; by default named like the table's key
  std::optional<std::string> time{};  ///< when each is asked; for the table's own rows, by default at their time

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
  std::map<std::string, RelatedTable> tables{};
  std::optional<ExampleOptions> examples{};
  std::optional<DateOrder> dates{};
  Interactions interactions = Interactions::none;
  std::map<std::string, std::string> split_files{};
  std::vector<std::string> split_columns{};  ///< that `data.split` names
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
