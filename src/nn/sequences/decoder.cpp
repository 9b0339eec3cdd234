#include "nn/sequences/decoder.h"

#include "core/tensors.h"
#include "graph/on_gpu.h"
#include "graphfit/ops/dropout.h"
#include "graphfit/ops/linear_cross_entropy.h"
#include "graphfit/ops/message_passing.h"
#include "nn/input.h"
#include "nn/parts.h"
#include "nn/sequences/token_graph.h"
#include "ops/shortcuts.h"

namespace graphfit {
namespace {

/// int64 [2, tokens]: what the decoder reads at each turn, and what it should write.
Tensor teacher_tokens(const Tensor& pool, const std::vector<SequenceRow>& sequences, int64_t tokens) {
  Tensor both = at::full({2, tokens}, token::boundary, at::kLong);
  auto* read = both.data_ptr<int64_t>();
  for (const SequenceRow& sequence : sequences) {
    if (sequence.start < 0 || sequence.length < 0 || sequence.start + sequence.length > pool.size(0))
      fail("target {} lies outside its pool of {} tokens.", sequence.row, pool.size(0));
    const auto ids = elements<const int32_t>(pool).subspan(sequence.start, sequence.length);
    std::ranges::copy(ids, read + 1);
    std::ranges::copy(ids, read + tokens);
    read += sequence.length + 1;
  }
  return both;
}

}  // namespace

Decoder::Decoder(int64_t in, const DataShape& shape, const DecoderOptions& options)
    : shape_(shape),
      dropout_(options.dropout),
      table_(register_parameter("embedding", at::randn({shape.outputs, options.width}))),
      start_(register_module(
          "start", Linear(in + (shape.output_level == Level::graph ? shape.graph.width() : 0), options.width))),
      condition_(register_module("condition", linear_without_bias(start_->options.in_features(), 3 * options.width))),
      gru_(register_module("gru", std::make_shared<RecurrentLayer>(Cell::gru, options.width, options.width))),
      output_(register_module("output", Linear(options.width, shape.outputs))) {}

Tensor Decoder::embeddings(const Graph& graph, const State& state, const Context& context) const {
  if (shape_.output_level == Level::node)
    return context.wanted.rows.defined() ? select_rows(state.node, context.wanted.rows) : state.node;
  if (shape_.graph.width() == 0) return state.graph;
  return at::cat({state.graph, expand_features(graph, Level::graph, shape_.graph, state.graph.scalar_type())}, 1);
}

State Decoder::forward(const Graph& graph, const State& state, Context& context) {
  if (written_length_ > 0) {
    std::vector<int32_t> padded;
    for (std::vector<int32_t>& ids : write(graph, state, context, written_length_)) {
      ids.resize(written_length_, token::boundary);
      padded.insert(padded.end(), ids.begin(), ids.end());
    }
    const Tensor tokens = to_tensor(padded).view({-1, written_length_}).to(table_.options());
    return shape_.output_level == Level::node ? State{.node = tokens} : State{.graph = tokens};
  }
  const Tensor z = embeddings(graph, state, context);
  const auto pool = graph.attributes().pools.find(attribute::target_tokens);
  if (!context.targets.defined() || context.targets.sizes() != at::IntArrayRef{z.size(0), 2} ||
      pool == graph.attributes().pools.end())
    fail("a decoder scores given sequences, so it needs Context::targets. To write new ones, call Model::write.");
  Tensor keys = graph.to(at::kCPU).keys(shape_.output_level);
  if (context.wanted.rows.defined()) keys = keys.index_select(0, context.wanted.cpu_rows());

  const std::vector<SequenceRow> sequences = by_falling_length(context.targets, keys);
  const Graph on_cpu = token_graph(sequences, /*extra=*/1);
  const Tensor rows_on_cpu = sequence_rows(sequences);
  Parcel parcel(graph.device());
  const Graph tokens = ship(on_cpu, parcel);
  Tensor teacher;
  Tensor rows;
  Tensor places;
  parcel.add(teacher_tokens(pool->second, sequences, on_cpu.num_nodes()), teacher);
  parcel.add(rows_on_cpu, rows);
  parcel.add(rows_on_cpu.argsort(), places);
  parcel.deliver();
  const Tensor sorted = z.index_select(0, rows);

  const TimeOrder order(tokens, /*reversed=*/false);
  const auto by_time = [&](const Tensor& of_tokens) { return of_tokens.index_select(0, order.tokens_by_time); };
  Tensor states = gru_->run(gru_->project(by_time(teacher[0]), table_)
                                .listed()
                                .add_(embed(condition_(sorted), by_time(tokens.node_graphs()))),
                            order.rows_by_time, start_(sorted).tanh());
  if (is_training() && dropout_ > 0)
    states = dropout(states, dropout_, by_time(tokens.keys(Level::node)), context.key(*this));

  const Tensor expected = by_time(teacher[1]);
  const ClassScores scores = linear_cross_entropy(states, output_->weight, output_->bias, expected);
  const Tensor is_right = scores.predicted.eq(expected) & expected.ne(token::unknown);
  const Tensor of_tokens =
      at::stack({scores.losses, is_right.to(scores.losses.scalar_type())}, 1).index_select(0, order.places);
  const Tensor outputs = readout(tokens, of_tokens).index_select(0, places);
  return shape_.output_level == Level::node ? State{.node = outputs} : State{.graph = outputs};
}

std::vector<std::vector<int32_t>> Decoder::write(const Graph& graph, const State& state, const Context& context,
                                                 int64_t max_length) {
  const Tensor z = embeddings(graph, state, context);
  std::vector<std::vector<int32_t>> written(z.size(0));
  Tensor going = at::arange(z.size(0), z.options().dtype(at::kLong));
  Tensor last = at::full_like(going, token::boundary);
  Tensor hidden = start_(z).tanh();
  const Tensor condition = condition_(z);
  const Tensor bias = output_->bias.clone();
  bias[token::unknown].fill_(-HUGE_VAL);
  for (int64_t turn = 0; turn < max_length && going.numel() > 0; ++turn) {
    hidden =
        gru_->run(gru_->project(last, table_).listed().add_(condition.index_select(0, going)), {going.numel()}, hidden);
    last = linear_cross_entropy(hidden, output_->weight, bias, last).predicted;
    const Tensor goes_on = last.ne(token::boundary).nonzero().flatten();
    for (Tensor* tensor : {&going, &last, &hidden}) *tensor = tensor->index_select(0, goes_on);
    const auto rows = to_vector<int64_t>(going);
    const auto ids = to_vector<int32_t>(last);
    for (size_t i = 0; i < rows.size(); ++i) written[rows[i]].push_back(ids[i]);
  }
  return written;
}

}  // namespace graphfit
