#pragma once

#include <array>
#include <map>

#include "data/tables/join.h"

namespace graphfit {

/// What a format gives in which each node and edge lists its own attributes. It becomes tables, so that all formats
/// share their types, checks and repairs. Nodes and edges belong to the latest graph.
class GraphRecords {
 public:
  /// A list is of numbers, as "[1, 2]". Where all of a column's are equally long, they are a vector of features.
  /// A quoted number is a number if others in its column are, and a truth is true, false, 1 or 0.
  enum class Kind { plain, string, list, quoted_number, truth };

  explicit GraphRecords(std::string file, Table::Places places = Table::Places::lines)
      : file_(std::move(file)), places_(places) {}

  /// Each returns the row for `set`.
  int64_t add_graph(std::string id, int64_t line);
  int64_t add_node(std::string id, int64_t line);
  int64_t add_edge(std::string source, std::string target, bool is_undirected, int64_t line);

  /// See `GraphTables::is_multigraph`.
  void set_multigraph() { is_multigraph_ = true; }

  /// The last value of a key counts.
  void set(Level level, int64_t row, const std::string& key, std::string value, Kind kind = Kind::plain);
  void set_default(Level level, const std::string& key, std::string value, Kind kind = Kind::plain);

  /// One graph gives a lone graph, and several a collection.
  Dataset build(ReadOptions options) &&;

 private:
  struct Row {
    int64_t graph;
    int64_t line;
    std::array<std::string, 2> ids;
  };
  struct Key {
    std::string name;
    std::string fallback{};
    std::set<Kind> kinds{};
    bool spells_truths = false;  ///< as words, at least once
    std::set<int64_t> list_lengths{};
  };
  struct Value {
    int64_t row;
    size_t key;
    std::string text;
  };
  struct Records {
    std::vector<Row> rows;
    std::vector<Key> keys;
    std::map<std::string, size_t> key_numbers;
    std::vector<Value> values;
  };

  Records& at(Level level) { return levels_.at(static_cast<size_t>(level)); }
  int64_t add(Level level, std::array<std::string, 2> ids, int64_t line);
  size_t note(Level level, const std::string& key, const std::string& value, Kind kind);
  Table table(Level level, std::vector<std::string> header, ColumnTypes& types);

  std::string file_;
  Table::Places places_;
  std::array<Records, 3> levels_;
  std::vector<bool> is_undirected_;
  bool is_multigraph_ = false;
};

}  // namespace graphfit
