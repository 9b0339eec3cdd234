#include "data/columns/sparse_columns.h"

#include "core/fail.h"
#include "core/headroom.h"

namespace graphfit {

Graph made_dense(const Graph& graph, const std::string& name, std::string_view key, std::string_view way_out) {
  if (const auto sparse = SparseRows::of(graph, name))
    check_headroom(sparse->dense_bytes(), key,
                   fmt::format("{} x {} features with all their zeros", sparse->rows(), sparse->width), way_out);
  return with_dense(graph, name);
}

}  // namespace graphfit
