#pragma once

#include "kernels/cuda/reduce_rows.cuh"

namespace graphfit::kernels::cuda {

template <class Real, class Index, int Size>
struct FirstExtreme {
  struct State {
    Packet<Real, Size> best;
    Packet<Index, Size> winner;  ///< -1 before the first entry
  };

  Extreme args;
  int64_t packets;

  __device__ State empty() const { return offer({}, -1); }

  __device__ void add(State& state, int64_t /*row*/, int64_t entry, int64_t packet) const {
    const TypedPattern<Index> pattern(args.pattern);
    merge(state, offer(load<Size, Real>(args.x, pattern.column(entry) * packets + packet), pattern.id(entry)));
  }

  __device__ void merge(State& state, const State& later) const {
    for (int i = 0; i < Size; ++i) {
      if (state.winner.values[i] >= 0 && !beats(later.best.values[i], state.best.values[i], args.smallest)) continue;
      state.best.values[i] = later.best.values[i];
      state.winner.values[i] = later.winner.values[i];
    }
  }

  __device__ void finish(const State& state, int64_t row, int64_t packet) const {
    store(args.y, row * packets + packet, state.best);
    store(args.winner, row * packets + packet, state.winner);
  }

  __device__ static State offer(const Packet<Real, Size>& values, int64_t id) {
    State state{values, {}};
    for (int i = 0; i < Size; ++i) state.winner.values[i] = static_cast<Index>(id);
    return state;
  }
};

template <class Real, class Index, int Size>
struct WinnersSum : PacketSum<Real, Size> {
  using State = Packet<Real, Size>;

  ExtremeGradient args;
  int64_t packets;

  __device__ void add(State& sum, int64_t /*row*/, int64_t entry, int64_t packet) const {
    const TypedPattern<Index> pattern(args.transposed);
    const int64_t at = pattern.column(entry) * packets + packet;
    const auto winner = load<Size, Index>(args.winner, at);
    const auto gradient = load<Size, Real>(args.y_grad, at);
    for (int i = 0; i < Size; ++i)
      sum.values[i] += winner.values[i] == pattern.id(entry) ? gradient.values[i] : Real{0};
  }

  __device__ void finish(const State& sum, int64_t row, int64_t packet) const {
    store(args.x_grad, row * packets + packet, sum);
  }
};

template <class Device>
void launch_on(const Extreme& args, Device& device) {
  visit_packets(args.types, args.width, {args.x, args.y, args.winner},
                [&]<class Real, class Index, class Size>(Real, Index, Size) {
                  const int64_t packets = args.width / Size::value;
                  reduce_rows<Index>(args.pattern, packets, FirstExtreme<Real, Index, Size::value>{args, packets},
                                     device);
                });
}

template <class Device>
void launch_on(const ExtremeGradient& args, Device& device) {
  visit_packets(args.types, args.width, {args.winner, args.y_grad, args.x_grad},
                [&]<class Real, class Index, class Size>(Real, Index, Size) {
                  const int64_t packets = args.width / Size::value;
                  reduce_rows<Index>(args.transposed, packets, WinnersSum<Real, Index, Size::value>{{}, args, packets},
                                     device);
                });
}

}  // namespace graphfit::kernels::cuda
