#include "exec/split_dependence.h"

#include "batching/count_caps.h"
#include "core/tensors.h"
#include "data/examples/pack_columns.h"
#include "exec/runner.h"
#include "graph/storage.h"

namespace graphfit {
namespace {

/// The smallest of the first examples, as the draws of a step: eight, or those that fit the caps, but at least two.
std::vector<Draw> small_draws(const Examples& examples, const BatchOptions& batch) {
  constexpr int64_t most_seen = 256;
  constexpr size_t most_drawn = 8;
  std::vector<int64_t> order(std::min(examples.count(), most_seen));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t example) {
    const PackSize size = examples.size(example);
    return size.nodes + size.edges + size.tokens;
  });
  std::vector<Draw> draws;
  PackSize total;
  for (const int64_t example : order) {
    total = total + examples.size(example);
    if (draws.size() == most_drawn || (draws.size() >= 2 && !fits_counts(total, batch))) break;
    draws.push_back({example, std::ssize(draws)});
  }
  return draws;
}

int64_t wanted_count(const Pack& pack, Level level) {
  if (level == Level::graph) return pack.graph.num_graphs();
  if (level == Level::edge && !pack.wanted.rows.defined()) return pack.wanted.pairs.value_or(pack.graph).num_edges();
  return pack.wanted.rows.defined() ? pack.wanted.rows.size(0) : pack.graph.num_nodes();
}

TensorMap sliced_columns(const Graph& pairs, int64_t first, int64_t end) {
  TensorMap columns;
  for (const std::string& name : column_attributes(pairs, Level::edge))
    columns[name] = pairs.attribute(Level::edge, name).slice(0, first, end);
  return columns;
}

Pack some_rows(Pack piece, int64_t first, int64_t end) {
  Wanted& wanted = piece.wanted;
  if (wanted.pairs) {
    const Graph pairs = wanted.pairs->to(at::kCPU);
    const Tensor offsets = pairs.incoming().offsets.clamp(first, end) - first;
    wanted.pairs = Graph::from_csr({offsets, pairs.incoming().indices.slice(0, first, end)}, pairs.num_sources(),
                                   {.edge = sliced_columns(pairs, first, end)})
                       .to(piece.graph.device());
  } else {
    if (!wanted.rows.defined()) wanted = {at::arange(piece.graph.num_nodes(), piece.graph.device())};
    const int64_t targets_each = piece.targets.size(0) / wanted.rows.size(0);  // a forecast has several
    wanted = {wanted.rows.slice(0, first / targets_each, end / targets_each)};
  }
  piece.targets_on_cpu = piece.cpu_targets().slice(0, first, end);
  piece.targets = piece.targets.slice(0, first, end);
  return piece;
}

/// Of a pack of some nodes or pairs of one graph. None if it has only one.
std::vector<Pack> halves_of_rows(const Pack& pack) {
  const int64_t rows = pack.targets.size(0);
  const int64_t examples = wanted_count(pack, pack.wanted.pairs ? Level::edge : Level::node);
  if (examples < 2 || rows < examples) return {};
  const int64_t middle = examples / 2 * (rows / examples);
  return {some_rows(pack, 0, middle), some_rows(pack, middle, rows)};
}

}  // namespace

void SplitDependence::note(std::string cause) {
  if (cause_.empty()) cause_ = std::move(cause);
  knows_stages_ = knows_objective_ = knows_halves_ = true;
}

void SplitDependence::note_random(const Stage& stage) {
  note(stage.path() + " draws from LibTorch's global generator, which graphfit::dropout avoids");
}

void SplitDependence::try_stages(const Pack& pack) {
  if (knows_stages_) return;
  const NoTrace no_trace(runner_);
  const at::NoGradGuard no_gradients;
  runner_.set_mode(Mode::train);
  Context context = runner_.context_for(pack, 0);
  State state;
  for (size_t stage = 0; stage < runner_.model().stages().size(); ++stage) {
    state = runner_.shortcuts().run(stage, pack.graph, state, context);
    if (no_trace.generators_moved()) return note_random(*runner_.model().stages()[stage]);
  }
  knows_stages_ = true;
}

double SplitDependence::tolerance() const {
  if (runner_.model().is_bfloat16()) return 3e-2;
  if (runner_.gradients().scalar_type() == at::kDouble) return 1e-9;
  return runner_.job() && runner_.job()->tf32 ? 3e-3 : 1e-4;
}

void SplitDependence::learn_shapes(const Outputs& outputs, const Pack& pack) {
  for (const ModelHead& head : runner_.model().heads()) {
    const Tensor& own = outputs.at(head.name);
    const int64_t count = wanted_count(pack, head.level);
    if (count > 0 && own.dim() > 0 && !shapes_.contains(head.name))
      shapes_.emplace(head.name, OutputShape{own.sizes().vec(), own.options(), head.level, own.size(0) / count});
  }
}

Outputs SplitDependence::made_up_outputs(const Pack& pack) const {
  Outputs outputs;
  RandomStream random(RandomKey(0));
  for (auto [name, shape] : shapes_) {
    shape.sizes[0] = shape.rows_each * wanted_count(pack, shape.level);
    std::vector<double> values(c10::multiply_integers(shape.sizes));
    for (double& value : values) value = random.uniform();  // which suits logits and probabilities alike
    outputs[name] = transfer(to_tensor(values).view(shape.sizes).to(shape.options.dtype()), shape.options.device());
  }
  return outputs;
}

void SplitDependence::compare(const Outputs& outputs, const Pack& whole, const std::vector<Pack>& halves) {
  const at::NoGradGuard no_gradients;
  const Generators watched(runner_.device());
  const StepObjective* of_step = runner_.step_objective();
  const LossSum together = runner_.own_loss(outputs, whole);
  if (watched.have_moved())
    return note("the loss draws from LibTorch's global generator, so its numbers depend on the packs");
  if (halves.empty()) return;

  std::array<Outputs, 2> shares;
  for (const auto& [name, rows] : outputs) {
    const OutputShape& shape = shapes_.at(name);
    const int64_t middle = shape.rows_each * wanted_count(halves[0], shape.level);
    shares[0][name] = rows.slice(0, 0, middle);
    shares[1][name] = rows.slice(0, middle);
  }
  LossSum apart;
  if (of_step != nullptr) {
    GradientCache cache(*of_step);
    for (const size_t half : {0, 1}) cache.of_piece(shares.at(half), halves[half]);
    apart = cache.take_loss(/*among_ranks=*/false);
  } else {
    const LossSum first = runner_.own_loss(shares[0], halves[0]);
    const LossSum second = runner_.own_loss(shares[1], halves[1]);
    apart = {first.sum + second.sum, first.weight + second.weight};
  }
  const auto sums = to_vector<double>(at::stack({together.sum.reshape({}), apart.sum.reshape({})}).cpu());
  // Written so that a loss that is not finite accuses nobody.
  if (std::abs(sums[0] - sums[1]) > tolerance() * (std::abs(sums[0]) + std::abs(sums[1]) + together.weight / 100) ||
      std::abs(together.weight - apart.weight) > tolerance() * together.weight) {
    note(of_step != nullptr
             ? "the objective's of_pack mixes the rows of a pack, which only of_step may do"
             : "the loss mixes the rows of a pack, or is no sum over them. One that reads the whole step must say so, "
               "by Loss::reads_whole_step or over_whole_step");
  }
}

void SplitDependence::try_objective(const Examples& examples, const BatchOptions& batch) {
  if (knows_objective_ || examples.share_a_graph() || shapes_.size() < runner_.model().heads().size()) return;
  const std::vector<Draw> small = small_draws(examples, batch);
  for (const size_t most : {8, 2, 1}) {
    const auto draws = std::span(small).first(std::min(most, small.size()));
    const auto pack_of = [&](std::span<const Draw> some) {
      return examples.collate(some, {RandomKey(0), draws}, std::launch::deferred).get().to(runner_.device());
    };
    try {
      const NoTrace no_trace(runner_, /*rehearses=*/false);
      runner_.set_mode(Mode::train);
      const Pack whole = pack_of(draws);
      std::vector<Pack> halves;
      if (examples.samples_neighbors()) {
        halves = halves_of_rows(whole);  // since the rows of a sampled pack need not follow its draws
      } else if (draws.size() > 1) {
        halves = {pack_of(draws.first(draws.size() / 2)), pack_of(draws.subspan(draws.size() / 2))};
      }
      compare(made_up_outputs(whole), whole, halves);
      break;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // A trial that finds no memory, or whose outputs the objective refuses, must not end a run.
    }
  }
  knows_objective_ = true;
}

void SplitDependence::try_halves(const Outputs& outputs, const Pack& piece) {
  if (knows_halves_ || !piece.graph.storage().origin || !piece.wanted.hops.empty()) return;
  const std::vector<Pack> halves = halves_of_rows(piece);
  if (piece.targets.size(0) > 0) compare(outputs, piece, halves);
  knows_halves_ |= !halves.empty();
}

}  // namespace graphfit
