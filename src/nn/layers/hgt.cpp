#include "graphfit/nn/layers/hgt.h"

#include "core/tensors.h"
#include "graphfit/ops/message_passing.h"
#include "nn/parts.h"
#include "nn/typed/relation_messages.h"
#include "ops/grouped_affine.h"
#include "ops/shortcuts.h"

namespace graphfit {

Hgt::Hgt(const Dims& dims, const Options& options)
    : types_(dims.types ? dims.types : GraphTypes::plain(dims.relations)), heads_(options.heads) {
  const int64_t channels = head_width(dims.out, heads_);
  const int64_t targets = std::ssize(types_->wanted_types());
  const int64_t sources = std::ssize(types_->nodes);
  const int64_t relations = std::max<int64_t>(std::ssize(types_->wanted_relations()), 1);
  query_ = register_parameter("query", like_linear({targets, dims.out, dims.in}, dims.in));
  query_bias_ = register_parameter("query_bias", like_linear({targets, dims.out}, dims.in));
  key_value_ = register_parameter("key_value", like_linear({sources, 2 * dims.out, dims.in}, dims.in));
  key_value_bias_ = register_parameter("key_value_bias", like_linear({sources, 2 * dims.out}, dims.in));
  turns_ = register_parameter("turns", glorot({relations, 2, heads_, channels, channels}));
  prior_ = register_parameter("prior", at::ones({relations, heads_}));
  output_ = register_parameter("output", like_linear({targets, dims.out, dims.out}, dims.out));
  output_bias_ = register_parameter("output_bias", like_linear({targets, dims.out}, dims.out));
  if (dims.in == dims.out) gate_ = register_parameter("gate", at::ones({targets, 1}));
}

Tensor Hgt::forward(const Graph& graph, const Tensor& x) {
  // A relation's matrices and prior are multiplied into the weights of its source's type, so a message takes one
  // product.
  std::vector<int64_t> source_types;
  for (const int32_t relation : types_->wanted_relations()) source_types.push_back(types_->relations[relation].source);
  source_types.resize(prior_.size(0));
  const int64_t channels = turns_.size(-1);
  const Tensor maps = look_up_rows(at::cat({key_value_, key_value_bias_.unsqueeze(2)}, 2).flatten(1),
                                   transfer(to_tensor(source_types), x.device()))
                          .view({prior_.size(0), 2, heads_, channels, -1});
  const Tensor scales = at::stack({prior_, at::ones_like(prior_)}, 1).unsqueeze(3).unsqueeze(4);
  const std::vector<Tensor> turned =
      (turns_ * scales).mT().matmul(maps).to(x.scalar_type()).flatten(1, 3).split(x.size(1), 2);

  const auto [sources, targets] = sources_and_targets(graph, x);
  const RelationMessages messages = RelationMessages::of_sources(graph, *types_);
  const RowRuns runs = wanted_target_runs(graph, *types_);
  const Tensor gathered = multiply({messages.gather}, sources);
  const std::vector<Tensor> weights = turned[0].chunk(2, 1);
  const std::vector<Tensor> biases = turned[1].squeeze(2).chunk(2, 1);
  const auto by_head = [&](const Tensor& rows) { return rows.unflatten(1, {heads_, channels}); };
  const auto message_part = [&](size_t part) {
    return by_head(grouped_affine(gathered, messages.runs, weights[part].contiguous(), biases[part].contiguous()));
  };
  const Tensor attended = dot_attention(messages.scatter, by_head(grouped_affine(targets, runs, query_, query_bias_)),
                                        message_part(0), message_part(1));
  Tensor y = grouped_affine(at::gelu(attended.flatten(1)), runs, output_, output_bias_);
  if (!gate_.defined()) return y;
  const Tensor gates = grouped_affine(x.new_ones({y.size(0), 1}), runs, gate_.sigmoid().unsqueeze(2));
  return at::lerp(targets, y.to(x.scalar_type()), gates.to(x.scalar_type()));
}

}  // namespace graphfit
