#pragma once

#include "data/preparation/task_rules.h"

namespace graphfit {

/// Which of all candidates a source is linked to. An example is a link, and the model sees only those of training.
class Ranking : public LearningTask, public TaskRules {
 public:
  Level level() const override { return Level::edge; }
  TargetKind kind() const override { return TargetKind::ranks; }
  bool holds_out_edges() const override { return true; }
  int64_t outputs(const Schema& /*schema*/) const override { return 1; }

  void complete(Config& config) const override;
  PreparedData prepare(const Dataset& dataset, const DataOptions& given, Schema schema, bool fits,
                       uint64_t seed) const override;
  Unlabelled prepare_unlabelled(const Dataset& dataset, const DataOptions& given, Schema schema,
                                const UnlabelledOptions& wanted) const override;
  void check_job(const Config& config, const PreparedData& data, const std::string& dataset) const override;

 protected:
  virtual Interactions interactions() const = 0;

 private:
  /// For a caller of `graphfit::prepare`, which has no config.
  DataOptions own_options(DataOptions options) const {
    options.ranking.interactions = interactions();
    return options;
  }
};

class Recommendation final : public Ranking {
 public:
  Recipe<Loss> default_loss() const override;
  std::vector<Recipe<Metric>> default_metrics() const override;

 private:
  Interactions interactions() const override { return Interactions::pairs; }
};

class TripleCompletion final : public Ranking {
 public:
  Recipe<Loss> default_loss() const override;
  std::vector<Recipe<Metric>> default_metrics() const override;

 private:
  Interactions interactions() const override { return Interactions::triples; }
};

}  // namespace graphfit
