#include "data/fingerprint.h"

#include "core/digest.h"
#include "core/fail.h"
#include "data/columns/sparse_columns.h"
#include "data/related/related_data.h"
#include "graph/storage.h"

namespace graphfit {
namespace {

constexpr std::string_view sparse_mark = "-sparse";

}  // namespace

std::string fingerprint_of(const Dataset& dataset) {
  const Graph& graph = dataset.graph;
  const int64_t most_rows =
      graph.storage().is_mapped || (dataset.related && dataset.related->is_mapped) ? 4096 : INT64_MAX;
  Digest digest;
  std::string_view mark;
  const auto add = [&](const Tensor& values) {
    const Tensor dense = values.slice(0, 0, most_rows).contiguous();
    digest = digest.with(std::to_string(values.numel()))
                 .with({static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()});
  };
  for (const Tensor& values : {graph.incoming().offsets, graph.incoming().indices, graph.graph_offsets()}) add(values);
  for (const Column& column : dataset.columns) {
    digest = digest.with(column.name);
    for (const std::string& category : column.categories) digest = digest.with(category);
    if (!is_sparse(dataset, column)) {
      add(dataset.values(column));
      continue;
    }
    mark = sparse_mark;
    const SparseRows sparse = SparseRows::of(graph, column.name).value();
    for (const Tensor& values : {sparse.spans, sparse.columns, sparse.values}) add(values);
  }
  if (const auto& related = dataset.related) {
    const auto add_any = [&](const Tensor& values) { add(values.defined() ? values : at::empty({0})); };
    for (const RelatedData::Nodes& table : related->tables) {
      digest = digest.with(fingerprint_of(table.columns));
      add_any(table.times.utc);
      add_any(table.keys.bytes);
    }
    for (const RelatedData::Relation& relation : related->relations) {
      for (const Tensor& values : {relation.edges.offsets, relation.edges.sources, relation.edges.times})
        add_any(values);
    }
    add_any(related->questions.rows);
  }
  return digest.hex().append(mark);
}

bool is_of_dense_form(const std::string& fingerprint, Dataset dataset) {
  if (fingerprint.ends_with(sparse_mark)) return false;
  for (const Column& column : dataset.columns) {
    const auto sparse = SparseRows::of(dataset.graph, column.name);
    if (sparse && sparse->dense_bytes() <= 0x1p36) dataset.graph = with_dense(dataset.graph, column.name);
  }
  return fingerprint_of(dataset) == fingerprint;
}

}  // namespace graphfit
