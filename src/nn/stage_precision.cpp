#include "nn/stage_precision.h"

#include <map>

#include "graphfit/nn/dropout.h"
#include "graphfit/nn/layers.h"
#include "graphfit/nn/norms.h"
#include "nn/activation_stage.h"
#include "nn/function_stage.h"
#include "nn/heads.h"
#include "nn/input.h"
#include "nn/input_map.h"
#include "nn/pieces.h"
#include "nn/ranking/id_input.h"
#include "nn/ranking/ranking_head.h"
#include "nn/sequences/encoder_stage.h"
#include "nn/typed/relational_sage.h"
#include "nn/typed/typed_input.h"
#include "nn/virtual_node.h"
#include "ops/device_switch.h"

namespace graphfit::detail {
namespace {

template <class... Stages>
bool is_one_of(torch::nn::Module& module) {
  return (... || (exactly<Stages>(module) != nullptr));
}

/// Those that lean on LibTorch's own products, such as attention over a whole graph, gain more from autocast.
bool has_own_products(torch::nn::Module& module) {
  if (const auto* stage = exactly<EncoderStage>(module))
    return is_one_of<MeanEncoder, RnnEncoder, GruEncoder, LstmEncoder>(stage->encoder());
  return is_one_of<InputStage, InputMap, GraphNorm, VirtualNode, Appnp, Cheb, EdgeConditioned, Gat, GatV2, GatedGcn,
                   ResGatedGcn, GcnII, Gine, Pna, Rgcn, Sgc, GraphTransformer, SumReadout, MeanReadout, MaxReadout,
                   AttentionReadout, Set2SetReadout, LinearHead, EdgeHead, LinkHead, TargetUnits, TypedInput,
                   RelationalSage, Hgt, SimpleHgn, LightGcn, IdInput, RankingHead>(module);
}

}  // namespace

StagePrecision::StagePrecision(const Model& model) : model_(model) {
  std::map<const torch::nn::Module*, Kind> kinds;
  // Within a chain, a function may be anybody's.
  for (const auto& module : model.children()) {
    if (is_one_of<FunctionStage>(*module)) kinds[module.get()] = Kind::built_in;
  }
  for (const auto& module : model.modules(/*include_self=*/false)) {
    const bool takes_bfloat16 =
        is_one_of<Gcn, Sage, Gin, LinearLayer, BatchNorm, LayerNorm, ActivationStage, Dropout>(*module);
    if (!takes_bfloat16 && !has_own_products(*module)) continue;
    for (const auto& link : flattened(std::static_pointer_cast<Stage>(module)))
      kinds[link.get()] = takes_bfloat16 ? Kind::takes_bfloat16 : Kind::built_in;
  }
  for (const auto& stage : model.stages()) kinds_.push_back(kinds[stage.get()]);
}

bool StagePrecision::next_takes_bfloat16(size_t stage) const {
  return stage + 1 < first_head_stage(model_) && kinds_[stage + 1] == Kind::takes_bfloat16;
}

Rounding StagePrecision::rounding(size_t stage, at::Device device) const {
  if (!model_.is_bfloat16() || kinds_[stage] == Kind::other) return Rounding::none;
  if (kinds_[stage] == Kind::built_in) return device.is_cpu() ? Rounding::operands : Rounding::none;
  return next_takes_bfloat16(stage) ? Rounding::results : Rounding::operands;
}

State StagePrecision::passed_on(size_t stage, State output) const {
  if (model_.is_bfloat16() && !next_takes_bfloat16(stage)) output.node = widened(output.node);
  return output;
}

bool StagePrecision::has_autocast() const {
  return model_.is_bfloat16() && std::ranges::count(kinds_, Kind::other) > 0;
}

}  // namespace graphfit::detail
