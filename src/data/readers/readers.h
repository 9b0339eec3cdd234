#pragma once

#include "graphfit/core/registry.h"
#include "graphfit/data/options.h"

namespace graphfit {

/// The text files of the TUDataset collection (Morris et al. 2020).
class TuReader final : public Reader {
 public:
  bool recognizes(const std::filesystem::path& path) const override;
  Dataset read(const std::filesystem::path& path, const ReadOptions& options) const override;
};

/// The `ind.NAME.*` pickles of Yang et al. 2016, with their public split.
class PlanetoidReader final : public Reader {
 public:
  bool recognizes(const std::filesystem::path& path) const override;
  Dataset read(const std::filesystem::path& path, const ReadOptions& options) const override;
};

/// A .npz file or a folder of arrays: those of PyG, a SciPy matrix, sparse matrices with labels (Shchur et al. 2018),
/// or an edge list with masks (Platonov et al. 2023).
class NpzReader final : public Reader {
 public:
  bool recognizes(const std::filesystem::path& path) const override;
  Dataset read(const std::filesystem::path& path, const ReadOptions& options) const override;
};

/// The raw/ and split/ folders of the Open Graph Benchmark (Hu et al. 2020).
class OgbReader final : public Reader {
 public:
  struct Options {
    /// The files do not say. By default a collection is undirected, as molecules are, and one graph is as stored.
    std::optional<bool> undirected{};
    void describe(Fields& f) { f("undirected", undirected); }
  };

  explicit OgbReader(const Options& options) : undirected_(options.undirected) {}
  bool recognizes(const std::filesystem::path& path) const override;
  Dataset read(const std::filesystem::path& path, const ReadOptions& options) const override;

 private:
  std::optional<bool> undirected_;
};

/// A folder with nodes.csv, edges.csv and graphs.csv, or a single table.
class CsvReader final : public Reader {
 public:
  bool recognizes(const std::filesystem::path& path) const override;
  Dataset read(const std::filesystem::path& path, const ReadOptions& options) const override;
};

/// The NAME.content and NAME.cites of Sen et al. 2008.
class ContentCitesReader final : public Reader {
 public:
  bool recognizes(const std::filesystem::path& path) const override;
  Dataset read(const std::filesystem::path& path, const ReadOptions& options) const override;
};

/// A square table of weights, with or without the nodes' names along both sides.
class AdjacencyReader final : public Reader {
 public:
  bool recognizes(const std::filesystem::path& path) const override;
  Dataset read(const std::filesystem::path& path, const ReadOptions& options) const override;
};

/// One graph whose nodes each have a series, as PyTorch Geometric Temporal stores them (Rozemberczki et al. 2021).
class TemporalJsonReader final : public Reader {
 public:
  bool recognizes(const std::filesystem::path& path) const override;
  Dataset read(const std::filesystem::path& path, const ReadOptions& options) const override;
};

/// A folder with a file CLASS.txt for each class, and a text on each line.
class ClassFilesReader final : public Reader {
 public:
  bool recognizes(const std::filesystem::path& path) const override;
  Dataset read(const std::filesystem::path& path, const ReadOptions& options) const override;
};

/// int64 [2, edges] from the file of `data.adjacency`, between nodes with these ids. Edge columns go to `builder`.
Tensor read_adjacency(const std::filesystem::path& path, const std::vector<std::string>& ids, DatasetBuilder& builder,
                      const std::optional<std::string>& encoding);

/// Adds the columns of `data.labels`, if it is set.
void join_given_labels(Dataset& dataset, const std::filesystem::path& path, const ReadOptions& options);

ReadOptions read_options(const DataOptions& options);

void add_readers(Registry& registry);

/// The `split` column whose codes 0, 1 and 2 mean train, val and test.
inline Column split_column(Level level) { return {"split", level, ColumnType::categorical, {"train", "val", "test"}}; }

}  // namespace graphfit
