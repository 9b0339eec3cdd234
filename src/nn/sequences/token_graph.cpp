#include "nn/sequences/token_graph.h"

#include "core/tensors.h"
#include "graph/edgeless.h"

namespace graphfit {

std::vector<SequenceRow> by_falling_length(const Tensor& spans, const Tensor& keys) {
  const auto bounds = spans.accessor<int64_t, 2>();
  const auto key_of = keys.accessor<int64_t, 1>();
  std::vector<SequenceRow> sequences(spans.size(0));
  for (int64_t row = 0; row < spans.size(0); ++row) sequences[row] = {row, bounds[row][0], bounds[row][1], key_of[row]};
  std::ranges::stable_sort(sequences, std::greater{}, &SequenceRow::length);
  return sequences;
}

Tensor sequence_rows(std::span<const SequenceRow> sequences) {
  Tensor rows = at::empty({std::ssize(sequences)}, at::kLong);
  std::ranges::transform(sequences, rows.data_ptr<int64_t>(), &SequenceRow::row);
  return rows;
}

Graph token_graph(std::span<const SequenceRow> sequences, int64_t extra) {
  std::vector<int64_t> offsets{0};
  std::vector<int64_t> keys;
  for (const SequenceRow& sequence : sequences) {
    offsets.push_back(offsets.back() + sequence.length + extra);
    keys.push_back(sequence.key);
  }
  return edgeless_graphs(to_tensor(offsets), to_tensor(keys), {});
}

TimeOrder::TimeOrder(const Graph& tokens, bool reversed) {
  const auto offsets = to_vector<int64_t>(tokens.to(at::kCPU).graph_offsets());
  const auto length_of = [&](int64_t sequence) { return offsets[sequence + 1] - offsets[sequence]; };
  for (int64_t going = tokens.num_graphs(); going > 0; --going) rows_by_time.resize(length_of(going - 1), going);

  const int64_t count = tokens.num_nodes();
  const Tensor all =
      tokens.cached(reversed ? "graphfit.time_order.reversed" : "graphfit.time_order", [&](const Graph& /*on_cpu*/) {
        Tensor indices = at::empty({2 * count + tokens.num_graphs()}, at::kLong);
        const auto out = elements<int64_t>(indices);
        for (int64_t time = 0, place = 0; time < std::ssize(rows_by_time); ++time) {
          for (int64_t sequence = 0; sequence < rows_by_time[time]; ++sequence, ++place) {
            out[place] = reversed ? offsets[sequence + 1] - 1 - time : offsets[sequence] + time;
            out[count + out[place]] = place;
            out[2 * count + sequence] = place;
          }
        }
        return indices;
      });
  tokens_by_time = all.slice(0, 0, count);
  places = all.slice(0, count, 2 * count);
  last_places = all.slice(0, 2 * count);
}

}  // namespace graphfit
