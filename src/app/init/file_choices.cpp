#include "app/init/draft.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "core/muted_warnings.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/columns.h"
#include "data/load.h"
#include "data/readers/readers.h"
#include "data/tables/held_tables.h"
#include "data/tables/proposal.h"
#include "data/tables/table_files.h"
#include "data/time/series.h"
#include "data/time/time_order.h"

namespace graphfit {
namespace {

namespace fs = std::filesystem;

std::optional<Dataset> try_loading(const DataOptions& options) {
  return tried([&] { return load_lean_dataset(options); });
}

/// The files of a folder that could be tables, by name.
std::vector<fs::path> tables_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const std::string& name : TableFiles(folder.empty() ? "." : folder, {}).names()) files.push_back(folder / name);
  return files;
}

/// For a table of series, the one file beside it that is a graph between its columns.
std::optional<fs::path> adjacency_beside(const DataOptions& options, const Dataset& table) {
  const auto series = tried(
      [&] { return guess_task(table, {}).steps > 0 ? as_series(table, options).names : std::vector<std::string>(); });
  if (!series || series->size() < 2 || table.graph.num_edges() > 0 || !fs::is_regular_file(options.path))
    return std::nullopt;
  std::vector<fs::path> files = tables_in(options.path.parent_path());
  std::erase_if(files, [&](const fs::path& file) {
    std::error_code unknown;
    if (file.filename() == options.path.filename() ||
        fs::file_size(file, unknown) > 100 * series->size() * series->size() + 1000)
      return true;
    DatasetBuilder unused;
    return tried([&] { return read_adjacency(file, *series, unused, options.encoding).numel(); }).value_or(0) == 0;
  });
  return files.size() == 1 ? std::optional(files[0]) : std::nullopt;
}

/// A folder of just those two.
bool choose_series_in_folder(Draft& draft) {
  const std::vector<fs::path> files =
      fs::is_directory(draft.data.path) ? tables_in(draft.data.path) : std::vector<fs::path>();
  for (const fs::path& file : std::span(files).first(files.size() == 2 ? 2 : 0)) {
    DataOptions options = draft.data;
    options.path = file;
    if (const auto table = try_loading(options); !table || !adjacency_beside(options, *table)) continue;
    draft.data.path = file;
    return true;
  }
  return false;
}

/// Returns whether it changed anything.
bool choose_tables(Draft& draft, const std::optional<Dataset>& as_it_stands) {
  DataOptions& data = draft.data;
  if (data.format || !fs::exists(data.path) || !data.adjacency.empty()) return false;
  if (!as_it_stands && choose_series_in_folder(draft)) return true;
  const bool is_edge_list = as_it_stands && as_it_stands->format == "edge_list";
  if (as_it_stands && as_it_stands->format != "csv" && !is_edge_list) return false;
  const auto [options, reasons] = propose_tables(data.path, read_options(data));
  if (reasons.empty() || (is_edge_list && !reasons.contains("bipartite") && !reasons.contains("labels"))) return false;
  std::tie(data.nodes, data.edges, data.labels, data.bipartite) =
      std::tie(options.nodes, options.edges, options.labels, options.bipartite);
  draft.reasons = reasons;
  return true;
}

void list_unread_files(Draft& draft) {
  if (draft.dataset.format != "csv" || draft.data.held) return;
  const TableFiles files(draft.data.path, read_options(draft.data));
  if (files.is_one_file()) return;
  std::vector<std::string> used{"graphs.csv"};
  for (const auto& [table, level] : {std::pair(&draft.data.nodes, Level::node), {&draft.data.edges, Level::edge}})
    used.push_back(*table && !(*table)->file.empty() ? (*table)->file : files.usual_table(level).value_or(""));
  if (draft.data.labels) used.push_back(draft.data.labels->file);
  if (used[1].empty() && used[2].empty()) return;
  for (const std::string& file : files.names()) {
    if (std::ranges::count(used, FileSet::name_of(file), FileSet::name_of) > 0) continue;
    draft.data.exclude.push_back(file);
    draft.explain("exclude", file + " seems to be neither the nodes, the edges nor labels");
  }
}

/// Such as 1001, 1002, 1004 or L1, L2, L3, in a table that is no series.
bool counts_rows(const Dataset& table, const Column& column, const std::optional<std::string>& target) {
  if (table.graph.num_nodes() < 50 || holds_times(table, column) ||
      tried([&] { return guess_task(table, target).steps; }) != 0)
    return false;
  if (column.type == ColumnType::numeric)
    return at::diff(table.values(column).flatten()).gt(0).all().item<bool>() && time_columns(table, {}).empty();
  const auto stem = [](const std::string& cell) { return cell.substr(0, cell.find_last_not_of("0123456789") + 1); };
  return std::ranges::all_of(column.categories,
                             [&](const std::string& cell) { return stem(cell) == stem(column.categories[0]); });
}

/// A table's own key, so that predictions can be joined to it.
bool choose_key(Draft& draft, const std::optional<std::string>& target) {
  const Dataset& dataset = draft.dataset;
  const bool is_of_tables = dataset.format == "csv" || dataset.format == held_format;
  if (!is_of_tables || !dataset.node_ids.empty() || dataset.is_collection || !draft.data.adjacency.empty())
    return false;
  for (const Column& column : dataset.columns) {
    const bool may_be_key =
        is_named_like_an_id(column.name) || (&column == dataset.columns.data() && counts_rows(dataset, column, target));
    if (!may_be_key || is_named(column, target.value_or("")) || !differs_in_each_row(dataset, column)) continue;
    draft.data.nodes = draft.data.nodes.value_or(TableOptions());
    draft.data.nodes->id = column.name;
    draft.explain("nodes", column.name + " differs in each row, so predictions go by it");
    return true;
  }
  return false;
}

/// Whether sources and targets were each numbered on their own, as users and items are: both from the start and with
/// few gaps, one to well beyond the other, and an id's degree as one says nothing of its degree as the other.
bool are_numbered_apart(const Dataset& dataset) {
  std::vector<int64_t> numbers;
  numbers.reserve(dataset.node_ids.size());
  for (const std::string& id : dataset.node_ids) numbers.push_back(parse_integer(id).value_or(-1));
  if (dataset.is_collection || numbers.empty() || std::ranges::min(numbers) < 0 ||
      !column_names(dataset, Level::node).empty())
    return false;
  const Graph& graph = dataset.graph;
  const Tensor degrees = at::stack({at::bincount(graph.incoming().indices, {}, graph.num_nodes()),
                                    at::diff(graph.incoming().offsets).to(at::kLong)});
  const Tensor counts = degrees.gt(0).sum(1).to(at::kDouble);
  const Tensor highest = (to_tensor(numbers) * degrees.gt(0)).amax(1);
  const Tensor of_both = degrees.index_select(1, degrees.gt(0).all(0).nonzero().flatten()).to(at::kDouble).log();
  return of_both.size(1) >= 200 && counts.ge(0.9 * highest).all().item<bool>() &&
         (counts.max() > 1.2 * counts.min()).item<bool>() && at::corrcoef(of_both)[0][1].abs().lt(0.1).item<bool>();
}

}  // namespace

void choose_files_and_task(Draft& draft, const std::optional<std::string>& target) {
  DataOptions& data = draft.data;
  std::optional<Dataset> dataset = try_loading(data);
  if (choose_tables(draft, dataset)) dataset = try_loading(data);
  if (dataset) {
    draft.dataset = std::move(*dataset);
    if (draft.dataset.related) return;
    list_unread_files(draft);
    if (!data.bipartite && (data.edges || draft.dataset.format == "edge_list") && are_numbered_apart(draft.dataset)) {
      data.bipartite = true;
      draft.explain("bipartite", "sources and targets seem to be numbered apart, as users and items are");
    }
    const bool has_key = choose_key(draft, target);
    const auto adjacency =
        has_key || target || !data.adjacency.empty() ? std::nullopt : adjacency_beside(data, draft.dataset);
    if (adjacency) {
      data.adjacency = *adjacency;
      draft.explain("adjacency", "it lies beside the series, and is a graph between its columns");
    }
  }
  draft.dataset = {};
  draft.dataset = load_lean_dataset(data);  // now with its warnings, or its error
  std::erase_if(draft.dataset.columns, [&](const Column& column) { return is_among(column.name, data.exclude); });
  try {
    draft.guess = guess_task(draft.dataset, target);
  } catch (const InputError& error) {
    if (!draft.reasons.contains("exclude")) throw;
    fail(
        "{}\nThese files were not read: {}. data.labels joins one by id. Many graphs need graphs.csv, nodes.csv and "
        "edges.csv, each with a column named graph.",
        error.what(), fmt::join(data.exclude, ", "));
  }
}

}  // namespace graphfit
