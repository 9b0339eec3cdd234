#include "graphfit/nn/layers/transformer.h"

#include "graphfit/ops/message_passing.h"
#include "nn/parts.h"

namespace graphfit {

GraphTransformer::GraphTransformer(const Dims& dims, const Options& options)
    : options_(options),
      channels_(head_width(dims.out, options.heads, options.concat)),
      query_(register_module("query", Linear(dims.in, options.heads * channels_))),
      key_(register_module("key", Linear(query_->options))),
      value_(register_module("value", Linear(query_->options))),
      self_(register_module("self", Linear(dims.in, dims.out))) {
  if (dims.edge > 0) edge_ = register_module("edge", linear_without_bias(dims.edge, options.heads * channels_));
}

State GraphTransformer::forward(const Graph& graph, const State& state, Context& context) {
  const auto by_head = [&](const Tensor& rows) { return rows.unflatten(1, {options_.heads, channels_}); };
  const Tensor own = target_rows(graph, state.node);
  AttentionOptions options = attention_dropout(*this, options_.dropout, context);
  if (edge_) options.edge = by_head(edge_(state.edge));
  const Tensor heads =
      dot_attention(graph, by_head(query_(own)), by_head(key_(state.node)), by_head(value_(state.node)), options);
  return state.with_node(join_heads(heads, options_.concat) + self_(own));
}

}  // namespace graphfit
