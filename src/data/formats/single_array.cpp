#include <ATen/ATen.h>

#include "data/formats/formats.h"
#include "io/limits.h"
#include "io/numpy.h"

namespace graphfit {

Dataset read_single_array(std::unique_ptr<ByteStream> stream, const ReadOptions& /*options*/) try {
  const Tensor array = read_npy(*stream).numbers;
  if (!array.defined() || array.dim() != 2 || array.numel() == 0)
    fail("needs a matrix: a square one of weights, pairs of node numbers, or a row of features for each node.");
  const bool holds_pairs = at::isIntegralType(array.scalar_type(), false) && (array.size(0) == 2 || array.size(1) == 2);
  if (holds_pairs && array.size(0) == array.size(1))
    fail("2 x 2 integers may be weights, or two edges either way round. Save them as edge_index in a .npz file.");
  DatasetBuilder builder;
  if (holds_pairs) {
    const Tensor ends = (array.size(0) == 2 ? array : array.t()).to(at::kLong);
    const auto last = ends.max().item<int64_t>();
    if (last >= limit::implied_by(ends.numel()))
      fail("names node {} among only {} edges. Number the nodes from 0.", last, ends.size(1));
    return std::move(builder).build(ends[0], ends[1], std::max<int64_t>(last + 1, 0));
  }
  if (array.size(0) != array.size(1)) {
    builder.add_numeric(Level::node, "features", array);
    return std::move(builder).build(at::empty({0}, at::kInt), at::empty({0}, at::kInt), array.size(0));
  }
  const Tensor is_edge = array.ne(0);
  const Tensor weights = array.masked_select(is_edge);
  if (weights.ne(1).any().item<bool>()) builder.add_numeric(Level::edge, "weight", weights);
  const Tensor ends = is_edge.nonzero();
  return std::move(builder).build(ends.select(1, 0), ends.select(1, 1), array.size(0));
} catch (const InputError& error) {
  if (std::string_view(error.what()).starts_with(stream->name())) throw;
  fail("{}: {}", stream->name(), error.what());
}

}  // namespace graphfit
