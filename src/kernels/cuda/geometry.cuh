#pragma once

// What all kernels share. Kernels and their launch geometry live in headers with no <<< >>>, so that g++ can compile
// the same source for the emulator in tests/emulation. They reach the outside through a `Device` with two members:
//
//     device.launch(kernel, geometry, arguments...)
//     device.workspace(bytes)  // uninitialised and 16-byte aligned, valid until the queued work is done
//
// In every block, x runs across a row's features, so that a warp reads neighbouring addresses, and y across rows. A
// narrow row takes a fraction of a warp, so that lanes are not left idle.

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include "kernels/bfloat16.h"
#include "kernels/tuning.h"

namespace graphfit::kernels::cuda {

inline constexpr unsigned warp_lanes = 32;

struct Geometry {
  dim3 grid;
  dim3 block;
  size_t shared_bytes = 0;
};

/// A group of lanes for each of `tasks`, with as many lanes as `items` need, up to a warp.
inline Geometry groups_for(int64_t tasks, int64_t items) {
  unsigned lanes = 1;
  while (lanes < warp_lanes && lanes < items) lanes *= 2;
  const unsigned groups = static_cast<unsigned>(tuning.threads_per_block) / lanes;
  return {dim3(static_cast<unsigned>(std::min<int64_t>((tasks + groups - 1) / groups, INT32_MAX))),
          dim3(lanes, groups)};
}

/// For sums down the columns of `tables` tables, whose `rows` are shared among a block's groups and then merged as
/// `State`s. The grid's x counts the tables within the tiles of columns.
template <class State>
Geometry down_columns(int64_t tables, int64_t columns, int64_t rows) {
  dim3 block = groups_for(1, std::min(columns, tuning.column_lanes)).block;
  while (block.y > 1 && block.y / 2 >= rows) block.y /= 2;
  return {dim3(static_cast<unsigned>(tables * ((columns + block.x - 1) / block.x))), block,
          sizeof(State) * block.x * block.y};
}

/// Calls `body(task)` on all the lanes of the group that owns each task.
template <class Body>
__device__ void for_each_task(int64_t tasks, const Body& body) {
  const int64_t stride = int64_t{gridDim.x} * blockDim.y;
  for (int64_t task = int64_t{blockIdx.x} * blockDim.y + threadIdx.y; task < tasks; task += stride) body(task);
}

/// Calls `body(item)` for this lane's share of `items`.
template <class Body>
__device__ void for_each_item(int64_t items, const Body& body) {
  for (int64_t item = threadIdx.x; item < items; item += blockDim.x) body(item);
}

/// The sum over this lane's group, in a fixed order. The mask names that group alone, since the others in the warp may
/// be at other tasks or done.
template <class Real>
__device__ Real group_sum(Real value) {
  const unsigned mask = (0xFFFFFFFFU >> (warp_lanes - blockDim.x)) << (threadIdx.y * blockDim.x % warp_lanes);
  for (int distance = static_cast<int>(blockDim.x) / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(mask, value, distance);
  return value;
}

#ifdef __CUDACC__
inline __device__ void* shared_memory() {
  extern __shared__ int4 shared_words[];
  return shared_words;
}
#else
using emulator::shared_memory;
#endif

/// Merges each lane's state over the groups of a block, in a fixed order, and leaves the result with group 0. All the
/// block's threads call it, and each needs room for a state in shared memory.
template <class State, class Merge>
__device__ void merge_groups(State& state, const Merge& merge) {
  State* own = static_cast<State*>(shared_memory()) + threadIdx.y * blockDim.x + threadIdx.x;
  for (unsigned distance = blockDim.y / 2; distance > 0; distance /= 2) {
    if (threadIdx.y >= distance && threadIdx.y < 2 * distance) *own = state;
    __syncthreads();
    if (threadIdx.y < distance) merge(state, own[size_t{distance} * blockDim.x]);
  }
  __syncthreads();  // before any later call writes again
}

/// Adjacent features, moved by one load or store.
template <class T, int Size>
struct alignas(sizeof(T) * Size < 16 ? sizeof(T) * Size : 16) Packet {
  T values[Size];  // NOLINT(modernize-avoid-c-arrays): std::array is host code
};

template <int Size, class T>
__device__ Packet<T, Size> load(const void* data, int64_t packet) {
  return static_cast<const Packet<T, Size>*>(data)[packet];
}

/// The same for an array that may be null, and then stands for a constant.
template <int Size, class T>
__device__ Packet<T, Size> load_or(const void* data, int64_t packet, T constant) {
  if (data != nullptr) return load<Size, T>(data, packet);
  Packet<T, Size> filled;
  GRAPHFIT_UNROLL
  for (int i = 0; i < Size; ++i) filled.values[i] = constant;
  return filled;
}

template <class T, int Size>
__device__ void store(void* data, int64_t packet, const Packet<T, Size>& value) {
  static_cast<Packet<T, Size>*>(data)[packet] = value;
}

/// These two are for features, which may be stored as bfloat16. Null stands for zeros.
template <int Size, class Stored>
__device__ Packet<RealOf<Stored>, Size> load_features(const void* data, int64_t packet) {
  const auto stored = load_or<Size>(data, packet, Stored{});
  Packet<RealOf<Stored>, Size> features;
  GRAPHFIT_UNROLL
  for (int i = 0; i < Size; ++i) features.values[i] = widen(stored.values[i]);
  return features;
}

template <class Stored, int Size>
__device__ void store_features(void* data, int64_t packet, const Packet<RealOf<Stored>, Size>& features) {
  Packet<Stored, Size> stored;
  GRAPHFIT_UNROLL
  for (int i = 0; i < Size; ++i) stored.values[i] = narrow<Stored>(features.values[i]);
  store(data, packet, stored);
}

/// Calls `body(Real{}, Index{}, size)`, where the constant `size` is 16 bytes' worth of features if the width and every
/// pointer allow that, and otherwise 1.
template <class Body>
void visit_packets(Types types, int64_t width, std::initializer_list<const void*> pointers, const Body& body) {
  const bool aligned =
      std::ranges::all_of(pointers, [](const void* pointer) { return reinterpret_cast<uintptr_t>(pointer) % 16 == 0; });
  visit_types(types, [&]<class Real, class Index>(Real real, Index index) {
    constexpr int size = 16 / sizeof(Real);
    aligned&& width % size == 0 ? body(real, index, std::integral_constant<int, size>{})
                                : body(real, index, std::integral_constant<int, 1>{});
  });
}

/// The same with the type that features are stored in. A packet of bfloat16 has as many as one of float32.
template <class Body>
void visit_stored_packets(Types types, int64_t width, std::initializer_list<const void*> pointers, const Body& body) {
  visit_packets(types, width, pointers, [&]<class Real>(Real real, auto index, auto size) {
    if constexpr (std::is_same_v<Real, float>) {
      if (types.bfloat16) return body(Bfloat16{}, index, size);
    }
    body(real, index, size);
  });
}

/// Long enough to pay for finding the run's first row.
inline constexpr int64_t entries_per_run = 16;

GRAPHFIT_HOST_DEVICE inline int64_t runs_of(const Pattern& pattern) {
  return (pattern.entries + entries_per_run - 1) / entries_per_run;
}

/// Calls `body(row, entry)` on all the lanes of a group, in a launch with a task for each of `runs_of`. A group takes a
/// short run of entries, whichever rows they lie in, so hubs need no special care.
template <class Index, class Body>
__device__ void for_each_entry(const Pattern& untyped, const Body& body) {
  const TypedPattern<Index> pattern(untyped);
  for_each_task(runs_of(untyped), [&](int64_t run) {
    int64_t entry = run * entries_per_run;
    int64_t row = pattern.row_of(entry);
    for (; entry < (run + 1) * entries_per_run && entry < untyped.entries; ++entry) {
      if (entry >= pattern.start(row + 1)) ++row;
      if (entry >= pattern.start(row + 1)) row = pattern.row_of(entry);  // past empty rows
      body(row, entry);
    }
  });
}

}  // namespace graphfit::kernels::cuda
