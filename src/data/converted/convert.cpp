#include "graphfit/data/convert.h"

#include <unistd.h>

#include <sys/stat.h>
#include <csignal>
#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/converted/converted.h"
#include "data/interactions/interactions.h"
#include "graphfit/graph/edit.h"
#include "graphfit/graph/transforms.h"
#include "io/numpy.h"

namespace graphfit {
namespace {

namespace fs = std::filesystem;

/// A conversion that was killed could not remove its own folder.
void remove_abandoned(const fs::path& directory) {
  const std::string prefix = directory.filename().string() + ".partial-";
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(directory.parent_path(), error)) {
    const std::string name = entry.path().filename();
    const auto process = name.starts_with(prefix) ? parse_integer(name.substr(prefix.size())) : std::nullopt;
    if (process > 0 && kill(static_cast<pid_t>(*process), 0) != 0 && errno == ESRCH) fs::remove_all(entry, error);
  }
}

bool is_mount_point(const fs::path& directory) {
  struct stat own{};
  struct stat parent{};
  return stat(directory.c_str(), &own) == 0 && stat(directory.parent_path().c_str(), &parent) == 0 &&
         own.st_dev != parent.st_dev;
}

/// Has `write` fill a folder beside `directory`, which then takes its place.
void write_folder(const fs::path& given, const std::function<void(const fs::path&)>& write) {
  std::error_code error;
  fs::path directory = fs::weakly_canonical(fs::absolute(given), error);
  if (!directory.has_filename()) directory = directory.parent_path();
  if (fs::exists(directory, error) && !(fs::is_directory(directory) && fs::is_empty(directory, error)))
    fail("{}: is there already. Name a new or empty folder.", given.string());
  if (is_mount_point(directory)) fail("{}: is the top of a disk. Name a new folder inside it.", given.string());
  remove_abandoned(directory);
  const fs::path partial = fmt::format("{}.partial-{}", directory.string(), getpid());
  fs::create_directories(partial, error);
  if (error) fail("{}: cannot be created: {}.", given.string(), error.message());
  try {
    write(partial);
    fs::rename(partial, directory);
  } catch (const InputError&) {
    fs::remove_all(partial, error);
    throw;
  } catch (const std::exception& cause) {
    fs::remove_all(partial, error);
    fail<Error>("{}\nNothing was kept of {}. Make room there, or name a folder on another disk.", cause.what(),
                given.string());
  }
}

}  // namespace

void write_array(const fs::path& path, const Tensor& values) {
  NpyWriter writer(path, values.scalar_type(), values.sizes().slice(1));
  writer.append(values);
  writer.finish();
}

void write_dataset(const fs::path& folder, const Dataset& dataset) {
  const Graph& graph = dataset.graph;
  write_array(folder / converted_file::offsets, graph.incoming().offsets);
  write_array(folder / converted_file::sources, graph.incoming().indices);
  write_array(folder / converted_file::graph_offsets, graph.graph_offsets());
  if (dataset.format == interactions_format && dataset.edge_places.numel() == graph.num_edges())
    write_array(folder / converted_file::edge_places, dataset.edge_places);
  Dataset described = dataset;
  for (size_t i = 0; i < dataset.columns.size(); ++i) {
    Column& column = described.columns[i];
    Tensor values = dataset.values(column);
    // A matrix of features is mapped as models read it. A single column may be a class or a time, and stays exact.
    if (column.type == ColumnType::numeric && values.size(1) > 1 && values.to(at::kFloat).isfinite().all().item<bool>())
      values = values.to(at::kFloat);
    if (values.scalar_type() == at::kFloat && values.numel() > 0 && values.isfinite().all().item<bool>())
      column.means = to_vector<double>(values.mean(0, false, at::kDouble));
    write_array(folder / converted_file::column(i), values);
  }
  write_manifest(folder, described, graph.outgoing().indices.is_same(graph.incoming().indices));
}

void convert(const Dataset& dataset, const fs::path& directory) {
  write_folder(directory, [&](const fs::path& folder) {
    write_dataset(folder, dataset);
    if (dataset.related) write_related(folder, *dataset.related);
  });
}

void convert(const fs::path& data, const fs::path& directory, const ConvertOptions& options) {
  if (std::error_code absent; fs::exists(data / "features.npy", absent))
    return write_folder(directory, [&](const fs::path& folder) { convert_arrays(data, folder, options.undirected); });
  Dataset dataset = read_dataset(data, {}, options.readers);
  if (options.undirected) dataset.graph = make_undirected(dataset.graph);
  convert(dataset, directory);
}

}  // namespace graphfit
