#include "data/related/hgb.h"

#include <ranges>
#include <unordered_map>

#include "core/fail.h"
#include "core/long_vector.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/readers/readers.h"
#include "data/related/questions.h"
#include "data/splits/split_rules.h"
#include "graph/sparse_rows.h"
#include "io/file_set.h"
#include "io/line_reader.h"

namespace graphfit {
namespace {

/// The lines of one file, as cells between tabs.
class TabbedLines {
 public:
  TabbedLines(const FileSet& files, const std::string& name, const char* layout, size_t least)
      : lines_(files.open(name)), layout_(layout), least_(least) {}

  bool next() {
    if (!lines_.next_filled()) return false;
    cells_.clear();
    for (const auto cell : std::views::split(lines_.line(), '\t')) cells_.emplace_back(cell.begin(), cell.end());
    if (cells_.size() < least_)
      fail("{}: needs {}, between tabs, but is {}.", place(), layout_, excerpt(lines_.line()));
    return true;
  }
  std::string place() const { return lines_.place(); }
  std::string_view cell(size_t column) const { return column < cells_.size() ? trim(cells_[column]) : ""; }
  int64_t integer(std::string_view text) const {
    const std::optional<int64_t> number = parse_integer(trim(text));
    if (!number || *number < 0)
      fail("{}: needs {}, but {} is no whole number from 0.", place(), layout_, excerpt(text));
    return *number;
  }
  int64_t integer(size_t column) const { return integer(cell(column)); }

 private:
  LineReader lines_;
  const char* layout_;
  size_t least_;
  std::vector<std::string_view> cells_;
};

/// The nodes of one type. Their features are mostly bags of words, so only the entries are kept.
struct HgbNodes {
  std::vector<std::string> ids;
  int64_t width = -1;
  LongVector<int64_t> spans;
  LongVector<int32_t> columns;
  LongVector<float> values;

  void add(const TabbedLines& line) {
    ids.emplace_back(line.cell(0));
    const int64_t first = std::ssize(values);
    int32_t column = 0;
    for (const auto piece : std::views::split(line.cell(3), ',')) {
      if (const std::string_view text(piece.begin(), piece.end()); text != "0" && text != "0.0") {
        const std::optional<double> value = parse_real(trim(text));
        if (!value || !std::isfinite(*value))
          fail("{}: the feature {} is no finite number.", line.place(), excerpt(text));
        columns.push_back(column);
        values.push_back(static_cast<float>(*value));
      }
      ++column;
    }
    if (width >= 0 && column != width)
      fail("{}: has {}, but the earlier nodes of its type have {}.", line.place(), counted(column, "feature"), width);
    width = column;
    spans.insert(spans.end(), {first, std::ssize(values) - first});
  }

  RelatedData::Nodes as_table(int64_t type) const {
    const std::string name = std::to_string(type);
    RelatedData::Nodes table{name, rows_with({}, std::ssize(ids), "the type " + name), "id",
                             Keys::of(std::ssize(ids), [&](int64_t row) -> std::string_view { return ids[row]; })};
    if (width == 0) return table;
    Attributes attributes;
    SparseRows{to_tensor(spans).view({-1, 2}), to_tensor(columns), to_tensor(values), width}.store(attributes, "x");
    table.columns.graph = table.columns.graph.with_attributes(std::move(attributes));
    table.columns.columns = {{.name = "x", .means = std::vector<double>(width)}};
    return table;
  }
};

class HgbFiles {
 public:
  explicit HgbFiles(const std::filesystem::path& path) : files_(path) {}

  Dataset read() {
    read_nodes();
    read_links();
    for (const auto& [name, part] : {std::pair("label.dat", train_part), {"label.dat.test", test_part}}) {
      if (files_.has(name)) read_labels(name, part);
    }
    Dataset columns = label_columns();
    return dataset_of_questions(std::move(data_), std::move(columns));
  }

 private:
  struct Place {
    int32_t table;
    int32_t row;
  };

  void read_nodes() {
    std::map<int64_t, HgbNodes> types;
    for (TabbedLines line(files_, "node.dat", "an id, a name, a type and perhaps features", 3); line.next();)
      types[line.integer(2)].add(line);
    for (const auto& [type, nodes] : types) {
      for (int32_t row = 0; const std::string& id : nodes.ids) {
        if (!places_.try_emplace(id, Place{static_cast<int32_t>(data_.tables.size()), row++}).second)
          fail("{}: node.dat has the id {} twice. Remove one.", files_.path().string(), excerpt(id));
      }
      data_.tables.push_back(nodes.as_table(type));
    }
  }

  Place place_of(const TabbedLines& line, size_t column) const {
    const auto found = places_.find(std::string(line.cell(column)));
    if (found == places_.end())
      fail("{}: names the node {}, which node.dat lacks.", line.place(), excerpt(line.cell(column)));
    return found->second;
  }

  void read_links() {
    // A number may join several pairs of types, each of which is a relation.
    std::map<std::array<int64_t, 3>, std::array<LongVector<int32_t>, 2>> relations;
    bool has_weights = false;
    for (TabbedLines line(files_, "link.dat", "a source, a target and a type", 3); line.next();) {
      const auto [source, target] = std::pair(place_of(line, 0), place_of(line, 1));
      auto& [sources, targets] = relations[{line.integer(2), source.table, target.table}];
      sources.push_back(source.row);
      targets.push_back(target.row);
      has_weights = has_weights || parse_real(line.cell(3)).value_or(1) != 1;
    }
    if (has_weights) warn(files_.path().string() + ": link.dat has weights, which layers over types do not read.");
    for (const auto& [kind, ends] : relations) {
      const auto [number, source, target] = kind;
      data_.relations.push_back(
          {fmt::format("{}>{} ({})", data_.tables[source].name, data_.tables[target].name, number),
           static_cast<int32_t>(source), static_cast<int32_t>(target),
           Adjacency::of_edges(to_tensor(ends[0]), to_tensor(ends[1]), data_.tables[target].rows(), {}, false)});
    }
  }

  void read_labels(const std::string& name, Part part) {
    for (TabbedLines line(files_, name, "an id, a name, a type and classes", 3); line.next();) {
      const Place node = place_of(line, 0);
      if (data_.questions.table >= 0 && node.table != data_.questions.table)
        fail("{}: labels a node of a second type. Keep those of one.", line.place());
      data_.questions.table = node.table;
      labels_.resize(data_.tables[node.table].rows());
      parts_.resize(labels_.size(), -1);
      parts_[node.row] = part;
      for (const auto piece : std::views::split(line.cell(3), ','))
        labels_[node.row].push_back(line.integer(std::string_view(piece.begin(), piece.end())));
    }
  }

  Dataset label_columns() const {
    constexpr int64_t most_classes = 100'000;
    const int64_t rows = std::ssize(labels_);
    std::vector<double> firsts(rows, NAN);
    int64_t classes = 0;
    for (int64_t row = 0; row < rows; ++row) {
      if (labels_[row].empty()) continue;
      firsts[row] = static_cast<double>(labels_[row][0]);
      classes = std::max(classes, std::ranges::max(labels_[row]) + 1);
    }
    if (classes > most_classes) fail("{}: has the class {}. Number them from 0.", files_.path().string(), classes - 1);

    DatasetBuilder builder;
    const Categories first = categorize_numbers(to_tensor(firsts));
    if (std::ranges::any_of(labels_, [](const auto& own) { return own.size() > 1; })) {
      const Tensor truths = at::zeros({rows, classes}).masked_fill_(first.codes.lt(0).unsqueeze(1), NAN);
      for (int64_t row = 0; row < rows; ++row) {
        for (const int64_t label : labels_[row]) truths.data_ptr<float>()[row * classes + label] = 1;
      }
      builder.add_numeric(Level::node, "label", truths);
    } else {
      builder.add({"label", Level::node, ColumnType::categorical, first.names}, first.codes);
    }
    const Tensor parts = to_tensor(parts_);
    const Tensor is_given = parts.eq(static_cast<int>(train_part));
    const Tensor drawn = random_split(first.codes.masked_fill(~is_given, -1), {.train = 0.8, .val = 0.2, .test = 0}, 0);
    builder.add(split_column(Level::node), at::where(is_given, drawn.to(at::kInt), parts));
    return rows_with(std::move(builder), rows, "");
  }

  FileSet files_;
  RelatedData data_;
  std::unordered_map<std::string, Place> places_;
  std::vector<std::vector<int64_t>> labels_;  // of each node of the labelled type
  std::vector<int32_t> parts_;
};

}  // namespace

bool HgbReader::recognizes(const std::filesystem::path& path) const {
  const FileSet files(path);
  return files.has("node.dat") && files.has("link.dat");
}

Dataset HgbReader::read(const std::filesystem::path& path, const ReadOptions& /*options*/) const {
  return HgbFiles(path).read();
}

}  // namespace graphfit
