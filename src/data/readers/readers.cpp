#include "data/readers/readers.h"

#include "core/fail.h"
#include "core/text.h"
#include "data/catalogue/catalogue.h"
#include "data/columns/blanks.h"
#include "data/converted/converted.h"
#include "data/formats/formats.h"
#include "data/related/discovery.h"
#include "data/related/hgb.h"
#include "data/related/read_tables.h"
#include "data/tables/table_files.h"
#include "io/sqlite.h"

namespace graphfit {
namespace {

Dataset read_as(const Recipe<Reader>& format, const std::filesystem::path& path, const ReadOptions& options) {
  const auto reader = format.make();
  const bool takes_tables = dynamic_cast<const CsvReader*>(reader.get()) != nullptr;
  if (!takes_tables && (options.nodes || options.edges))
    fail("data.nodes and data.edges name tables, and do not go with the format {}. Remove them, or data.format.",
         format.name());
  Dataset dataset = reader->read(path, options);
  dataset.name = path.string();
  dataset.format = format.name();
  if (takes_tables || dataset.related) return dataset;
  join_given_labels(dataset, path, options);
  blank_out(dataset, options.missing);
  return dataset;
}

}  // namespace

void add_readers(Registry& registry) {
  registry.add<ConvertedReader>("converted");
  registry.add<HgbReader>("hgb");
  registry.add<TuReader>("tu");
  registry.add<PlanetoidReader>("planetoid");
  registry.add<NpzReader>("npz");
  registry.add<OgbReader>("ogb");
  registry.add<AdjacencyReader>("adjacency");
  registry.add<CsvReader>("csv");
  add_graph_formats(registry);
  registry.add<TemporalJsonReader>("temporal_json");
  registry.add<ContentCitesReader>("content_cites");
  registry.add<ClassFilesReader>("class_files");
}

std::vector<Recipe<Reader>> builtin_readers() {
  Registry registry;
  add_readers(registry);
  return registry.all<Reader>();
}

Dataset read_dataset(const std::filesystem::path& path, const ReadOptions& options,
                     const std::vector<Recipe<Reader>>& readers) {
  if (std::error_code error; !std::filesystem::exists(path, error)) {
    const bool is_published =
        std::ranges::count(catalogue(), lower_case(path.filename().string()),
                           [](const PublishedDataset& known) { return lower_case(known.name); }) > 0;
    fail("{}: {}.{}", path.string(), error ? error.message() : "there is no such file or folder",
         is_published ? " To fetch that dataset, name it in data.name." : "");
  }
  if (!options.tables.empty() && !ConvertedReader().recognizes(path) && !HgbReader().recognizes(path))
    return read_related(*TableSource::open(path, options), options);
  if ((options.nodes || options.edges || options.labels) && ConvertedReader().recognizes(path)) {
    // Its tables have been joined already.
    Dataset dataset = read_dataset(path, {.missing = options.missing}, readers);
    if (options.nodes && options.nodes->id && !parse_integer(*options.nodes->id))
      dataset.id_column = *options.nodes->id;
    return dataset;
  }
  const bool names_tables = options.nodes || options.edges;
  std::vector<std::string> names;
  for (const Recipe<Reader>& candidate : readers) {
    names.push_back(candidate.name());
    const bool is_chosen =
        readers.size() == 1 || (names_tables ? candidate.name() == "csv" : candidate.make()->recognizes(path));
    if (is_chosen) return read_as(candidate, path, options);
  }
  const auto of_classes = std::ranges::find(readers, "class_files", &Recipe<Reader>::name);
  if (options.has_plain_tables && of_classes != readers.end() && FileSet(path).names_ending_in(".txt").size() > 1)
    return read_as(*of_classes, path, options);
  // The reader of tables goes by their headers, or says what it would need to know.
  const auto of_tables = std::ranges::find(readers, "csv", &Recipe<Reader>::name);
  if (const TableFiles files(path, {}); of_tables != readers.end() && !files.is_one_file() && !files.names().empty()) {
    try {
      return read_as(*of_tables, path, options);
    } catch (const InputError&) {
      if (!find_related_tables(*TableSource::open(path, options)).are_a_database) throw;
    }
    fail("{}: holds tables that keys join, so data.tables has to list them. graphfit init writes that.", path.string());
  }
  if (SqliteFile::recognizes(path))
    fail("{}: is a database, so data.tables has to list what to read. graphfit init writes that.", path.string());
  if (is_file_of(path, {".gephi", ".graphmlz"}))
    fail("{}: is in a format that graphfit does not read. Export it as GraphML or GEXF.", path.string());
  if (is_file_of(path, {".xlsx", ".xls", ".ods", ".pt", ".pkl"}))
    fail("{}: is in a format that graphfit does not read. Save it as CSV or Parquet, or its arrays as .npz.",
         path.string());
  fail(
      "{}: is in none of the known formats, which go by their file names. Give one graph file or table, or a folder "
      "with nodes.csv and edges.csv. Or set data.format to one of: {}.",
      path.string(), fmt::join(names, ", "));
}

}  // namespace graphfit
