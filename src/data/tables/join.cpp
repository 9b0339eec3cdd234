#include "data/tables/join.h"

#include <deque>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "core/unicode.h"
#include "data/columns/text_index.h"
#include "data/tables/column_types.h"
#include "graphfit/graph/transforms.h"

namespace graphfit {
namespace {

/// It follows the edges while they are sorted and mirrored.
constexpr const char* listed_column = "graphfit.listed";

/// Counts the rows that a repair changed, for one warning.
class Repaired {
 public:
  void note(const Table& table, int64_t row) {
    if (count_++ == 0) first_ = table.place(row);
  }
  void report(std::string_view verb, std::string_view noun, std::string_view cause) const {
    if (count_ > 0) warn(fmt::format("{}: {} {} {}, from this one on.", first_, verb, counted(count_, noun), cause));
  }

 private:
  int64_t count_ = 0;
  std::string first_;
};

std::optional<size_t> direction_column(const Table& edges) {
  const std::optional<size_t> column = edges.find("type");
  for (int64_t row = 0; column && row < edges.rows(); ++row) {
    const std::string word = lower_case(edges.cell(row, *column));
    if (word != "directed" && word != "undirected") return std::nullopt;
  }
  return column;
}

/// Remembers the node of each whole number in a stored column, so that it is spelt and looked up only once.
class NumberedNodes {
 public:
  /// It remembers nothing unless the numbers are close together.
  NumberedNodes(const Table& table, size_t column, bool is_wanted) {
    if (!is_wanted || table.stored(column) == nullptr || table.stored(column)->integers().empty()) return;
    const std::span<const int64_t> numbers = table.stored(column)->integers();
    const auto [least, most] = std::ranges::minmax(numbers);
    const uint64_t spread = static_cast<uint64_t>(most) - static_cast<uint64_t>(least);
    if (least == StoredColumn::blank_integer || spread > 4 * numbers.size() + 1024 || spread >= INT32_MAX / 2) return;
    numbers_ = numbers;
    least_ = least;
    nodes_.assign(spread + 1, -1);
  }

  /// Null if it remembers nothing; otherwise -1 until someone sets it.
  int32_t* node_at(int64_t row) {
    if (numbers_.empty()) return nullptr;
    if (row + 16 < std::ssize(numbers_)) __builtin_prefetch(&nodes_[numbers_[row + 16] - least_]);
    return &nodes_[numbers_[row] - least_];
  }
  std::string id_at(int64_t row) const { return fmt::to_string(numbers_[row]); }

 private:
  std::span<const int64_t> numbers_;
  int64_t least_ = 0;
  LongVector<int32_t> nodes_;
};

/// The tables must outlive it, since its indices view their text.
class Join {
 public:
  Join(const GraphTables& tables, const ReadOptions& options) : tables_(tables), options_(options) {}

  Dataset build() && {
    const Table& first = tables_.nodes ? *tables_.nodes : tables_.edges.value();
    is_collection_ = tables_.graphs || first.find("graph");
    if (!is_collection_) index_.resize(1);
    if (tables_.graphs) add_graphs(*tables_.graphs);
    if (tables_.nodes) add_nodes(*tables_.nodes);
    if (tables_.edges) add_edges(*tables_.edges);
    duplicates_.report("dropping", "row", "with an id that came before");
    const Tensor offsets = place_nodes();
    Dataset dataset = std::move(builder_).build(to_tensor(sources_), to_tensor(targets_), std::ssize(nodes_),
                                                is_collection_ ? offsets : Tensor());
    if (is_all_undirected_) dataset.graph = make_undirected(dataset.graph);
    if (tables_.edges) note_listed_edges(dataset);
    dataset.node_ids = std::move(node_ids_);
    dataset.graph_ids = std::move(graph_ids_);
    return dataset;
  }

 private:
  struct Node {
    int64_t graph;
    int64_t row;  ///< -1 if only an edge names it
    std::string_view id;
    int32_t side = -1;  ///< in a bipartite graph, 0 for a source and 1 for a target
  };

  /// A cell as a key, in which accents are composed.
  std::string_view key(const Table& table, int64_t row, size_t column) {
    const std::string_view id = trim(table.cell(row, column));
    if (id.empty())
      fail("{}: \"{}\" is blank. Fill it in, or remove the row.", table.place(row), table.header()[column]);
    has_decimal_ids_ |= id.ends_with(".0");
    if (is_ascii(id)) return id;
    std::string other = composed(id);
    return other == id ? id : composed_ids_.emplace_back(std::move(other));
  }

  /// For a row a little further on.
  void prefetch(const Table& table, int64_t row, size_t column, int64_t graph) const {
    if (!is_collection_ && row + 8 < table.rows()) index_[graph].prefetch(table.cell(row + 8, column));
  }

  void drop_duplicate(const Table& table, int64_t row, int64_t earlier, std::string_view noun, std::string_view id) {
    if (options_.repair.duplicate_ids == Repairs::DuplicateIds::error) {
      fail("{}: {} {} is already on {}. Remove one, or set data.repair.duplicate_ids to drop, which keeps the first.",
           table.place(row), noun, excerpt(id), table.place(earlier));
    }
    duplicates_.note(table, row);
  }

  void add_graphs(const Table& table) {
    const size_t id = table.require({"graph", "id"});
    LongVector<int64_t> order;
    for (int64_t row = 0; row < table.rows(); ++row) {
      if (const auto [graph, is_new] = graphs_.add(key(table, row, id), std::ssize(order)); !is_new) {
        drop_duplicate(table, row, order[graph], "graph", key(table, row, id));
        continue;
      }
      order.push_back(row);
      graph_ids_.emplace_back(table.cell(row, id));
    }
    index_.resize(order.size());
    add_table_columns(builder_, table, Level::graph, order, {id, table.find("id")}, options_);
  }

  int64_t graph_at(const Table& table, int64_t row, std::optional<size_t> column, bool may_be_new) {
    if (!column) return 0;
    const std::string_view id = key(table, row, *column);
    if (const int64_t found = graphs_.find(id); found >= 0) return found;
    if (tables_.graphs || !may_be_new) {
      fail("{}: names the graph {}, which {} does not have.", table.place(row), excerpt(id),
           (tables_.graphs ? tables_.graphs : tables_.nodes)->name());
    }
    graph_ids_.emplace_back(table.cell(row, *column));
    index_.emplace_back();
    return graphs_.add(id, std::ssize(index_) - 1).first;
  }

  std::optional<size_t> graph_column(const Table& table) const {
    return is_collection_ ? std::optional(table.require("graph")) : std::nullopt;
  }

  std::optional<size_t> id_column(const Table& nodes) const {
    if (tables_.id) return tables_.id;
    const std::optional<size_t> id = usual_id_column(nodes, tables_.edges.has_value());
    return id || !tables_.edges ? id : nodes.require("id");
  }

  void add_nodes(const Table& table) {
    const std::optional<size_t> graph = graph_column(table);
    const std::optional<size_t> id = id_column(table);
    has_ids_ = id.has_value();

    for (int64_t row = 0; row < table.rows(); ++row) {
      const int64_t member = graph_at(table, row, graph, /*may_be_new=*/true);
      if (id) {
        prefetch(table, row, *id, member);
        if (const auto [node, is_new] = index_[member].add(key(table, row, *id), std::ssize(nodes_)); !is_new) {
          drop_duplicate(table, row, nodes_[node].row, "node", key(table, row, *id));
          continue;
        }
      }
      nodes_.push_back({member, row, id ? table.cell(row, *id) : ""});
    }
  }

  [[noreturn]] void refuse_unknown(const Table& table, int64_t row, std::array<size_t, 2> ends, size_t culprit,
                                   int64_t graph) const {
    const std::string_view id = table.cell(row, culprit);
    const auto alike = std::ranges::find_if(nodes_, [&](const Node& node) {
      return node.graph == graph &&
             (lower_case(node.id) == lower_case(id) || (parse_real(id) && parse_real(id) == parse_real(node.id)));
    });
    fail("{}: the edge {} > {} names the node {}, which {} does not have. {}", table.place(row),
         table.cell(row, ends[0]).substr(0, 80), table.cell(row, ends[1]).substr(0, 80), excerpt(id),
         is_collection_ ? "graph " + graph_ids_[graph] : "the list of nodes",
         alike != nodes_.end() ? fmt::format("Ids are text, so it is not {}. Spell both alike.", excerpt(alike->id))
                               : "Add the node, or set data.repair.unknown_nodes to add or drop.");
  }

  /// Under `data.bipartite`, the end whose nodes are in no table, and so may share ids with the other's.
  std::optional<int32_t> unlisted_side(const Table& edges, const EndColumns& ends) const {
    if (options_.bipartite != true || is_collection_) return std::nullopt;
    if (!tables_.nodes) return 1;
    const std::string listed = lower_case(tables_.nodes->header()[id_column(*tables_.nodes).value()]);
    for (const int32_t side : {0, 1}) {
      if (listed == lower_case(edges.header()[ends.at(side)])) return 1 - side;
    }
    return std::nullopt;
  }

  void put_on_side(int64_t node, int32_t side, const Table& edges, int64_t row) {
    if (std::exchange(nodes_[node].side, side) != 1 - side) return;
    fail(
        "{}: the node {} is both a source and a target, against data.bipartite. If two nodes share that id, a table of "
        "nodes can list only one side: name its id column like that side's column here.",
        edges.place(row), excerpt(nodes_[node].id));
  }

  /// -1 if there is none.
  int64_t find_node(const TextIndex& index, std::string_view id) const {
    if (const int64_t found = index.find(id); found >= 0 || !(has_decimal_ids_ || id.ends_with(".0"))) return found;
    return index.find(other_spelling(id));
  }

  void add_edges(const Table& table) {
    const std::optional<EndColumns> known = tables_.ends ? tables_.ends : usual_ends(table);
    const EndColumns ends =
        known ? *known : EndColumns{table.require({"source", "src", "from"}), table.require("target")};
    const std::optional<size_t> graph = graph_column(table);
    const bool are_listed = tables_.nodes && tables_.lists_all_nodes;
    const auto remedy = are_listed ? options_.repair.unknown_nodes : Repairs::UnknownNodes::add;
    const std::optional<int32_t> unlisted = unlisted_side(table, ends);
    TextIndex of_unlisted;
    Repaired unknown;
    const bool has_one_id_space = !is_collection_ && std::ssize(nodes_) < INT32_MAX / 4;
    std::array numbered{NumberedNodes(table, ends[0], has_one_id_space),
                        NumberedNodes(table, ends[1], has_one_id_space)};
    LongVector<int64_t> order;
    for (LongVector<int64_t>* list : {&order, &sources_, &targets_}) list->reserve(table.rows());
    for (int64_t row = 0; row < table.rows(); ++row) {
      const int64_t member = graph_at(table, row, graph, /*may_be_new=*/!tables_.nodes);
      const auto node_at = [&](int32_t side) -> int64_t {
        const size_t column = ends.at(side);
        int32_t* remembered = numbered.at(side).node_at(row);
        if (remembered != nullptr && *remembered >= 0) return *remembered;
        const std::string_view id = remembered != nullptr
                                        ? std::string_view(composed_ids_.emplace_back(numbered.at(side).id_at(row)))
                                        : key(table, row, column);
        if (remembered == nullptr) prefetch(table, row, column, member);
        TextIndex& index = side == unlisted ? of_unlisted : index_[member];
        int64_t node = find_node(index, id);
        if (node < 0 && are_listed && side != unlisted) {
          if (remedy == Repairs::UnknownNodes::error) refuse_unknown(table, row, ends, column, member);
          if (remedy == Repairs::UnknownNodes::drop) return -1;
          unknown.note(table, row);
        }
        if (node < 0) {
          node = index.add(id, std::ssize(nodes_)).first;
          nodes_.push_back({member, -1, remembered != nullptr ? id : table.cell(row, column)});
        }
        if (notes_sides_) put_on_side(node, side, table, row);
        if (remembered != nullptr) *remembered = static_cast<int32_t>(node);
        return node;
      };
      const int64_t source = node_at(0);
      if (const int64_t target = node_at(1); source >= 0 && target >= 0) {
        sources_.push_back(source);
        targets_.push_back(target);
        order.push_back(row);
      } else {
        unknown.note(table, row);
      }
    }
    if (remedy == Repairs::UnknownNodes::drop) unknown.report("dropping", "edge", "with an unknown node");
    if (remedy == Repairs::UnknownNodes::add) unknown.report("adding", "node", "that only edges name");
    const std::optional<size_t> id = table.find({"id", "edge_id", "edge id"});
    for (size_t edge = 0; id && edge < order.size(); ++edge) edge_ids_.emplace_back(table.cell(order[edge], *id));
    LongVector<double> listed(order.size());
    std::iota(listed.begin(), listed.end(), 0);
    const auto direction = tables_.is_undirected.empty() ? direction_column(table) : std::nullopt;
    add_reverses(order, listed, [&](int64_t row) {
      if (direction) return lower_case(table.cell(row, *direction)) == "undirected";
      return !tables_.is_undirected.empty() && tables_.is_undirected[row];
    });
    add_table_columns(builder_, table, Level::edge, order, {ends[0], ends[1], graph, direction, id}, options_);
    builder_.add_numeric(Level::edge, listed_column, to_tensor(listed));
  }

  /// For a multigraph, or a graph with edges of both kinds.
  void add_reverses(LongVector<int64_t>& order, LongVector<double>& listed,
                    const std::function<bool(int64_t row)>& is_undirected) {
    const int64_t undirected = std::ranges::count_if(order, std::cref(is_undirected));
    has_undirected_ = undirected > 0;
    is_all_undirected_ = has_undirected_ && undirected == std::ssize(order) && !tables_.is_multigraph;
    if (undirected == 0 || is_all_undirected_) return;
    std::set<std::pair<int64_t, int64_t>> given;
    for (size_t edge = 0; edge < order.size(); ++edge) {
      if (!tables_.is_multigraph || sources_[edge] == targets_[edge]) given.emplace(sources_[edge], targets_[edge]);
    }
    for (size_t edge = 0, count = order.size(); edge < count; ++edge) {
      if (!is_undirected(order[edge]) || given.contains({targets_[edge], sources_[edge]})) continue;
      sources_.push_back(targets_[edge]);
      targets_.push_back(sources_[edge]);
      order.push_back(order[edge]);
      listed.push_back(listed[edge]);
    }
  }

  void note_listed_edges(Dataset& dataset) {
    Attributes attributes = dataset.graph.attributes();
    const Tensor listed = attributes.edge.extract(listed_column).mapped().flatten().to(at::kLong);
    std::erase_if(dataset.columns, [](const Column& column) { return column.name == listed_column; });
    dataset.graph = dataset.graph.with_attributes(std::move(attributes));
    dataset.edge_places = listed * 2;
    if (has_undirected_) dataset.edge_places += to_tensor(sources_).take(listed).ne(dataset.graph.incoming().indices);
    if (std::ranges::count(edge_ids_, "") == 0) dataset.edge_ids = std::move(edge_ids_);
  }

  /// Puts each graph's nodes together, and returns where they start.
  Tensor place_nodes() {
    LongVector<int64_t> offsets(index_.size() + 1);
    for (const Node& node : nodes_) ++offsets[node.graph + 1];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    LongVector<int64_t> next = offsets;
    LongVector<int64_t> places;
    LongVector<int64_t> order(nodes_.size());
    LongVector<int32_t> sides(nodes_.size());
    node_ids_.resize(has_ids_ ? nodes_.size() : 0);
    for (const Node& node : nodes_) {
      order[places.emplace_back(next[node.graph]++)] = node.row;
      sides[places.back()] = node.side;
      if (has_ids_) node_ids_[places.back()] = node.id;
    }
    if (is_collection_) {
      for (auto* ends : {&sources_, &targets_}) {
        for (int64_t& node : *ends) node = places[node];
      }
    }
    if (const std::optional<Table>& table = tables_.nodes)
      add_table_columns(builder_, *table, Level::node, order, {id_column(*table), graph_column(*table)}, options_);
    if (notes_sides_)
      builder_.add({side_column, Level::node, ColumnType::categorical, {"source", "target"}}, to_tensor(sides));
    return to_tensor(offsets);
  }

  const GraphTables& tables_;
  const ReadOptions& options_;
  DatasetBuilder builder_;
  bool is_collection_ = false;
  bool has_undirected_ = false;
  bool is_all_undirected_ = false;
  bool has_ids_ = true;
  bool has_decimal_ids_ = false;
  bool notes_sides_ = options_.bipartite == true && !(tables_.nodes && tables_.nodes->find(side_column));
  Repaired duplicates_;
  std::deque<std::string> composed_ids_;
  TextIndex graphs_;
  std::vector<TextIndex> index_;  // of each graph, into `nodes_`
  LongVector<Node> nodes_;
  std::vector<std::string> graph_ids_;
  std::vector<std::string> node_ids_;
  std::vector<std::string> edge_ids_;
  LongVector<int64_t> sources_;
  LongVector<int64_t> targets_;
};

}  // namespace

Dataset join_tables(const GraphTables& tables, const ReadOptions& options) { return Join(tables, options).build(); }

}  // namespace graphfit
