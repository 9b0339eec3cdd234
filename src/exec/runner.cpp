#include "exec/runner.h"

#include <torch/csrc/autograd/function.h>

#include "core/fail.h"
#include "core/threads.h"
#include "memory/device_memory.h"
#include "nn/pieces.h"
#include "nn/pretrained/frozen_weights.h"
#include "nn/sequences/encoder_stage.h"
#include "ranks/collectives.h"

namespace graphfit {
namespace {

Tensor make_reserve(at::Device device) { return at::empty({16 << 10}, at::dtype(at::kByte).device(device)); }

void copy_all(const std::vector<Tensor>& to, const std::vector<Tensor>& from) {
  const at::NoGradGuard no_gradients;
  if (!to.empty()) at::_foreach_copy_(to, from);
}

}  // namespace

Runner::Runner(std::shared_ptr<Model> model, Objective objective, uint64_t seed)
    : model_(std::move(model)), objective_(std::move(objective)), seed_(seed) {
  for (const Tensor& buffer : model_->buffers()) {
    if (!buffer.defined()) continue;
    buffers_.push_back(buffer);
    saved_buffers_.push_back(buffer.detach().clone());
  }
  reserve_ = make_reserve(device());
  for (const auto& [name, table] : touched_rows_of(*model_)) tables_.push_back(table);
  for (const auto& [name, parameter] : parameters_of(*model_)) {
    const int64_t rows = parameter.dim() == 0 ? 1 : parameter.size(0);
    widest_row_ = std::max(widest_row_, name == "input.vectors" ? parameter.size(-1) : rows);
  }
  has_encoder_ = std::ranges::any_of(model_->stages(), [](const auto& stage) { return exactly<EncoderStage>(*stage); });
  pairs_nodes_ = std::ranges::any_of(model_->stages(), [](const auto& stage) {
    return stage->reach() >= Reach::whole_graph && summarized(stage) == nullptr;
  });
  for (const auto& stage : model_->stages()) {
    if (stage->reach() != Reach::whole_step) continue;
    has_step_statistics_ = summarized(stage) != nullptr;
    if (has_step_statistics_) continue;
    split_dependence_.note(stage->path() + " takes its statistics over one pack at a time, since it is not Summarized");
    break;
  }
}

Runner::Runner(std::shared_ptr<Model> model, StepObjective objective, uint64_t seed)
    : Runner(std::move(model), Objective(), seed) {
  step_objective_ = std::move(objective);
}

PackSize nodes_and_edges(const Pack& pack) {
  PackSize size{.nodes = pack.graph.num_nodes(), .edges = pack.graph.num_edges()};
  for (const Graph& hop : pack.wanted.hops) size.edges += hop.num_edges();
  return size;
}

Pack Runner::to_device(Pack pack, bool shares_graph) {
  if (shares_graph) pack.graph = residents_.share(pack.graph);
  return pack.to(device());
}

bool Runner::free_spare_residents() {
  const bool had_weights = drop_frozen_weights(*model_);
  return residents_.forget_kept() || had_weights;
}

void Runner::set_mode(Mode mode) {
  if (model_->is_training() != (mode != Mode::evaluate)) model_->train(mode != Mode::evaluate);
}

Context Runner::context_for(const Pack& pack, uint64_t step) const {
  return {seed_, step, pack.wanted, pack.cpu_targets(), {chunking_, is_rehearsing_}};
}

Tensor output_to_hook(const State& state) {
  const Tensor& output = state.node.defined() ? state.node : state.graph.defined() ? state.graph : state.edge;
  return output.defined() && output.grad_fn() ? output : Tensor();
}

template <class Forward>
State Runner::profiled(const Stage& stage, const State& input, const Forward& run_forward) const {
  if (!profile_ || !model_->is_training()) return run_forward();
  const std::string name = stage.path().substr(0, stage.path().find('.'));  // the links of a chain count as one
  profile_->enter(name);
  State next = run_forward();
  if (const Tensor output = output_to_hook(next); output.defined() && !output.is_same(output_to_hook(input)))
    output.register_hook([profile = profile_, name](const Tensor& /*gradient*/) { profile->enter(name, true); });
  return next;
}

int64_t Runner::largest_tensor(const PackSize& size) const {
  if (has_encoder_) return INT64_MAX;  // a frozen one's width shows in no parameter
  return (size.nodes + size.edges + size.targets) * widest_row_ + (pairs_nodes_ ? size.node_pairs : 0);
}

PassResult Runner::run(const Pack& pack, Mode mode, uint64_t step, PassListener* listener) {
  set_mode(mode);
  PackSize size = nodes_and_edges(pack);
  size.targets = pack.targets.defined() && pack.targets.dim() > 0 ? pack.targets.size(0) : 0;
  size.node_pairs = size.nodes * (size.nodes / std::max<int64_t>(pack.graph.num_graphs(), 1));
  const ShortTorchOps alone(largest_tensor(size));
  const at::AutoGradMode with_gradients(mode == Mode::train);
  Context context = context_for(pack, step);
  State state;
  for (size_t stage = 0; stage < model_->stages().size(); ++stage) {
    Stage& own = *model_->stages()[stage];
    state = profiled(own, state, [&] { return shortcuts_.run(stage, pack.graph, state, context); });
    if (listener != nullptr) listener->after_stage(stage, state);
  }
  return finish(pack, std::move(state), context, mode, listener);
}

State Runner::run_stage(size_t stage, const Graph& graph, const State& state, Context& context, uint64_t piece,
                        const Tensor& summary) {
  const std::shared_ptr<Stage>& own = model_->stages()[stage];
  if (summary.defined())
    return profiled(*own, state, [&] {
      return summarized(own)->forward_with(graph_of_stage(*model_, stage, graph, context), state, summary, context);
    });
  pinned_->reseed(context.key(*own).with(piece).bits());
  const auto run_own = [&] { return shortcuts_.run(stage, graph, state, context); };
  if (split_dependence_.knows_stages() || !model_->is_training()) return profiled(*own, state, run_own);
  const Generators watched(device());
  State next = profiled(*own, state, run_own);
  if (watched.have_moved()) split_dependence_.note_random(*own);
  return next;
}

LossSum Runner::own_loss(const Outputs& outputs, const Pack& pack) {
  if (!step_objective_) return objective_(outputs.at(model_->heads()[0].name), pack);
  const TensorMap rows = step_objective_->of_pack(outputs, pack);
  if (is_rehearsing_) sample_rows(rows, pack.targets.size(0));
  return step_objective_->of_step(rows);
}

void Runner::sample_rows(const TensorMap& rows, int64_t targets) {
  for (const auto& [name, tensor] : rows) {
    if (tensor.dim() == 0 || targets == 0) continue;
    const double for_each_target = static_cast<double>(tensor.size(0)) / static_cast<double>(targets);
    if (row_samples_.contains(name) && row_samples_.at(name).for_each_target >= for_each_target) continue;
    row_samples_[name] = {tensor.detach().slice(0, 0, 8).clone().requires_grad_(tensor.requires_grad()),
                          for_each_target};
  }
}

PassResult Runner::finish(const Pack& pack, State state, Context& context, Mode mode, PassListener* listener) {
  if (pinned_ != nullptr && mode != Mode::evaluate) split_dependence_.has_watched_stages();
  if (mode != Mode::evaluate) enter("loss");
  Outputs outputs = model_->outputs(std::exchange(state, {}), context);
  split_dependence_.learn_shapes(outputs, pack);
  if (pinned_ != nullptr && mode == Mode::train && !is_rehearsing_) split_dependence_.try_halves(outputs, pack);
  LossSum loss = cache_ != nullptr ? cache_->of_piece(outputs, pack) : own_loss(outputs, pack);
  if (!loss.sum.defined() || loss.sum.numel() != 1)
    fail<Error>("an objective must return its loss summed to one number.");
  if (listener != nullptr) listener->after_loss();
  if (mode == Mode::train) {
    outputs.clear();
    enter("loss", /*is_backward=*/true);
    backward(context, [&] {
      loss.sum.backward();
      loss.sum = loss.sum.detach();  // frees the graph, and with it what encoders gave
      if (listener != nullptr) listener->after_backward();
    });
  }
  return {outputs, {loss.sum.detach(), loss.weight}};
}

void Runner::backward(Context& context, const std::function<void()>& from_outputs) {
  gradients_.collect([&] {
    from_outputs();
    if (!context.execution.after_backward.empty()) enter("encoding again");
    for (auto& finish : context.execution.after_backward) std::exchange(finish, {})();
  });
}

// The engine drops the tasks of a failed pass only when it next looks at their queue, and a GPU's is served by a thread
// of its own. So one more task goes to that queue, with the number that sorts last.
void Runner::drain_failed_backward() {
  reserve_.reset();
  try {
    const at::AutoGradMode with_gradients(true);
    Tensor last = at::zeros({}, device()).requires_grad_().neg();
    last.grad_fn()->set_sequence_nr(0);
    std::exchange(last, {}).backward();
    reserve_ = make_reserve(device());
  } catch (const std::exception& error) {
    if (!is_out_of_memory(error)) throw;  // otherwise the next attempt fails too, and reports it
  }
}

void Runner::save_buffers() { copy_all(saved_buffers_, buffers_); }

void Runner::restore_buffers() { copy_all(buffers_, saved_buffers_); }

void Runner::take_first_ranks_buffers() {
  std::vector<Tensor> through_host;
  for (const Tensor& buffer : buffers_) {
    const bool is_real = buffer.scalar_type() == at::kFloat || buffer.scalar_type() == at::kDouble;
    if (buffer.is_cuda() && gpus_are_connected() && is_real && buffer.is_contiguous()) {
      // A sum with zeros stays on the GPUs, so no host waits.
      sum_over_ranks((Ranks::own() == 0 ? buffer.detach() : buffer.detach().zero_()).view(-1));
    } else {
      through_host.push_back(buffer.detach());
    }
  }
  if (through_host.empty()) return;
  Message values;
  for (size_t i = 0; i < through_host.size() && Ranks::own() == 0; ++i) values.put_tensor(through_host[i]);
  values = first_ranks(values);
  for (size_t i = 0; i < through_host.size() && Ranks::own() > 0; ++i) through_host[i].copy_(values.take_tensor());
}

NoTrace::NoTrace(Runner& runner, bool rehearses)
    : runner_(runner),
      was_training_(runner.model().is_training()),
      was_rehearsing_(runner.is_rehearsing_),
      generators_(runner.device()) {
  runner_.save_buffers();
  runner_.is_rehearsing_ = rehearses;  // last, since saving the generators may run out of memory
}

NoTrace::~NoTrace() {
  runner_.restore_buffers();
  runner_.model().train(was_training_);
  runner_.is_rehearsing_ = was_rehearsing_;
}

}  // namespace graphfit
