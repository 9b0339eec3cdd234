#include "train/ranking_loss.h"

namespace graphfit {

LossSum BprLoss::operator()(const Tensor& outputs, const Pack& /*pack*/) const {
  const std::vector<Tensor> scores = outputs.split_with_sizes({1, outputs.size(1) - 1}, 1);
  return {at::softplus(scores[1] - scores[0]).sum(), static_cast<double>(scores[1].numel())};
}

std::vector<std::string> enum_names(SoftmaxLoss::Over /*over*/) { return {"all", "negatives"}; }

LossSum SoftmaxLoss::operator()(const Tensor& outputs, const Pack& /*pack*/) const {
  const Tensor log_sums = over_ == Over::all ? outputs.select(1, 1) : outputs.logsumexp(1);
  return {(log_sums - outputs.select(1, 0)).sum(), static_cast<double>(outputs.size(0))};
}

Objective ranking_objective(Objective loss, const Model& model, bool has_penalty) {
  return [loss = std::move(loss), &model, has_penalty](const Tensor& outputs, const Pack& pack) -> LossSum {
    const auto rows = static_cast<double>(outputs.size(0));
    if (!model.is_training()) return {outputs.select(1, 0).log().sum(), rows};
    const Tensor scores = has_penalty ? outputs.slice(1, 0, -1) : outputs;
    const auto truths_on = [&](at::Device device) {
      return at::eye(1, scores.size(1), at::dtype(at::kFloat).device(device)).expand_as(scores);
    };
    Pack labelled = pack;
    labelled.targets = truths_on(scores.device());
    labelled.targets_on_cpu = truths_on(at::kCPU);
    const LossSum own = loss(scores, labelled);
    return has_penalty ? LossSum{own.sum + outputs.select(1, -1).sum() * (own.weight / rows), own.weight} : own;
  };
}

}  // namespace graphfit
