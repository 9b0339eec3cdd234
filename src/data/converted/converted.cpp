#include "data/converted/converted.h"

#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "graph/storage.h"
#include "io/model_files.h"
#include "io/numpy.h"
#include "io/output_file.h"

namespace graphfit {
namespace {

/// Only related tables need the second, so an earlier release opens all else that this one writes.
constexpr int converted_version = 2;

template <class Enum>
Enum enum_named(const nlohmann::json& json) {
  const Setting word = Setting::scalar(json.get<std::string>());
  return static_cast<Enum>(Field(&word, nullptr).choice(enum_names(Enum{})));
}

void check_column(const Column& column, const Tensor& values) {
  bool is_valid = values.dim() == 1 && values.scalar_type() == at::kInt;
  if (column.type == ColumnType::numeric) {
    is_valid =
        values.dim() == 2 && values.is_floating_point() &&
        (column.means.empty() || (values.scalar_type() == at::kFloat && std::ssize(column.means) == values.size(1)));
  } else if (is_valid && values.numel() > 0) {
    const auto [least, most] = values.aminmax();
    is_valid = least.item<int64_t>() >= -1 && most.item<int64_t>() < std::ssize(column.categories);
  }
  if (!is_valid) fail("the file of column \"{}\" does not hold what the manifest says.", column.name);
}

Dataset map_converted(const std::filesystem::path& path, const nlohmann::json& manifest) {
  const auto mapped = [&](const std::string& file) { return map_npy(path / file).view_or_copy(); };
  Dataset dataset;
  dataset.is_collection = manifest.at("collection");
  manifest.at("node_ids").get_to(dataset.node_ids);
  manifest.at("graph_ids").get_to(dataset.graph_ids);
  Attributes attributes;
  for (const nlohmann::json& entry : manifest.at("columns")) {
    const Column column{entry.at("name"), enum_named<Level>(entry.at("level")),
                        enum_named<ColumnType>(entry.at("type")), entry.at("categories"), entry.at("means")};
    check_column(column,
                 attributes.at(column.level)[column.name] = mapped(converted_file::column(dataset.columns.size())));
    dataset.columns.push_back(column);
  }
  const Csr incoming{mapped(converted_file::offsets), mapped(converted_file::sources)};
  dataset.graph = Graph::from_csr(incoming, incoming.offsets.numel() - 1, std::move(attributes),
                                  mapped(converted_file::graph_offsets));
  if (exists(path / converted_file::edge_places)) dataset.edge_places = mapped(converted_file::edge_places);
  auto& storage = const_cast<Graph::Storage&>(dataset.graph.storage());  // no one else has it yet
  storage.is_mapped = true;
  if (manifest.at("symmetric").get<bool>()) storage.outgoing = storage.incoming;
  for (const auto& [ids, level] : {std::pair(&dataset.node_ids, Level::node), {&dataset.graph_ids, Level::graph}}) {
    if (!ids->empty() && std::ssize(*ids) != dataset.graph.count(level))
      fail("it has the wrong number of {} ids.", name_of(level));
  }
  return dataset;
}

}  // namespace

void write_manifest(const std::filesystem::path& directory, const Dataset& dataset, bool is_symmetric) {
  nlohmann::ordered_json manifest = {{"version", dataset.related ? 2 : 1}, {"collection", dataset.is_collection},
                                     {"symmetric", is_symmetric},          {"columns", nlohmann::ordered_json::array()},
                                     {"node_ids", dataset.node_ids},       {"graph_ids", dataset.graph_ids}};
  for (const Column& column : dataset.columns) {
    manifest["columns"].push_back({{"name", column.name},
                                   {"level", name_of(column.level)},
                                   {"type", name_of(column.type)},
                                   {"categories", column.categories},
                                   {"means", column.means}});
  }
  write_atomically(directory / converted_file::manifest,
                   {manifest.dump(1, ' ', false, nlohmann::json::error_handler_t::replace), "\n"});
}

bool ConvertedReader::recognizes(const std::filesystem::path& path) const {
  std::error_code absent;
  return std::filesystem::exists(path / converted_file::manifest, absent);
}

Dataset ConvertedReader::read(const std::filesystem::path& path, const ReadOptions& options) const {
  const nlohmann::json manifest = read_json(path / converted_file::manifest);
  if (manifest.contains("version") && manifest["version"] > converted_version) {
    fail("{}: has version {}, and this graphfit reads up to {}. Use a newer graphfit, or convert the data again.",
         path.string(), manifest["version"].dump(), converted_version);
  }
  Dataset dataset = blaming_damage(path, [&] { return map_converted(path, manifest); });
  return manifest.value("version", 1) < 2 ? dataset : map_related(path, std::move(dataset), options);
}

}  // namespace graphfit
