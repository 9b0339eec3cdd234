#include "data/readers/readers.h"

#include "core/fail.h"
#include "data/converted/converted.h"

namespace graphfit {

void add_readers(Registry& registry) {
  registry.add<ConvertedReader>("converted");
  registry.add<TuReader>("tu");
  registry.add<PlanetoidReader>("planetoid");
  registry.add<NpzReader>("npz");
  registry.add<OgbReader>("ogb");
  registry.add<CsvReader>("csv");
  registry.add<TemporalJsonReader>("temporal_json");
  registry.add<ClassFilesReader>("class_files");
}

std::vector<Recipe<Reader>> builtin_readers() {
  Registry registry;
  add_readers(registry);
  return registry.all<Reader>();
}

Dataset read_dataset(const std::filesystem::path& path, const ColumnTypes& types,
                     const std::vector<Recipe<Reader>>& readers) {
  if (std::error_code error; !std::filesystem::exists(path, error)) {
    fail("{}: {}.", path.string(), error ? error.message() : "there is no such file or folder");
  }
  std::vector<std::string> names;
  for (const Recipe<Reader>& candidate : readers) {
    names.push_back(candidate.name());
    const auto reader = candidate.make();
    if (readers.size() > 1 && !reader->recognizes(path)) continue;
    Dataset dataset = reader->read(path, types);
    dataset.name = path.string();
    dataset.format = candidate.name();
    return dataset;
  }
  fail(
      "{}: is in none of the known formats ({}). Give a folder or zip with nodes.csv and edges.csv, with NAME_A.txt, "
      "with ind.NAME.graph, or with raw/num-node-list.csv; a folder with a .txt file for each class; a .npz file; or "
      "one .csv table. A folder with features.npy goes through graphfit convert first.",
      path.string(), fmt::join(names, ", "));
}

}  // namespace graphfit
