#include "data/interactions/interactions.h"

#include <deque>

#include "core/fail.h"
#include "core/long_vector.h"
#include "core/tensors.h"
#include "core/text.h"
#include "core/unicode.h"
#include "data/columns/blanks.h"
#include "data/columns/categories.h"
#include "data/columns/columns.h"
#include "data/columns/sides.h"
#include "data/columns/text_index.h"
#include "data/converted/converted.h"
#include "data/interactions/link_columns.h"
#include "data/interactions/link_files.h"
#include "data/interactions/side_tables.h"
#include "data/tables/column_types.h"
#include "data/tables/key_columns.h"
#include "io/sqlite.h"

namespace graphfit {
namespace {

/// It follows the edges while they are sorted.
constexpr const char* row_column = "graphfit.row";

/// Numbers ids by their first mention.
class IdSpace {
 public:
  int32_t number_of(std::string_view cell) {
    const std::string_view id = plain_key(trim(cell));
    if (const int64_t found = index_.find(id); found >= 0) return static_cast<int32_t>(found);
    std::string own = is_ascii(id) ? std::string(id) : composed(id);
    if (const int64_t found = own == id ? -1 : index_.find(own); found >= 0) return static_cast<int32_t>(found);
    const int64_t number = size();
    return static_cast<int32_t>(index_.add(ids_.emplace_back(std::move(own)), number).first);
  }

  int64_t size() const { return std::ssize(ids_); }
  void move_to(std::vector<std::string>& all) { std::ranges::move(ids_, std::back_inserter(all)); }

 private:
  TextIndex index_;
  std::deque<std::string> ids_;
};

class InteractionReader {
 public:
  InteractionReader(const ReadOptions& options, bool has_two_sides)
      : options_(options), has_two_sides_(has_two_sides) {}

  Dataset read(const std::vector<LinkTable>& tables, const std::vector<SideTable>& sides) && {
    for (const LinkTable& table : tables) {
      options_.missing.empty() ? add_rows(*table.rows, table.part)
                               : add_rows(with_blanks(*table.rows, options_.missing), table.part);
    }
    if (sources_.empty()) fail("{}: holds no link. Each row needs a source and a target.", tables[0].rows->name());
    if (!unread_.empty()) {
      warn(fmt::format(
          "nothing reads the column{} {}, so every row counts as a link {}. If that is meant, say so in data.exclude.",
          unread_.size() > 1 ? "s" : "", fmt::join(unread_, ", "), ends_));
    }
    std::vector<std::vector<int64_t>> described;
    described.reserve(sides.size());
    for (const SideTable& side : sides) described.push_back(nodes_of(side));

    const int64_t first_target = has_two_sides_ ? spaces_[0].size() : 0;
    const int64_t nodes = spaces_[0].size() + spaces_[1].size();
    for (size_t i = 0; i < sides.size(); ++i) {
      const Tensor own = to_tensor(described[i]) + (sides[i].is_of_side[0] ? 0 : first_target);
      sides[i].add_columns(builder_, at::full({nodes}, -1, at::kLong).index_copy_(0, own, at::arange(own.numel())));
    }
    if (has_two_sides_) {
      builder_.add({side_column, Level::node, ColumnType::categorical, {"source", "target"}},
                   at::arange(nodes, at::kInt).ge(first_target).to(at::kInt));
    }
    add_edge_columns();
    Dataset dataset = std::move(builder_).build(to_tensor(sources_), to_tensor(targets_).add_(first_target), nodes);
    Attributes attributes = dataset.graph.attributes();
    dataset.edge_places = attributes.edge.extract(row_column).mapped().flatten().to(at::kLong).mul_(2);
    dataset.columns.pop_back();
    dataset.graph = dataset.graph.with_attributes(std::move(attributes));
    dataset.node_ids.reserve(nodes);
    for (IdSpace& space : spaces_) space.move_to(dataset.node_ids);
    dataset.format = interactions_format;
    return dataset;
  }

 private:
  IdSpace& space_of(size_t side) { return spaces_.at(has_two_sides_ ? side : 0); }

  /// Numbered within their side.
  std::vector<int64_t> nodes_of(const SideTable& table) {
    std::vector<int64_t> nodes(table.keys.size());
    std::set<int64_t> seen;
    for (int64_t row = 0; row < table.keys.size(); ++row) {
      nodes[row] = space_of(table.is_of_side[0] ? 0 : 1).number_of(table.keys[row]);
      if (table.keys[row].empty() || !seen.insert(nodes[row]).second) {
        fail("{}: the key {} in row {}, counted from 1, is blank or came before. Give each row one of its own.",
             table.columns.name, excerpt(table.keys[row]), row + 1);
      }
    }
    return nodes;
  }

  /// Those by which the links are split.
  std::vector<size_t> carried_columns(const Table& table, const LinkColumns& ends, bool has_part) {
    std::vector<size_t> columns;
    std::vector<std::string> names = options_.split_columns;
    if (!has_part && table.find("split")) names.emplace_back("split");
    columns.reserve(names.size());
    for (const std::string& name : names) columns.push_back(named_column(table, name, "data.split"));
    if (!carried_) carried_.emplace(table.name(), names);
    for (size_t column = 0; column < table.header().size(); ++column) {
      const std::string& name = table.header()[column];
      const bool is_read = column == ends.source || column == ends.target || column == ends.relation ||
                           std::ranges::count(columns, column) > 0;
      if (!is_read && !name.empty() && !is_among(name, options_.exclude)) unread_.insert('"' + name + '"');
    }
    return columns;
  }

  void add_rows(const Table& table, std::optional<Part> part) {
    const LinkColumns columns = find_link_columns(table, options_);
    const std::vector<size_t> carried = carried_columns(table, columns, part.has_value());
    ends_ =
        fmt::format("from {} to {}", excerpt(table.header()[columns.source]), excerpt(table.header()[columns.target]));
    const size_t before = sources_.size();
    for (int64_t row = 0; row < table.rows(); ++row) {
      const auto filled = [&](size_t column) {
        const std::string_view cell = trim(table.cell(row, column));
        if (cell.empty() || cell.find('\n') != std::string_view::npos) {
          fail("{}: \"{}\" {}. Correct it, or remove the row.", table.place(row), table.header()[column],
               cell.empty() ? "is blank" : "has a line break in it");
        }
        return cell;
      };
      const int32_t source = space_of(0).number_of(filled(columns.source));
      const bool is_asked = trim(table.cell(row, columns.target)).empty();
      if (is_asked && !columns.relation) continue;
      sources_.push_back(source);
      targets_.push_back(is_asked ? source : space_of(1).number_of(filled(columns.target)));
      if (columns.relation) {
        relations_.push_back(relation_names_.number_of(filled(*columns.relation)));
        is_asked_.push_back(is_asked ? 1 : 0);
      }
      if (part) parts_.push_back(*part);
      for (const size_t column : carried) carried_->add_cell(table.cell(row, column));
      if (!carried.empty()) carried_->end_row(table.line(row));
    }
    if (part && table.rows() > 0 && sources_.size() == before)
      fail("{}: holds no link {}, since every target is blank. Fill them in, or leave the file out.", table.name(),
           ends_);
  }

  void add_edge_columns() {
    if (!relations_.empty()) {
      std::vector<std::string> names;
      relation_names_.move_to(names);
      builder_.add({relation_column, Level::edge, ColumnType::categorical, names}, to_tensor(relations_));
      if (std::ranges::count(is_asked_, 1) > 0) builder_.add_numeric(Level::edge, asked_column, to_tensor(is_asked_));
    }
    if (!parts_.empty())
      builder_.add({"split", Level::edge, ColumnType::categorical, {"train", "val", "test"}}, to_tensor(parts_));
    LongVector<int64_t> order(carried_->rows());
    std::iota(order.begin(), order.end(), 0);
    if (!order.empty()) add_table_columns(builder_, *carried_, Level::edge, order, {}, options_);
    builder_.add({row_column, Level::edge}, at::arange(std::ssize(sources_), at::kDouble).unsqueeze(1));
  }

  const ReadOptions& options_;
  bool has_two_sides_;
  std::array<IdSpace, 2> spaces_;
  IdSpace relation_names_;
  LongVector<int32_t> sources_;
  LongVector<int32_t> targets_;
  LongVector<int32_t> relations_;
  LongVector<int32_t> parts_;
  LongVector<float> is_asked_;
  std::optional<Table> carried_;
  std::set<std::string> unread_;
  std::string ends_;  // for messages
  DatasetBuilder builder_;
};

bool has_two_sides(const ReadOptions& options) {
  return options.interactions == Interactions::pairs && options.bipartite != false;
}

}  // namespace

bool holds_interactions(const std::filesystem::path& path, const ReadOptions& options) {
  if (options.interactions == Interactions::none || options.nodes || !std::filesystem::exists(path)) return false;
  if (exists(path / converted_file::manifest) && !exists(path / converted_file::related)) return false;
  if (!options.tables.empty() || !options.split_files.empty() || options.edges) return true;
  const TableFiles files(path, options);
  if (files.is_one_file())
    return !is_among(std::filesystem::path(FileSet::name_of(path)).extension().string(),
                     {".graphml", ".gexf", ".gml", ".dot", ".net", ".mtx", ".npz", ".json"});
  return !files.members().has("nodes.csv") && !files.members().has(converted_file::manifest) && !files.names().empty();
}

Dataset read_interactions(const TableSource& source, const ReadOptions& options) {
  ReadOptions own = options;
  std::vector<SideTable> sides;
  bool is_one_set = false;
  if (!options.tables.empty()) {
    const auto& [name, links] = table_of_links(options);
    own.edges = {.file = name, .source = links.edge.at(0), .target = links.edge.at(1)};
    sides = read_side_tables(source, options);
    is_one_set =
        std::ranges::all_of(links.links, [&](const auto& link) { return link.second == links.links.begin()->second; });
  }
  std::vector<LinkTable> tables;
  for (const auto& [name, part] : choose_link_tables(source.tables(), own, source.name())) {
    const std::optional<std::string> spelling = source.find(name);
    if (!spelling) fail("{}: has no table {}. {}", source.name(), excerpt(name), suggest(name, source.tables()));
    tables.push_back({source.read(*spelling), part});
  }
  Dataset dataset = InteractionReader(own, has_two_sides(own) && !is_one_set).read(tables, sides);
  dataset.name = source.name();
  return dataset;
}

Dataset read_interactions(const std::filesystem::path& path, const ReadOptions& options) {
  if (!options.tables.empty() || SqliteFile::recognizes(path))
    return read_interactions(*TableSource::open(path, options), options);
  Dataset dataset =
      InteractionReader(options, has_two_sides(options)).read(read_link_files(TableFiles(path, options), options), {});
  dataset.name = path.string();
  return dataset;
}

}  // namespace graphfit
