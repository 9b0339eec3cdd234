#include "graphfit/nn/layers/gat.h"

#include "graphfit/ops/affine.h"
#include "graphfit/ops/edge_messages.h"
#include "graphfit/ops/message_passing.h"
#include "nn/layers/loops.h"
#include "nn/parts.h"
#include "ops/shortcuts.h"

namespace graphfit {

void detail::GatBase::Options::describe(Fields& f) {
  f("heads", heads, at_least(1));
  f("concat", concat);
  f("dropout", dropout, at_least_and_below(0, 1));
  f("negative_slope", negative_slope);
  f("loops", loops);
}

detail::GatBase::GatBase(const Dims& dims, const Options& options)
    : options_(options),
      channels_(head_width(dims.out, options.heads, options.concat)),
      bias_(register_parameter("bias", at::zeros({dims.out}))) {}

Tensor detail::GatBase::new_weight(int64_t in) const { return glorot({options_.heads * channels_, in}); }

Tensor detail::GatBase::new_vector() const { return glorot({options_.heads, channels_}); }

State detail::GatBase::forward(const Graph& graph, const State& state, Context& context) {
  AttentionOptions options = attention_dropout(*this, options_.dropout, context);
  options.negative_slope = options_.negative_slope;
  options.edge = state.edge;
  options.implies_loops = options_.loops && !graph.device().is_cpu();
  const bool stores_loops = options_.loops && !options.implies_loops;
  const Graph attended = stores_loops ? with_one_loop_each(graph) : graph;
  if (stores_loops && options.dropout > 0) options.edge_keys = keys_with_loops(graph);
  if (state.edge.defined() && options_.loops)
    options.edge = stores_loops ? features_with_loops(attended, state.edge) : features_before_loops(graph, state.edge);
  return state.with_node(join_heads(attend(attended, graph, state.node, std::move(options)), options_.concat) + bias_);
}

Gat::Gat(const Dims& dims, const Options& options)
    : GatBase(dims, options),
      weight_(register_parameter("weight", new_weight(dims.in))),
      source_attention_(register_parameter("source_attention", new_vector())),
      target_attention_(register_parameter("target_attention", new_vector())) {
  if (dims.edge == 0) return;
  edge_weight_ = register_parameter("edge_weight", new_weight(dims.edge));
  edge_attention_ = register_parameter("edge_attention", new_vector());
}

Tensor Gat::attend(const Graph& graph, const Graph& given, const Tensor& x, AttentionOptions options) {
  const Tensor value = is_input_mapped_ ? x : map_nodes(given, x, weight_);
  // With a head's vector in its own columns of a matrix, the scores need no temporary as large as the values.
  const int64_t heads = source_attention_.size(0);
  const Tensor own_columns = at::eye(heads, source_attention_.options()).unsqueeze(2);
  const auto scorer = [&](const Tensor& vectors) {
    return (vectors.unflatten(0, {-1, heads, 1}) * own_columns).view({vectors.size(0), -1});
  };
  if (edge_weight_.defined()) {
    options.edge = affine(options.edge, scorer(edge_attention_).mm(edge_weight_));
  } else {
    options.edge.reset();
  }
  // Where x needs no gradient, scoring it in place of the values saves their gradient a second path.
  const Tensor both = scorer(at::cat({target_attention_, source_attention_}));
  const std::vector<Tensor> scores =
      (x.requires_grad() || is_input_mapped_ ? affine(value, both) : map_nodes(given, x, both.mm(weight_))).chunk(2, 1);
  return gat_attention(graph, target_rows(graph, scores[0]), scores[1], by_head(value), options);
}

GatV2::GatV2(const Dims& dims, const Options& options)
    : GatBase(dims, options),
      source_(register_module("source", Linear(dims.in, options.concat ? dims.out : options.heads * dims.out))),
      target_(register_module("target", Linear(source_->options))),
      attention_(register_parameter("attention", new_vector())) {
  for (const auto& linear : {source_, target_}) linear->weight.detach().copy_(new_weight(dims.in));
  if (dims.edge > 0) edge_weight_ = register_parameter("edge_weight", new_weight(dims.edge));
}

Tensor GatV2::attend(const Graph& graph, const Graph& /*given*/, const Tensor& x, AttentionOptions options) {
  options.edge = edge_weight_.defined() ? by_head(affine(options.edge, edge_weight_)) : Tensor();
  return gatv2_attention(graph, by_head(target_(target_rows(graph, x))), by_head(source_(x)), attention_, options);
}

}  // namespace graphfit
