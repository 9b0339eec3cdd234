#pragma once

#include <string_view>
#include <vector>

#include "graphfit/core/recipe.h"
#include "graphfit/core/tensor.h"

namespace graphfit {

/// Updates parameters from their gradients. All state is allocated by the constructor, so that a run that starts has
/// room for it.
class Optimizer {
 public:
  using Kind = Optimizer;
  using Setup = std::vector<Tensor>;  ///< the parameters
  static constexpr std::string_view kind_name = "optimizer";

  virtual ~Optimizer() = default;
  virtual void step() = 0;

 protected:
  /// Keeps the parameters that require a gradient.
  explicit Optimizer(const std::vector<Tensor>& parameters);

  const std::vector<Tensor>& parameters() const { return parameters_; }
  /// Throws if a parameter has none.
  std::vector<Tensor> gradients() const;
  std::vector<Tensor> zeros_like_parameters() const;

 private:
  std::vector<Tensor> parameters_;
};

/// Adam (Kingma and Ba 2015). Weight decay is an L2 term in the gradient.
class Adam : public Optimizer {
 public:
  struct Options {
    double lr = 0.01;
    double weight_decay = 0;
    double beta1 = 0.9;
    double beta2 = 0.999;
    double eps = 1e-8;

    void describe(Fields& f);
  };

  Adam(const std::vector<Tensor>& parameters, const Options& options) : Adam(parameters, options, false) {}
  void step() override;

 protected:
  Adam(const std::vector<Tensor>& parameters, const Options& options, bool decoupled);

 private:
  Options options_;
  bool decoupled_;
  std::vector<Tensor> means_;
  std::vector<Tensor> squares_;
  Tensor steps_tensor_;
  int64_t steps_ = 0;
};

/// Adam with weight decay applied to the parameters directly (Loshchilov and Hutter 2019).
class AdamW : public Adam {
 public:
  AdamW(const std::vector<Tensor>& parameters, const Options& options) : Adam(parameters, options, true) {}
};

/// Stochastic gradient descent. Weight decay is an L2 term in the gradient.
class Sgd : public Optimizer {
 public:
  struct Options {
    double lr = 0.01;
    double weight_decay = 0;
    double momentum = 0;
    bool nesterov = false;

    void describe(Fields& f);
  };

  Sgd(const std::vector<Tensor>& parameters, const Options& options);
  void step() override;

 private:
  Options options_;
  std::vector<Tensor> velocities_;
};

}  // namespace graphfit
