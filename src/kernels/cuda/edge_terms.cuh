#pragma once

// These kernels wait on memory, so the formula is chosen at run time, by a branch that all threads take alike. A kernel
// for each formula would multiply the build time by their number.

#include "kernels/cuda/reduce_rows.cuh"
#include "kernels/edge_formulas.h"

namespace graphfit::kernels::cuda {

template <class Real, class Index, int Size>
struct EdgeTermSum : PacketSum<Real, Size> {
  using State = Packet<Real, Size>;

  EdgeTerms args;
  int64_t packets;
  int packets_per_head;

  __device__ State terms(int64_t row, int64_t entry, int64_t packet) const {
    const TypedPattern<Index> pattern(args.pattern);
    const int64_t target = args.rows_are_sources ? pattern.column(entry) : row;
    const int64_t source = args.rows_are_sources ? row : pattern.column(entry);
    const int64_t edge = pattern.id(entry);
    const auto features = [&](const void* operand, int64_t index) {
      return operand == nullptr ? State{} : load<Size, Real>(operand, index * packets + packet);
    };
    const auto of_head = [&](const void* operand) {
      return operand == nullptr
                 ? Real{0}
                 : static_cast<const Real*>(operand)[edge * args.heads + static_cast<int>(packet) / packets_per_head];
    };
    const State first = features(args.target, target);
    const State second = features(args.second_target, target);
    const State from = features(args.source, source);
    const State own = features(args.edge, edge);
    const State channel = features(args.channel, 0);
    const Real weight = of_head(args.weight);
    const Real second_weight = of_head(args.second_weight);
    State result;
    GRAPHFIT_UNROLL
    for (int i = 0; i < Size; ++i) {
      result.values[i] = evaluate<Real>(
          args.formula,
          {first.values[i], second.values[i], from.values[i], own.values[i], weight, second_weight, channel.values[i]},
          static_cast<Real>(args.slope));
    }
    return result;
  }

  __device__ void add(State& sum, int64_t row, int64_t entry, int64_t packet) const {
    this->merge(sum, terms(row, entry, packet));
  }
  __device__ void finish(const State& sum, int64_t row, int64_t packet) const {
    store(args.y, row * packets + packet, sum);
  }
};

template <class Real, class Index, int Size>
__global__ void edge_outputs_kernel(EdgeTermSum<Real, Index, Size> formula) {
  const EdgeTerms& args = formula.args;
  for_each_entry<Index>(args.pattern, [&](int64_t row, int64_t entry) {
    const int64_t edge = TypedPattern<Index>(args.pattern).id(entry);
    if (args.output == EdgeOutput::each_edge) {
      for_each_item(formula.packets,
                    [&](int64_t packet) { formula.finish(formula.terms(row, entry, packet), edge, packet); });
      return;
    }
    for (int64_t head = 0; head < args.heads; ++head) {
      Real sum = 0;
      for_each_item(formula.packets_per_head, [&](int64_t packet) {
        const auto terms = formula.terms(row, entry, head * formula.packets_per_head + packet);
        for (int i = 0; i < Size; ++i) sum += terms.values[i];
      });
      sum = group_sum(sum);
      if (threadIdx.x == 0) static_cast<Real*>(args.y)[edge * args.heads + head] = sum;
    }
  });
}

template <class Real>
struct OnlineSoftmax {
  using State = SoftmaxState<Real>;

  SoftmaxStatistics args;

  __device__ State empty() const { return {}; }
  __device__ void add(State& state, int64_t /*row*/, int64_t entry, int64_t c) const {
    state.merge(static_cast<const Real*>(args.scores)[entry * args.width + c], 1);
  }
  __device__ void merge(State& state, const State& later) const { state.merge(later.largest, later.sum); }
  __device__ void finish(const State& state, int64_t row, int64_t c) const {
    static_cast<Real*>(args.largest)[row * args.width + c] = state.largest;
    static_cast<Real*>(args.inverse_sum)[row * args.width + c] = state.inverse_sum();
  }
};

template <class Device>
void launch_on(const EdgeTerms& args, Device& device) {
  const int64_t head_width = args.width / args.heads;
  const void* wide_output = args.output == EdgeOutput::head_sum ? nullptr : args.y;
  visit_packets(
      args.types, head_width, {args.target, args.second_target, args.source, args.edge, args.channel, wide_output},
      [&]<class Real, class Index, class Size>(Real, Index, Size) {
        const EdgeTermSum<Real, Index, Size::value> formula{
            {}, args, args.width / Size::value, static_cast<int>(head_width / Size::value)};
        if (args.output == EdgeOutput::row_sum)
          return reduce_rows<Index>(args.pattern, formula.packets, formula, device);
        const int64_t items = args.output == EdgeOutput::head_sum ? formula.packets_per_head : formula.packets;
        device.launch(edge_outputs_kernel<Real, Index, Size::value>, groups_for(runs_of(args.pattern), items), formula);
      });
}

template <class Device>
void launch_on(const SoftmaxStatistics& args, Device& device) {
  visit_types(args.types, [&]<class Real, class Index>(Real, Index) {
    reduce_rows<Index>(args.pattern, args.width, OnlineSoftmax<Real>{args}, device);
  });
}

}  // namespace graphfit::kernels::cuda
