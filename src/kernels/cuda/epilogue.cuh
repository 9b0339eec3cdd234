#pragma once

// A group of lanes owns a row, and shuffles give it the row's sums. For column sums a block owns some columns of a
// chunk of rows, which its groups share.

#include <cmath>

#include "kernels/cuda/geometry.cuh"
#include "kernels/epilogue_formulas.h"

namespace graphfit::kernels::cuda {

template <class Real>
struct EpilogueElement {
  Real normalized;
  Real scale;
  Real y;
  Real z_grad;
};

/// Calls `body(i, element)` for each feature of one packet of a row.
template <int Size, class Stored, class Real, class Body>
__device__ void for_each_element(const Epilogue& args, const EpilogueRow<Real>& state, int64_t row, int64_t packet,
                                 const Body& body) {
  const int64_t at = row * (args.width / Size) + packet;
  const auto x = load<Size, Stored>(args.x, at);
  const auto grad = load_features<Size, Stored>(args.grad, at);
  const auto offset = load_or<Size>(args.offset, packet, Real{0});
  const auto scale = load_or<Size>(args.scale, packet, Real{1});
  const auto shift = load_or<Size>(args.shift, packet, Real{0});
  GRAPHFIT_UNROLL
  for (int i = 0; i < Size; ++i) {
    const Real normalized = state.normalized(widen(x.values[i]), offset.values[i]);
    const Real z = normalized * scale.values[i] + shift.values[i];
    const Real gate = state.gate(z, static_cast<uint32_t>(packet * Size + i));
    body(i, EpilogueElement<Real>{normalized, scale.values[i], z * gate, grad.values[i] * gate});
  }
}

/// The mean over a row of `term(element)`, on every lane of its group.
template <int Size, class Stored, class Real, class Term>
__device__ Real row_mean(const Epilogue& args, const EpilogueRow<Real>& state, int64_t row, const Term& term) {
  Real sum = 0;
  for_each_item(args.width / Size, [&](int64_t packet) {
    for_each_element<Size, Stored>(args, state, row, packet,
                                   [&](int /*i*/, const EpilogueElement<Real>& element) { sum += term(element); });
  });
  return group_sum(sum) * static_cast<Real>(args.inverse_width);
}

template <class Stored, int Size>
__global__ void epilogue_rows_kernel(Epilogue args) {
  using Real = RealOf<Stored>;
  using Element = EpilogueElement<Real>;
  const int64_t packets = args.width / Size;
  const bool by_row = args.row_statistics != nullptr;
  for_each_task(args.rows, [&](int64_t row) {
    EpilogueRow<Real> state(args, row);
    Real mean_grad = 0;
    Real along = 0;
    if (by_row && args.pass == EpiloguePass::forward) {
      state.mean = row_mean<Size, Stored>(args, state, row, [](const Element& e) { return e.normalized; });
      const Real variance =
          row_mean<Size, Stored>(args, state, row, [](const Element& e) { return e.normalized * e.normalized; });
      state.inverse_deviation = 1 / std::sqrt(variance + static_cast<Real>(args.eps));
      if (threadIdx.x == 0) store(args.row_statistics, row, Packet<Real, 2>{{state.mean, state.inverse_deviation}});
    } else if (by_row) {
      mean_grad = row_mean<Size, Stored>(args, state, row, [](const Element& e) { return e.z_grad * e.scale; });
      along =
          row_mean<Size, Stored>(args, state, row, [](const Element& e) { return e.z_grad * e.scale * e.normalized; });
    }
    for_each_item(packets, [&](int64_t packet) {
      Packet<Real, Size> y;
      for_each_element<Size, Stored>(args, state, row, packet, [&](int i, const Element& e) {
        if (args.pass == EpiloguePass::forward) {
          y.values[i] = e.y;
        } else if (by_row) {
          y.values[i] = state.inverse_deviation * (e.z_grad * e.scale - mean_grad - e.normalized * along);
        } else if (args.corrections == nullptr) {
          y.values[i] = e.scale * e.z_grad;
        } else {
          const Real* corrections = static_cast<const Real*>(args.corrections) + packet * Size + i;
          y.values[i] = e.scale * (e.z_grad - corrections[0] - e.normalized * corrections[args.width]);
        }
      });
      store_features<Stored>(args.y, row * packets + packet, y);
    });
  });
}

template <class Real, int Size>
struct PacketSums {
  Packet<Real, Size> first{};
  Packet<Real, Size> second{};
};

template <class Stored, int Size>
__global__ void epilogue_columns_kernel(Epilogue args) {
  using Real = RealOf<Stored>;
  using Sums = PacketSums<Real, Size>;
  const int64_t packets = args.width / Size;
  const int64_t chunk = blockIdx.x % args.tasks();
  const int64_t packet = blockIdx.x / args.tasks() * blockDim.x + threadIdx.x;
  const int64_t first = chunk * Epilogue::chunk_rows;
  const bool of_moments = args.pass == EpiloguePass::moments;
  Sums sums;
  if (packet < packets) {
    const auto origin = load_features<Size, Stored>(of_moments ? args.x : nullptr, first * packets + packet);
    for (int64_t row = first + threadIdx.y; row < first + Epilogue::chunk_rows && row < args.rows; row += blockDim.y) {
      for_each_element<Size, Stored>(args, EpilogueRow<Real>(args, row), row, packet,
                                     [&](int i, const EpilogueElement<Real>& e) {
                                       const Real centred = e.normalized - origin.values[i];
                                       const Real term = of_moments ? centred : e.z_grad;
                                       sums.first.values[i] += term;
                                       sums.second.values[i] += term * centred;
                                     });
    }
  }
  merge_groups(sums, [](Sums& own, const Sums& other) {
    GRAPHFIT_UNROLL
    for (int i = 0; i < Size; ++i) {
      own.first.values[i] += other.first.values[i];
      own.second.values[i] += other.second.values[i];
    }
  });
  if (packet >= packets || threadIdx.y > 0) return;
  store(args.y, 2 * chunk * packets + packet, sums.first);
  store(args.y, (2 * chunk + 1) * packets + packet, sums.second);
}

template <class Device>
void launch_on(const Epilogue& args, Device& device) {
  visit_stored_packets(
      args.types, args.width, {args.x, args.grad, args.offset, args.scale, args.shift, args.y},
      [&]<class Stored, class Index, class Size>(Stored, Index, Size) {
        const int64_t packets = args.width / Size::value;
        if (!args.sums_columns())
          return device.launch(epilogue_rows_kernel<Stored, Size::value>, groups_for(args.rows, packets), args);
        device.launch(
            epilogue_columns_kernel<Stored, Size::value>,
            down_columns<PacketSums<RealOf<Stored>, Size::value>>(args.tasks(), packets, Epilogue::chunk_rows), args);
      });
}

}  // namespace graphfit::kernels::cuda
