// {"edges": [[source, target], ...], "FX": [step][node], "node_ids": {name: number}, "weights": [edge]}
// The last two are optional, and "X" may stand for "FX".

#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/readers/readers.h"
#include "io/json_file.h"

namespace graphfit {
namespace {

/// float64 [rows, columns] from a list of lists, with NaN for null.
Tensor json_matrix(const nlohmann::json& rows, std::string_view key) {
  if (!rows.is_array()) fail("\"{}\" must be a list of lists", key);
  std::vector<double> values;
  for (const auto& row : rows) {
    if (!row.is_array() || row.size() != rows[0].size())
      fail("\"{}\" must hold lists of one length, but has {}", key, excerpt(row.dump()));
    for (const auto& cell : row) values.push_back(cell.is_null() ? NAN : cell.get<double>());
  }
  return to_tensor(values).view(
      {static_cast<int64_t>(rows.size()), rows.empty() ? 2 : static_cast<int64_t>(rows[0].size())});
}

Dataset temporal_dataset(const nlohmann::json& json) {
  const char* key = json.contains("FX") ? "FX" : "X";
  if (!json.contains("edges") || !json.contains(key))
    fail("it needs \"edges\", and \"FX\" with a list of the nodes' values for each step");
  const Tensor series = json_matrix(json.at(key), key).t();
  const Tensor edges = json_matrix(json.at("edges"), "edges");
  if (edges.size(1) != 2 || !edges.equal(edges.floor())) fail("\"edges\" must hold pairs of node numbers");

  DatasetBuilder builder;
  builder.add_numeric(Level::node, "series", series);
  if (json.contains("weights"))
    builder.add_numeric(Level::edge, "weight", to_tensor(json.at("weights").get<std::vector<double>>()));
  Dataset dataset =
      std::move(builder).build(edges.select(1, 0).to(at::kLong), edges.select(1, 1).to(at::kLong), series.size(0));
  if (!json.contains("node_ids")) return dataset;
  dataset.node_ids.resize(series.size(0));
  for (const auto& [name, number] : json.at("node_ids").items()) {
    if (number.get<size_t>() >= dataset.node_ids.size())
      fail("\"node_ids\" gives {} the number {}, which is no node", name, number.dump());
    dataset.node_ids[number.get<size_t>()] = name;
  }
  return dataset;
}

}  // namespace

bool TemporalJsonReader::recognizes(const std::filesystem::path& path) const {
  return without_compression_suffix(lower_case(path.filename().string())).ends_with(".json");
}

Dataset TemporalJsonReader::read(const std::filesystem::path& path, const ReadOptions& /*options*/) const {
  const nlohmann::json json = read_json(decompressed(open_file(path)));
  try {
    return temporal_dataset(json);
  } catch (const nlohmann::json::exception& error) {
    fail("{}: cannot be read as a graph with series: {}.", path.string(), without_json_prefix(error.what()));
  } catch (const InputError& error) {
    fail("{}: cannot be read as a graph with series: {}.", path.string(), error.what());
  }
}

}  // namespace graphfit
