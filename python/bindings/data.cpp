#include "data.h"

#include <c10/util/ScopeExit.h>

#include "app/init/related_choices.h"
#include "app/inspect.h"
#include "app/yaml.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "data/interactions/interactions.h"
#include "data/load.h"
#include "data/related/read_tables.h"
#include "data/tables/held_tables.h"
#include "engine_call.h"
#include "graphfit/app/config_file.h"
#include "graphfit/data/convert.h"
#include "graphfit/memory/arena.h"
#include "io/arrow_table.h"

namespace graphfit::python {
namespace {

std::string spelt(const ReadOptions& options) {
  DataOptions data;
  std::tie(data.types, data.repair, data.nodes, data.edges, data.labels, data.bipartite, data.exclude, data.missing,
           data.encoding) = std::tie(options.types, options.repair, options.nodes, options.edges, options.labels,
                                     options.bipartite, options.exclude, options.missing, options.encoding);
  std::tie(data.tables, data.examples, data.dates) = std::tie(options.tables, options.examples, options.dates);
  return write_yaml(check_options(data), /*one_line=*/true) +
         fmt::format("{} {} {}", static_cast<int>(options.interactions),
                     fmt::join(std::views::values(options.split_files), " "), fmt::join(options.split_columns, " "));
}

/// From a tensor [rows] or [rows, width], or a list of texts or of whole numbers that name categories.
std::shared_ptr<const StoredColumn> stored_column(const py::handle& values) {
  auto column = std::make_shared<StoredColumn>();
  if (py::isinstance<py::list>(values)) {
    const auto cells = py::reinterpret_borrow<py::list>(values);
    column->become(!cells.empty() && py::isinstance<py::int_>(cells[0]) ? StoredColumn::Kind::categories
                                                                        : StoredColumn::Kind::strings);
    for (const py::handle& cell : cells) column->add_text(cell.is_none() ? "" : py::str(cell).cast<std::string>());
    return column;
  }
  const auto tensor = values.cast<Tensor>();
  if (tensor.dim() == 2) {
    column->become(StoredColumn::Kind::lists);
    const Tensor floats = tensor.to(at::kCPU, at::kFloat).contiguous();
    for (int64_t row = 0; row < floats.size(0); ++row) {
      for (const float item : elements<const float>(floats).subspan(row * floats.size(1), floats.size(1)))
        column->add_item(item);
      column->end_list();
    }
  } else if (tensor.is_floating_point()) {
    column->become(StoredColumn::Kind::reals);
    for (const double value : to_vector<double>(tensor)) column->add_real(value);
  } else {
    column->become(StoredColumn::Kind::integers);
    for (const int64_t value : to_vector<int64_t>(tensor)) column->add_integer(value);
  }
  return column;
}

/// The columns of a frame, if there is one, and then those given by name.
Table make_table(const std::string& name, const py::object& frame, const py::dict& further) {
  install_arena();  // long columns lie where tensors do, so that must not change while they live
  std::vector<std::string> header;
  std::vector<std::shared_ptr<const StoredColumn>> columns;
  if (!frame.is_none()) {
    const ArrowArrayStream stream = take_stream(frame);
    const EngineCall call;
    ArrowTableBuilder builder(name);
    builder.append(stream, name);
    std::tie(header, columns) = std::move(builder).columns();
  }
  for (const auto& [key, values] : further) {
    header.push_back(key.cast<std::string>());
    columns.push_back(stored_column(values));
  }
  return {name, std::move(header), std::move(columns)};
}

}  // namespace

ArrowArrayStream take_stream(const py::object& producer) {
  const py::capsule capsule = producer.attr("__arrow_c_stream__")();
  auto* given = static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (given == nullptr) throw py::error_already_set();
  const ArrowArrayStream taken = *given;
  given->release = nullptr;
  return taken;
}

std::optional<Dataset> HeldDataset::read_links(const ReadOptions& options) const {
  if (options.interactions == Interactions::none) return std::nullopt;
  if (related_) return read_interactions(*related_, options);
  if (!tables_)
    return holds_interactions(path_, options) ? std::optional(read_interactions(path_, options)) : std::nullopt;
  if (tables_->graphs || tables_->nodes.has_value() == tables_->edges.has_value()) return std::nullopt;
  const auto only = std::make_shared<Table>(tables_->edges ? *tables_->edges : tables_->nodes.value());
  return read_interactions(*TableSource::holding({{only->name(), only}}), options);
}

Dataset HeldDataset::read(const ReadOptions& options) {
  std::string key = spelt(options);
  if (latest_ && latest_->first == key) return latest_->second;
  MemoryAccount* job = MemoryAccount::switch_to(&EngineCall::programs_account());
  const auto back_to_the_job = c10::make_scope_exit([job] { MemoryAccount::switch_to(job); });
  latest_.reset();
  if (std::optional<Dataset> links = read_links(options))
    return latest_.emplace(std::move(key), std::move(*links)).second;
  if (related_ && options.tables.empty())
    fail("data.tables: is empty, but the data is related tables. List them, or leave the key out.");
  if (tables_ && !options.tables.empty())
    fail("data.tables: is for related tables. Make the data with Dataset.from_tables.");
  return latest_
      .emplace(std::move(key), related_  ? read_related(*related_, options)
                               : tables_ ? join_held_tables(*tables_, options)
                                         : read_dataset(path_, options, readers_))
      .second;
}

std::map<std::string, RelatedTable> HeldDataset::found_tables(DataOptions given) const {
  given.path = path_;
  std::map<std::string, std::string> reasons;
  related_ ? choose_tables_of(*related_, given, reasons) : choose_database(given, reasons);
  return given.tables;
}

DataOptions data_options_on(HeldDataset* data, const std::string& json) {
  DataOptions options = parse_config(R"({"task": "node_classification", "model": {}, "data": )" + json + "}").data;
  if (data != nullptr) options.held = data->as_source();
  return options;
}

void bind_data(py::module_& module) {
  py::class_<Table, std::shared_ptr<Table>>(module, "Table").def(py::init(&make_table));

  using MaybeTable = std::optional<Table>;
  py::class_<HeldDataset, std::shared_ptr<HeldDataset>>(module, "HeldDataset")
      .def(py::init([](MaybeTable graphs, MaybeTable nodes, MaybeTable edges) {
        return std::make_shared<HeldDataset>(GraphTables{std::move(graphs), std::move(nodes), std::move(edges)});
      }))
      .def(py::init([](const std::string& path, const std::string& section) {
        const DataOptions options = data_options_on(nullptr, section);
        return std::make_shared<HeldDataset>(path, options.format ? std::vector{*options.format} : options.readers);
      }))
      .def(py::init([](const std::map<std::string, std::shared_ptr<Table>>& tables) {
        return std::make_shared<HeldDataset>(TableSource::holding({tables.begin(), tables.end()}));
      }))
      .def("found_tables",
           [](const HeldDataset& data, const std::string& options) {
             const EngineCall call;
             return write_yaml(check_options(data.found_tables(data_options_on(nullptr, options))));
           })
      .def("check",
           [](HeldDataset& data, const std::string& options) {
             const EngineCall call;
             const Dataset dataset = load_dataset(data_options_on(&data, options));
             const Graph& graph = dataset.graph;
             return std::tuple(graph.num_graphs(), graph.num_nodes(), graph.num_edges(),
                               dataset.related ? dataset.related->names() : std::vector<std::string>());
           })
      .def("inspect",
           [](HeldDataset& data, const std::string& options, const std::string& target) {
             const EngineCall call;
             return format_inspection(inspect(load_dataset(data_options_on(&data, options)), target));
           })
      .def("save", [](HeldDataset& data, const std::string& options, const std::string& path) {
        const EngineCall call;
        convert(load_dataset(data_options_on(&data, options)), path);
      });
}

}  // namespace graphfit::python
