#pragma once

#include "graphfit/nn/linear.h"
#include "graphfit/nn/stage.h"

namespace graphfit {

/// PNA (Corso et al. 2020). The messages W_target x_i + W_source x_j + W_edge e are reduced in several ways, each
/// result is scaled by several functions of the degree, and one linear map joins them all with x_i.
class Pna : public Stage {
 public:
  enum class Aggregator { mean, min, max, std, sum };
  friend std::vector<std::string> enum_names(Aggregator /*aggregator*/) { return {"mean", "min", "max", "std", "sum"}; }

  /// 1, s and 1 / s, where s is log(1 + degree) over its mean in training.
  enum class Scaler { identity, amplification, attenuation };
  friend std::vector<std::string> enum_names(Scaler /*scaler*/) { return {"identity", "amplification", "attenuation"}; }

  struct Options {
    std::vector<Aggregator> aggregators{Aggregator::mean, Aggregator::min, Aggregator::max, Aggregator::std};
    std::vector<Scaler> scalers{Scaler::identity, Scaler::amplification, Scaler::attenuation};

    void describe(Fields& f);
  };

  Pna(const Dims& dims, Options options);
  State forward(const Graph& graph, const State& state, Context& context) override;
  Reads reads() const override { return {.edge_features = true}; }

 private:
  /// [targets, aggregators * in]
  Tensor aggregated(const Graph& graph, const State& state, const Tensor& degree);

  Options options_;
  Linear target_;
  Linear source_;
  Linear edge_{nullptr};
  Linear join_;  // reads x_i, and then every aggregator under each scaler in turn
  Tensor mean_log_degree_;
};

}  // namespace graphfit
