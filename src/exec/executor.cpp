#include "graphfit/exec/executor.h"

#include "core/fail.h"

namespace graphfit {
namespace {

/// Sums pack losses on the device, so that only the end of a step waits for it.
class LossTotal {
 public:
  void add(const LossSum& loss) {
    if (!loss.sum.defined() || loss.sum.numel() != 1)
      fail<Error>("an objective must return its loss summed to one number.");
    const Tensor value = loss.sum.detach().to(at::kDouble);
    sum_ = sum_.defined() ? sum_ + value : value;
    weight_ += loss.weight;
  }
  StepResult result() const { return {weight_ > 0 ? sum_.item<double>() / weight_ : 0, weight_}; }

 private:
  Tensor sum_;
  double weight_ = 0;
};

}  // namespace

Executor::Executor(std::shared_ptr<Model> model, Objective objective, uint64_t seed)
    : model_(std::move(model)), objective_(std::move(objective)), seed_(seed) {
  int64_t elements = 0;
  // Each piece starts on a 64-byte boundary, as a tensor of its own would.
  const auto padded = [](const Tensor& parameter) { return (parameter.numel() + 15) / 16 * 16; };
  for (const Tensor& parameter : model_->parameters()) {
    if (!parameter.requires_grad()) continue;
    parameters_.push_back(parameter);
    elements += padded(parameter);
  }
  if (parameters_.empty()) fail("the model has no parameters to train.");
  gradients_ = at::zeros({elements}, parameters_.front().options());
  int64_t first = 0;
  for (const Tensor& parameter : parameters_) {
    gradient_pieces_.push_back(gradients_.narrow(0, first, parameter.numel()).view(parameter.sizes()));
    first += padded(parameter);
  }
}

void Executor::reset_gradients() {
  gradients_.zero_();
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (parameters_[i].scalar_type() != gradients_.scalar_type() || parameters_[i].device() != device()) {
      fail("all parameters must share one dtype and device, and keep them once the Executor is made.");
    }
    parameters_[i].mutable_grad() = gradient_pieces_[i];  // the caller may have set it to none
  }
}

Pack Executor::fetch(const Step& step, int64_t index) {
  Pack pack = step.pack(index);
  if (step.examples().shared_size().graphs > 0) {
    if (!resident_.to(at::kCPU).is_same(pack.graph)) resident_ = pack.graph.to(device());
    pack.graph = resident_;
  }
  return pack.to(device());
}

StepResult Executor::accumulate(const Step& step) {
  if (!model_->is_training()) model_->train();
  if (step.num_packs() > 1 && exact_) {
    exact_ =
        std::ranges::none_of(model_->stages(), [](const auto& stage) { return stage->reach() == Reach::whole_step; });
    if (!exact_)
      warn(
          "the caps split a step, and batch norm sees one pack at a time, so they change the result. Use norm: layer "
          "to avoid that.");
  }
  const at::AutoGradMode with_gradients(true);
  reset_gradients();
  LossTotal total;
  for (int64_t i = 0; i < step.num_packs(); ++i) {
    const Pack pack = fetch(step, i);
    Context context{seed_, step.number()};
    const LossSum loss = objective_(pack.select(model_->forward(pack.graph, context)), pack);
    total.add(loss);
    loss.sum.backward();
  }
  const StepResult result = total.result();
  if (result.weight > 0) gradients_.div_(result.weight);
  return result;
}

StepResult Executor::infer(const Step& step, const std::function<void(const Tensor&, const Pack&)>& visit) {
  if (model_->is_training()) model_->eval();
  const at::NoGradGuard no_gradients;
  LossTotal total;
  for (int64_t i = 0; i < step.num_packs(); ++i) {
    const Pack pack = fetch(step, i);
    Context context{seed_, step.number()};
    const Tensor outputs = pack.select(model_->forward(pack.graph, context));
    total.add(objective_(outputs, pack));
    if (visit) visit(outputs, pack);
  }
  return total.result();
}

}  // namespace graphfit
