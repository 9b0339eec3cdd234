#include "graphfit/train/loss.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/examples/target_counts.h"
#include "ops/cross_entropy.h"

namespace graphfit {

Tensor detail::LossConstants::beside(const Tensor& outputs, const std::vector<double>& values) const {
  if (on_gpu_.defined() && on_gpu_.dtype() == outputs.dtype() && on_gpu_.device() == outputs.device()) return on_gpu_;
  Tensor near = transfer(to_tensor(values).to(outputs.scalar_type()), outputs.device());
  if (!near.is_cpu()) on_gpu_ = near;
  return near;
}

Setting CrossEntropyLoss::ClassWeights::bind(const Field& field) {
  if (field.given() != nullptr) *this = {};
  if (field.is(Setting::Shape::scalar)) balanced = field.choice({"balanced"}, "list, mapping or word") == 0;
  if (balanced) return Setting::scalar("balanced");
  if (field.is(Setting::Shape::list) || !in_order.empty()) return detail::bind_option(field, in_order, at_least(0));
  if (field.is(Setting::Shape::map) || !by_name.empty()) return detail::bind_option(field, by_name, at_least(0));
  return {};
}

CrossEntropyLoss::CrossEntropyLoss(const Schema& schema, const Options& options) {
  if (target_kind(schema.task) != TargetKind::classes) return;  // `suits` tells
  const auto& [balanced, in_order, by_name] = options.weights;
  const std::vector<std::string>& classes = schema.classes();
  if (!in_order.empty() && in_order.size() != classes.size()) {
    fail("weights has {}, but the classes are {}.", counted(std::ssize(in_order), "number"),
         excerpt(fmt::format("{}", fmt::join(classes, ", "))));
  }
  weights_ = in_order;
  if (balanced) {
    for (const int64_t count : schema.class_counts)
      weights_.push_back(1 / static_cast<double>(std::max<int64_t>(count, 1)));
  }
  for (const auto& [name, weight] : by_name) {
    const auto named = std::ranges::find(classes, name);
    if (named == classes.end())
      fail("weights names the class {}, which the data lacks. {}", excerpt(name), suggest(name, classes));
    weights_.resize(classes.size(), 1);
    weights_[named - classes.begin()] = weight;
  }
  if (!weights_.empty() && std::ranges::max(weights_) == 0) fail("weights are all 0, so nothing would be learnt.");
}

LossSum CrossEntropyLoss::operator()(const Tensor& outputs, const Pack& pack) const {
  if (weights_.empty()) return {summed_cross_entropy(outputs, pack.targets), static_cast<double>(pack.targets.numel())};
  return {at::cross_entropy_loss(outputs, pack.targets, sent_weights_.beside(outputs, weights_), at::Reduction::Sum),
          to_tensor(weights_).take(pack.cpu_targets()).sum().item<double>()};
}

FocalLoss::FocalLoss(const Schema& schema, const Options& options)
    : gamma_(options.gamma), plain_(schema, {options.weights}) {
  const auto& [balanced, in_order, by_name] = options.weights;
  if (target_kind(schema.task) != TargetKind::classes && (balanced || !in_order.empty() || !by_name.empty()))
    fail("weights are for classes, and {} has none. Remove the key.", schema.task.name());
}

LossSum FocalLoss::operator()(const Tensor& outputs, const Pack& pack) const {
  // From -log p. Below gamma = 1 the power has no gradient at 0.
  const auto focused = [&](const Tensor& plain) {
    return plain * at::expm1(-plain).neg().clamp_min(1e-12).pow(gamma_);
  };
  if (pack.targets.is_floating_point()) {
    const Tensor targets = pack.targets.to(outputs.scalar_type());
    const Tensor plain =
        at::binary_cross_entropy_with_logits(outputs, targets.nan_to_num(), {}, {}, at::Reduction::None);
    return {focused(plain).masked_fill(targets.isnan(), 0).sum(), (~pack.cpu_targets().isnan()).sum().item<double>()};
  }
  const Tensor rows = focused(at::cross_entropy_loss(outputs, pack.targets, {}, at::Reduction::None));
  const std::vector<double>& weights = plain_.weights_;
  if (weights.empty()) return {rows.sum(), static_cast<double>(pack.targets.numel())};
  return {(rows * plain_.sent_weights_.beside(outputs, weights).take(pack.targets)).sum(),
          to_tensor(weights).take(pack.cpu_targets()).sum().item<double>()};
}

LossSum ContrastiveLoss::operator()(const Tensor& outputs, const Pack& /*pack*/) const {
  const Tensor unit = outputs / outputs.square().sum(1, /*keepdim=*/true).add(1e-12).sqrt();
  const Tensor views = at::arange(outputs.size(0), outputs.device());
  const Tensor scores = (unit.mm(unit.t()) / temperature_).masked_fill(views.unsqueeze(1).eq(views), -HUGE_VAL);
  return {at::cross_entropy_loss(scores, views.bitwise_xor(1), {}, at::Reduction::Sum),
          static_cast<double>(outputs.size(0))};
}

LossSum TokenCrossEntropyLoss::operator()(const Tensor& outputs, const Pack& pack) const {
  return {outputs.select(1, 0).sum(), static_cast<double>(count_targets(pack.cpu_targets(), 0, outputs.size(0)))};
}

CellLoss::CellLoss(const Schema& schema) {
  for (const Schema::Feature& target : schema.targets)
    std::ranges::copy(target.deviations, std::back_inserter(scales_));
  if (scales_.size() == 1) scales_.clear();
}

LossSum CellLoss::operator()(const Tensor& outputs, const Pack& pack) const {
  Tensor predicted = outputs;
  Tensor targets = pack.targets.to(outputs.scalar_type());
  if (!scales_.empty()) {
    const Tensor scales = sent_scales_.beside(outputs, scales_);
    predicted = outputs / scales;
    targets = targets / scales;
  }
  const int64_t missing = pack.cpu_targets().isnan().count_nonzero().item<int64_t>();
  // A NaN must not enter the formula at all, since 0 times its gradient is still NaN.
  const Tensor cells = missing == 0 ? of_cells(predicted, targets)
                                    : of_cells(predicted, targets.nan_to_num()).masked_fill(targets.isnan(), 0);
  return {cells.sum(), static_cast<double>(targets.numel() - missing)};
}

BceLoss::BceLoss(const Schema& schema, const Options& options) : positive_weight_(options.positive_weight) {
  if (positive_weight_.size() != 1 && std::ssize(positive_weight_) != schema.outputs())
    fail("positive_weight has {}, but there are {}.", counted(std::ssize(positive_weight_), "number"),
         counted(schema.outputs(), "label"));
}

Tensor BceLoss::of_cells(const Tensor& outputs, const Tensor& targets) const {
  const Tensor factor =
      positive_weight_ == std::vector{1.0} ? Tensor() : sent_weight_.beside(outputs, positive_weight_);
  return at::binary_cross_entropy_with_logits(outputs, targets, {}, factor, at::Reduction::None);
}

Tensor MseLoss::of_cells(const Tensor& outputs, const Tensor& targets) const { return (outputs - targets).square(); }

Tensor MaeLoss::of_cells(const Tensor& outputs, const Tensor& targets) const { return (outputs - targets).abs(); }

Tensor HuberLoss::of_cells(const Tensor& outputs, const Tensor& targets) const {
  return at::huber_loss(outputs, targets, at::Reduction::None, delta_);
}

}  // namespace graphfit
