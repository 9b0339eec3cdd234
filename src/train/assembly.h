#pragma once

// What training and evaluation both build from a config.

#include "exec/job_scope.h"
#include "graphfit/data/prepare.h"
#include "graphfit/exec/budget.h"
#include "graphfit/train/config.h"

namespace graphfit {

/// Make a job's data, model and budget within a `JobScope` of this.
std::shared_ptr<JobEnvironment> environment_of(const Config& config);

/// `config.data`, with the columns that its losses read.
DataOptions with_columns_of_losses(const Config& config, const Schema& schema);

/// The model on its device. If it reads no edges, the examples lose theirs.
std::shared_ptr<Model> make_model(const Config& config, PreparedData& data);
/// The same, with the config's loss. Unless it `trains`, it has no room for gradients.
Executor make_executor(const Config& config, PreparedData& data, bool trains = true);
/// The stages of its model, on the CPU.
ModelParts make_parts(const Config& config, const PreparedData& data);
/// An executor that is made of it with gradients off then has none.
void freeze(const Model& model);

/// What a budget comes to at most, before anything is measured.
Headroom headroom_on(at::Device device, const BudgetSize& budget);

/// Nothing on the CPU without the arena, unless the config asks for a budget, which is then an error.
std::optional<Budget> make_budget(Executor& executor, const Workload& workload, const MemoryOptions& options);

/// A loader that passes once through `examples` under the config's caps. `part` names them in a warning about skips.
/// The examples of one graph make one step, unless that has at most `most_at_once`.
Loader make_evaluation_loader(const Config& config, std::shared_ptr<const Examples> examples, std::string_view part,
                              const std::optional<Budget>& budget, std::optional<int64_t> most_at_once = {});

void warn_of_skips(const Loader& loader, std::string_view part);

}  // namespace graphfit
