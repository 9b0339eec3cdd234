#include "graph/gpu_collation.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "gpu/launch.h"
#include "graph/storage.h"
#include "kernels/collate.h"

namespace graphfit {
namespace {

using kernels::Collate;

/// Allocates a pack's arrays, and copies into as many of them as one launch takes.
class ArrayCopies {
 public:
  explicit ArrayCopies(const Tensor& starts)
      : device_(starts.device()),
        args_{.types = {}, .starts = starts.const_data_ptr<int64_t>(), .members = starts.size(2)} {}

  Tensor add(const Tensor& from, Level level, int64_t rows, std::optional<Level> shifted_by = {}) {
    at::DimVector shape(from.sizes());
    shape[0] = rows;
    Tensor to = at::empty(shape, from.options());
    if (to.numel() == 0) return to;
    if (args_.array_count == std::ssize(args_.arrays)) launch();
    const int64_t row_bytes = static_cast<int64_t>(to.nbytes()) / rows;
    const int unit = row_bytes % 4 == 0 ? 4 : 1;
    args_.arrays.at(args_.array_count++) = {from.const_data_ptr(),
                                            to.data_ptr(),
                                            args_.units,
                                            row_bytes / unit,
                                            unit,
                                            static_cast<int>(level),
                                            shifted_by ? static_cast<int>(*shifted_by) : Collate::unshifted};
    args_.units += rows * row_bytes / unit;
    return to;
  }

  void launch() {
    launch_on_gpu(args_, device_);
    args_.array_count = args_.units = 0;
  }

 private:
  at::Device device_;
  Collate args_;
};

/// As `Collate::starts`.
Tensor starts_of(const CollationPlan& plan) {
  Tensor starts = at::empty({Collate::levels, 2, std::ssize(plan.members)}, at::kLong);
  auto* out = starts.data_ptr<int64_t>();
  for (const Level level : {Level::node, Level::edge, Level::graph}) {
    for (int64_t first = 0; const CollationPlan::Member& member : plan.members) {
      out[plan.members.size()] = member.rows(level).first;
      *out++ = std::exchange(first, first + member.rows(level).count);
    }
    out += plan.members.size();
  }
  return starts;
}

}  // namespace

bool can_collate_on_gpu(const Graph& collection) {
  // Encoders cut their chunks on the host, which would have to collate the pack too.
  return collection.incoming().offsets.scalar_type() == at::kInt && collection.attributes().pools.empty();
}

GpuCollation::GpuCollation(Graph collection, const std::vector<int64_t>& members, const std::vector<int64_t>& positions,
                           Parcel& parcel)
    : collection_(std::move(collection)),
      plan_(collection_.to(at::kCPU), members),
      result_(std::make_shared<Graph::Storage>()) {
  if (index_type_for(plan_.nodes(), plan_.edges) != at::kInt)
    fail<DoesNotFit>("a pack has {} edges, and on a GPU it may have 2^31. Set batch.max_edges.", plan_.edges);
  const Tensor graph_offsets = to_tensor(plan_.graph_offsets).to(at::kInt);
  result_->num_sources = plan_.nodes();
  result_->positions = to_tensor(positions);
  Graph::Storage::OnGpu& on_gpu = result_->on_gpu.emplace(Graph::Storage::OnGpu{});
  on_gpu.make_on_cpu = [on_cpu = collection_.to(at::kCPU), members, positions] {
    return Collation(on_cpu, members, positions).finish();
  };
  on_gpu.longest = collection_.storage().on_gpu->longest;
  on_gpu.longest.graph = longest_row(graph_offsets);
  parcel.add(starts_of(plan_), starts_);
  parcel.add(graph_offsets, result_->graph_offsets);
  parcel.add(result_->positions, on_gpu.positions);
}

Graph GpuCollation::finish() const {
  ArrayCopies copies(starts_);
  const auto collated = [&](const Csr& csr) {
    const Tensor offsets = copies.add(csr.offsets, Level::node, plan_.nodes() + 1, Level::edge);
    return Csr{offsets, copies.add(csr.indices, Level::edge, plan_.edges, Level::node)};
  };
  const Csr& outgoing = collection_.outgoing();
  result_->incoming = collated(collection_.incoming());
  result_->outgoing = outgoing.indices.is_same(collection_.incoming().indices) ? result_->incoming : collated(outgoing);
  Graph result(result_);
  for (const Level level : {Level::node, Level::edge, Level::graph}) {
    for (const auto& [name, tensor] : collection_.attributes().at(level))
      result_->attributes.at(level)[name] = copies.add(tensor, level, result.count(level));
  }
  copies.launch();
  return result;
}

}  // namespace graphfit
