#include "graphfit/nn/layers/simple_hgn.h"

#include "graphfit/ops/message_passing.h"
#include "nn/layers/loops.h"
#include "nn/parts.h"
#include "ops/shortcuts.h"

namespace graphfit {

SimpleHgn::SimpleHgn(const Dims& dims, const Options& options)
    : options_(options),
      value_(register_module("value", linear_without_bias(dims.in, dims.out))),
      self_(register_module("self", Linear(dims.in, dims.out))),
      attention_(register_parameter("attention", glorot({2, options.heads, head_width(dims.out, options.heads)}))),
      relation_(register_parameter("relation", glorot({std::max<int64_t>(dims.relations, 1) + 1, options.heads}))) {
  value_->weight.detach().copy_(glorot({dims.out, dims.in}));
}

State SimpleHgn::forward(const Graph& graph, const State& state, Context& context) {
  const Graph looped = with_one_loop_each(graph);
  AttentionOptions options = attention_dropout(*this, options_.dropout, context);
  options.negative_slope = options_.negative_slope;
  options.edge = look_up_rows(relation_, types_with_loops(graph, relation_.size(0) - 1));
  if (options.dropout > 0) options.edge_keys = keys_with_loops(graph);

  const Tensor value = value_(state.node);
  // With a head's vector in its own columns of a matrix, the scores need no temporary as large as the values.
  const Tensor own_columns = at::eye(options_.heads, attention_.options()).unsqueeze(2);
  const std::vector<Tensor> scores =
      affine(value, (attention_.unsqueeze(2) * own_columns).view({2 * options_.heads, -1})).chunk(2, 1);
  const Tensor heads = gat_attention(looped, target_rows(graph, scores[0]), scores[1],
                                     value.unflatten(1, {options_.heads, attention_.size(2)}), options);
  return state.with_node(heads.flatten(1) + self_(target_rows(graph, state.node)));
}

}  // namespace graphfit
