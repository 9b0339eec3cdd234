#pragma once

#include <optional>

#include "app/stored_run.h"
#include "bindings.h"
#include "data/related/table_source.h"
#include "data/tables/join.h"
#include "io/parquet.h"

namespace graphfit::python {

/// Tables or a path, and the dataset that they were last read as. A sweep that changes only the model reads them once.
class HeldDataset : public std::enable_shared_from_this<HeldDataset> {
 public:
  explicit HeldDataset(GraphTables tables) : tables_(std::move(tables)) {}
  explicit HeldDataset(std::shared_ptr<const TableSource> related) : related_(std::move(related)) {}
  HeldDataset(std::filesystem::path path, std::vector<Recipe<Reader>> readers)
      : path_(std::move(path)), readers_(std::move(readers)) {}

  Dataset read(const ReadOptions& options);
  /// What `init` would list under `data.tables`; empty unless the data is related tables.
  std::map<std::string, RelatedTable> found_tables(DataOptions given) const;
  HeldData as_source() {
    return [self = shared_from_this()](const ReadOptions& options) { return self->read(options); };
  }

 private:
  /// Nothing unless a task ranks them, and they are no graph with a table of nodes.
  std::optional<Dataset> read_links(const ReadOptions& options) const;

  std::optional<GraphTables> tables_;
  std::shared_ptr<const TableSource> related_;
  std::filesystem::path path_;
  std::vector<Recipe<Reader>> readers_;
  std::optional<std::pair<std::string, Dataset>> latest_;  // with its options, spelt
};

/// The `data` section that some JSON gives, on that dataset if there is one.
DataOptions data_options_on(HeldDataset* data, const std::string& json);

/// The stream in a capsule of Arrow's Python interface, which no longer owns it.
ArrowArrayStream take_stream(const pybind11::object& producer);

/// A name for each, and a list of texts or the bytes of its floats.
pybind11::list as_columns(const std::vector<ParquetColumn>& columns);

}  // namespace graphfit::python
