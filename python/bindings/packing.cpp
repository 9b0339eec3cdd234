#include "batching/pack_sampler.h"
#include "bindings.h"
#include "core/tensors.h"
#include "exec/budget/call_packer.h"
#include "graph/edge_list.h"
#include "graphfit/sampling/weighted_sampler.h"

namespace graphfit::python {
namespace {

using Count = std::optional<int64_t>;

std::vector<Tensor> as_tensors(const std::vector<CallPacker::Group>& groups) {
  std::vector<Tensor> tensors(groups.size());
  std::ranges::transform(groups, tensors.begin(), [](const auto& group) { return to_tensor(group); });
  return tensors;
}

void bind_costs(py::module_& module) {
  py::class_<PackSize>(module, "PackSize")
      .def_readonly("nodes", &PackSize::nodes)
      .def_readonly("edges", &PackSize::edges)
      .def_readonly("graphs", &PackSize::graphs)
      .def_readonly("targets", &PackSize::targets);

  py::class_<Measurement>(module, "Measurement")
      .def(py::init<PackSize, int64_t, std::vector<int64_t>, std::vector<int64_t>>());

  py::class_<CostModel>(module, "CostModel")
      .def(py::init<std::vector<Measurement>>())
      .def("peak", &CostModel::peak)
      .def("input", &CostModel::input)
      .def("after_stage", &CostModel::after_stage)
      .def("observe", &CostModel::observe);
}

void bind_call_packer(py::module_& module) {
  py::class_<CallPacker>(module, "CallPacker")
      .def(
          py::init([](const Tensor& counts, const std::string& noun, Count max_nodes, Count max_edges, Count max_rows) {
            return CallPacker({counts, noun}, {.max_nodes = max_nodes, .max_edges = max_edges}, max_rows);
          }))
      .def("size", [](const CallPacker& packer, const Tensor& group) { return packer.size(to_vector<int64_t>(group)); })
      .def("check_caps", &CallPacker::check_caps)
      .def("pack", [](const CallPacker& packer, const CostModel* costs,
                      int64_t room) { return as_tensors(packer.pack(costs, room)); })
      .def("singles", &CallPacker::singles)
      .def("groups", [](const CallPacker& packer) { return as_tensors(packer.groups()); })
      .def("small_sample",
           [](const CallPacker& packer, int64_t count) { return to_tensor(packer.small_sample(count)); });
}

std::unique_ptr<PackSampler> make_sampler(const Tensor& counts, Count batch_size, Count max_nodes, Count max_edges,
                                          bool skips, bool shuffles, const std::optional<Tensor>& weights,
                                          bool replacement, Count draws, uint64_t seed, int64_t ranks) {
  std::unique_ptr<PackSampler> made;
  with_argument_names([&] {
    std::shared_ptr<const Sampler> sampler;
    if (weights) {
      sampler = std::make_shared<WeightedSampler>(to_vector<double>(*weights), replacement, draws);
    } else if (shuffles) {
      sampler = std::make_shared<ShuffleSampler>(counts.size(0));
    }
    const BatchOptions options{.size = batch_size ? BatchSize(*batch_size) : BatchSize::fill(),
                               .max_nodes = max_nodes,
                               .max_edges = max_edges,
                               .oversize = skips ? Oversize::skip : Oversize::error,
                               .prefetch = false};
    made =
        std::make_unique<PackSampler>(std::make_shared<SizedExamples>(counts, "graph"), sampler, options, seed, ranks);
  });
  return made;
}

}  // namespace

void bind_packing(py::module_& module) {
  bind_costs(module);
  bind_call_packer(module);
  module.def("label_components", label_components);
  py::class_<PackSampler>(module, "PackSampler")
      .def(py::init(&make_sampler))
      .def("epoch", &PackSampler::epoch)
      .def("oversized", &PackSampler::oversized);
}

}  // namespace graphfit::python
