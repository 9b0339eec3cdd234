#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <torch/nn/module.h>
#include <cmath>
#include "graphfit/core/recipe.h"
#include "graphfit/core/tensor.h"

namespace graphfit {

/// Parameters that have rates of their own.
struct GroupOptions {
  /// Patterns for their names, with the shell's `*`, `?` and `[...]`. A module's path, such as "layer0", takes all of
  /// it.
  std::vector<std::string> match{};
  std::optional<double> lr{};
  std::optional<double> weight_decay{};
  std::optional<double> warmup{};  ///< the epochs over which `lr` rises from 0

  void describe(Fields& f);
};

class TouchedRows;

/// What an optimizer updates.
struct Parameters {
  Parameters(TensorMap by_name) : tensors(std::move(by_name)) {}  // NOLINT(google-explicit-constructor)
  /// All of a module's, with the rates that its encoders have of their own.
  Parameters(const torch::nn::Module& module);  // NOLINT(google-explicit-constructor)

  TensorMap tensors;
  std::vector<GroupOptions> groups{};  ///< an optimizer's own groups override these, key by key
  /// Those of `tensors` whose gradient has only some rows. Opaque outside the library, whose optimizers alone take
  /// them.
  std::map<std::string, std::shared_ptr<TouchedRows>> by_rows{};
};

/// Updates parameters from their gradients. All state is allocated by the constructor, so that a run that starts has
/// room for it.
class Optimizer {
 public:
  using Kind = Optimizer;
  using Setup = Parameters;
  static constexpr std::string_view kind_name = "optimizer";

  virtual ~Optimizer() = default;
  virtual void step() = 0;

  /// Multiplies every learning rate from now on, in place of the last factor.
  void set_rate_factor(double factor) { rate_factor_ = factor; }
  /// The epochs that will have passed after the next step, for groups with a warm-up. Until it is set, they have none.
  void set_progress(double epochs) { epochs_ = epochs; }

  /// From now on, a step on a GPU should change nothing while `flag`, a float32 scalar there, is 1. A `Trainer` sets it
  /// at a loss that is not finite, which the host learns of later, so that it can still find the cause.
  void halt_on(Tensor flag) { halt_ = std::move(flag); }
  /// Whether `step` heeds that flag. If not, the host waits for each step's loss.
  virtual bool can_halt() const { return false; }

  /// What a checkpoint holds. The tensors are the optimizer's own, so copying into them restores it.
  const TensorMap& state() const { return state_; }

 protected:
  struct Group {
    std::vector<Tensor> parameters;
    double lr;
    double weight_decay;
    double warmup = 0;
    std::vector<std::string> names{};
    std::shared_ptr<TouchedRows> rows{};  ///< of a group that is one such table

    /// Throws if a parameter has none.
    std::vector<Tensor> gradients() const;
  };

  /// Groups the parameters that require a gradient. Each goes by the first of `groups` that matches it. Unless
  /// `decay_biases`, those of fewer than two dimensions, which are biases and norms, get no weight decay.
  Optimizer(const Parameters& parameters, double lr, double weight_decay = 0, bool decay_biases = false,
            const std::vector<GroupOptions>& groups = {});

  /// Makes a tensor part of `state`, and returns it. Update it in place.
  Tensor register_state(const std::string& name, const Tensor& tensor);
  /// The same for zeros in the shape of each of a group's parameters.
  std::vector<Tensor> register_state(const std::string& name, const Group& group);

  const std::vector<Group>& groups() const { return groups_; }
  const std::optional<Tensor>& halt() const { return halt_; }
  double rate(const Group& group) const {
    return group.lr * rate_factor_ * (epochs_ < group.warmup ? epochs_ / group.warmup : 1);
  }

 private:
  std::vector<Group> groups_;
  TensorMap state_;
  std::optional<Tensor> halt_;
  double rate_factor_ = 1;
  double epochs_ = HUGE_VAL;
};

/// Adam (Kingma and Ba 2015). Weight decay is an L2 term in the gradient.
class Adam : public Optimizer {
 public:
  struct Options {
    double lr = 0.01;
    double weight_decay = 0;
    bool decay_biases = false;
    std::vector<GroupOptions> groups{};
    double beta1 = 0.9;
    double beta2 = 0.999;
    double eps = 1e-8;

    void describe(Fields& f);
  };

  Adam(const Parameters& parameters, const Options& options) : Adam(parameters, options, false) {}
  void step() override;
  bool can_halt() const override { return true; }

 protected:
  Adam(const Parameters& parameters, const Options& options, bool decoupled);

 private:
  /// The lists are of the same parameters, at the rates of `group`.
  void update(const Group& group, at::TensorList values, at::TensorList gradients, at::TensorList means,
              at::TensorList squares) const;
  void update_on_cpu(const Group& group, const Tensor& values, const Tensor& gradient, const Tensor& means,
                     const Tensor& squares) const;

  Options options_;
  bool decoupled_;
  std::vector<std::vector<Tensor>> means_;  // by group
  std::vector<std::vector<Tensor>> squares_;
  Tensor steps_;  // int64, on the CPU
  Tensor steps_on_device_;
};

/// Adam with weight decay applied to the parameters directly (Loshchilov and Hutter 2019).
class AdamW : public Adam {
 public:
  AdamW(const Parameters& parameters, const Options& options) : Adam(parameters, options, true) {}
};

/// Adagrad (Duchi et al. 2011). Weight decay is an L2 term in the gradient. A table that is updated by rows keeps one
/// sum for each row, of its mean squared gradient, and so has next to no state (Lerer et al. 2019).
class Adagrad : public Optimizer {
 public:
  struct Options {
    double lr = 0.01;
    double weight_decay = 0;
    bool decay_biases = false;
    std::vector<GroupOptions> groups{};
    double eps = 1e-10;

    void describe(Fields& f);
  };

  Adagrad(const Parameters& parameters, const Options& options);
  void step() override;
  bool can_halt() const override { return true; }

 private:
  void update_rows(const Group& group, const Tensor& values, const Tensor& gradients, const Tensor& sums) const;

  Options options_;
  std::vector<std::vector<Tensor>> sums_;  // by group
  Tensor one_;                             // as the count of steps, which only a decay of the rate would read
};

/// Stochastic gradient descent. Weight decay is an L2 term in the gradient.
class Sgd : public Optimizer {
 public:
  struct Options {
    double lr = 0.01;
    double weight_decay = 0;
    bool decay_biases = false;
    std::vector<GroupOptions> groups{};
    double momentum = 0;
    bool nesterov = false;

    void describe(Fields& f);
  };

  Sgd(const Parameters& parameters, const Options& options);
  void step() override;
  bool can_halt() const override { return true; }

 private:
  Options options_;
  std::vector<std::vector<Tensor>> velocities_;  // by group
};

}  // namespace graphfit
