#include "bindings.h"
#include "core/fail.h"
#include "graph/edge_list.h"
#include "graphfit/ops/attention.h"
#include "graphfit/ops/edge_messages.h"
#include "graphfit/ops/linear_cross_entropy.h"
#include "graphfit/ops/message_passing.h"

namespace graphfit::python {
namespace {

using MaybeTensor = std::optional<Tensor>;

template <class Enum>
Enum named(std::string_view argument, const std::string& name) {
  const std::vector<std::string> names = enum_names(Enum{});
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) fail("{} must be one of {}, but got \"{}\".", argument, fmt::join(names, ", "), name);
  return static_cast<Enum>(found - names.begin());
}

template <auto attend>
Tensor attention(const Graph& graph, const Tensor& first, const Tensor& second, const Tensor& third,
                 const MaybeTensor& edge, double negative_slope, double dropout, uint64_t seed) {
  return attend(
      graph, first, second, third,
      {.edge = edge.value_or(Tensor()), .negative_slope = negative_slope, .dropout = dropout, .key = RandomKey(seed)});
}

}  // namespace

void bind_ops(py::module_& module) {
  py::class_<Graph>(module, "Graph")
      .def("num_sources", &Graph::num_sources)
      .def("num_targets", &Graph::num_targets)
      .def("num_edges", &Graph::num_edges)
      .def("offsets", [](const Graph& graph) { return graph.incoming().offsets; })
      .def("sources", [](const Graph& graph) { return graph.incoming().indices; });

  const auto define = [&](const char* name, const auto& op) {
    module.def(name, op, py::call_guard<py::gil_scoped_release>());
  };
  define("sort_edges", [](const Tensor& edge_index, int64_t num_sources, int64_t num_targets) {
    const SortedEdges sorted = sort_edges(edge_index, num_sources, num_targets);
    return std::pair(sorted.graph, sorted.order);
  });
  define("spmm", [](const Graph& graph, const Tensor& x, const std::string& reduce, const MaybeTensor& weight) {
    return spmm(graph, x, named<Reduce>("reduce", reduce), weight.value_or(Tensor()));
  });
  define("aggregate", [](const Graph& graph, const Tensor& messages, const std::string& reduce) {
    return aggregate(graph, messages, named<Reduce>("reduce", reduce));
  });
  define("sum_messages", [](const Graph& graph, const Tensor& x, const Tensor& edge, const std::string& combine) {
    return sum_messages(graph, x, edge, named<Combine>("combine", combine));
  });
  define("linear_cross_entropy",
         [](const Tensor& x, const Tensor& weight, const MaybeTensor& bias, const Tensor& targets) {
           return linear_cross_entropy(x, weight, bias.value_or(Tensor()), targets).losses;
         });
  define("gather_source", &gather_source);
  define("gather_target", &gather_target);
  define("edge_softmax", &edge_softmax);
  define("sddmm", &sddmm);
  define("gat_attention", &attention<gat_attention>);
  define("gatv2_attention", &attention<gatv2_attention>);
  define("dot_attention", &attention<dot_attention>);
}

}  // namespace graphfit::python
