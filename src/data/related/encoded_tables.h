#pragma once

#include "data/related/related_schema.h"
#include "graph/types.h"

namespace graphfit {

/// Related tables as a model and a sampler read them.
struct EncodedTables {
  struct Nodes {
    int64_t rows = 0;
    Tensor times{};        ///< float64, or undefined
    Tensor labelled_at{};  ///< Where it has labels: the later of a row's time and its question's.
    Tensor parts{};        ///< int8 Where it holds the questions, so that no label reaches an earlier part.
  };
  /// What one encoder reads.
  struct Sequences {
    int32_t table = 0;
    Tensor spans{};  ///< int64 [rows, 2]
  };

  std::shared_ptr<const GraphTypes> types{};
  std::vector<Nodes> tables{};
  std::vector<Adjacency> relations{};
  TensorMap pools{};  ///< of the tables and of the encoders
  std::vector<Sequences> sequences{};
  int64_t cut_tokens = 0;

  double history_until = INFINITY;
  double label_delay = 0;
  double period = 0;  ///< see `RelatedSchema`

  /// All rows and links, which only tables without times may be. The nodes of a table follow each other.
  Graph as_one_graph() const;
  /// Where a table starts there.
  int64_t first_node(int32_t table) const;
};

/// `split` is of the questions, and may be undefined.
EncodedTables encode_related(const RelatedData& data, const Schema& schema, const DataOptions& options,
                             const Tensor& split);

}  // namespace graphfit
