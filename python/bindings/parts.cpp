// Layers, losses and metrics that are written in Python, as parts of the engine.

#include "parts.h"

#include <variant>

#include "core/fail.h"
#include "engine_call.h"
#include "graphfit/app/builtins.h"
#include "graphfit/testing/check_layer.h"
#include "graphfit/train/loss.h"
#include "graphfit/train/metrics.h"

namespace graphfit::python {
namespace {

using OptionValue = std::variant<bool, int64_t, double, std::string>;

/// A class, and the arguments of its constructor that have defaults.
struct ClassOptions {
  SharedObject type;
  std::vector<std::pair<std::string, OptionValue>> values;

  void describe(Fields& f) {
    for (auto& option : values) std::visit([&](auto& value) { f(option.first, value); }, option.second);
  }
  template <class... Setup>
  SharedObject make(const Setup&... setup) const {
    py::dict named;
    for (const auto& [name, value] : values) named[py::str(name)] = value;
    return share(py::module_::import("graphfit._parts").attr("make")(*type, named, setup...));
  }
};

/// With the GIL. A lack of memory comes back as LibTorch's own error, so that the step is retried.
template <class Work>
auto in_python(const Work& work) {
  const py::gil_scoped_acquire gil;
  try {
    return work();
  } catch (const py::error_already_set& error) {
    if (!error.matches(py::module_::import("torch").attr("OutOfMemoryError"))) throw;
    throw c10::OutOfMemoryError(py::str(error.value()).cast<std::string>(), nullptr);
  }
}

/// Gives a C++ module the very tensors of a Python one, under the same names.
void adopt_tensors(torch::nn::Module& own, const py::handle& module) {
  const auto each = [&](const char* group, const auto& adopt) {
    for (const auto& [name, value] : module.attr(group).cast<py::dict>()) {
      if (!value.is_none()) adopt(name.template cast<std::string>(), value);
    }
  };
  each("_parameters", [&](const std::string& name, const py::handle& value) {
    const auto tensor = value.cast<Tensor>();
    own.register_parameter(name, tensor, tensor.requires_grad());
  });
  each("_buffers",
       [&](const std::string& name, const py::handle& value) { own.register_buffer(name, value.cast<Tensor>()); });
  each("_modules", [&](const std::string& name, const py::handle& value) {
    adopt_tensors(*own.register_module(name, std::make_shared<torch::nn::Module>()), value);
  });
}

class PythonLayer final : public NodeLayer {
 public:
  using Options = ClassOptions;

  PythonLayer(const Dims& dims, const Options& options) {
    in_python([&] {
      layer_ = options.make(dims.in, dims.out);
      adopt_tensors(*this, *layer_);
    });
  }

  using NodeLayer::forward;
  Tensor forward(const Graph& graph, const Tensor& x) override {
    return in_python([&] { return layer_->attr("_run")(graph, x, is_training()).cast<Tensor>(); });
  }

 private:
  SharedObject layer_;
};

class PythonLoss final : public Loss, public torch::nn::Module {
 public:
  using Options = ClassOptions;

  explicit PythonLoss(const Options& options) {
    in_python([&] {
      loss_ = options.make();
      adopt_tensors(*this, *loss_);
    });
  }

  LossSum operator()(const Tensor& outputs, const Pack& pack) const override {
    const Tensor losses = in_python([&] { return loss_->attr("_run")(outputs, pack.targets).cast<Tensor>(); });
    return {losses.sum(), static_cast<double>(losses.numel())};
  }

 private:
  SharedObject loss_;
};

class PythonMetric final : public Metric {
 public:
  using Options = ClassOptions;

  explicit PythonMetric(const Options& options) : metric_(in_python([&] { return options.make(); })) {}

  void update(const Tensor& outputs, const Tensor& targets) override {
    in_python([&] { metric_->attr("update")(outputs, targets); });
  }
  double value() const override {
    return in_python([&] { return static_cast<double>(py::float_(metric_->attr("value")())); });
  }
  bool higher_is_better() const override {
    return in_python([&] { return metric_->attr("higher_is_better").cast<bool>(); });
  }

 private:
  SharedObject metric_;
};

/// By kind and name. A notebook's cell may run again, so a later one replaces an earlier.
std::map<std::pair<std::string, std::string>, ClassOptions>& registered() {
  static auto* const parts = new std::map<std::pair<std::string, std::string>, ClassOptions>;
  return *parts;
}

}  // namespace

Registry registry() {
  Registry all = builtins();
  for (const auto& [key, options] : registered()) {
    if (key.first == Stage::kind_name) all.add<PythonLayer>(key.second, options);
    if (key.first == Loss::kind_name) all.add<PythonLoss>(key.second, options);
    if (key.first == Metric::kind_name) all.add<PythonMetric>(key.second, options);
  }
  return all;
}

void bind_parts(py::module_& module) {
  using Values = std::vector<std::pair<std::string, OptionValue>>;
  module.def("register_part",
             [](const std::string& kind, const std::string& name, const py::object& type, Values values) {
               if (std::ranges::count(builtins().names(kind), name) > 0)
                 fail("\"{}\" is a built-in {}. Choose another name.", name, kind);
               registered()[{kind, name}] = {share(type), std::move(values)};
             });
  module.def("check_layer", [](const py::object& type, Values values, bool equivariant) {
    const Recipe<Stage> layer =
        recipe<PythonLayer>(type.attr("__name__").cast<std::string>(), {share(type), std::move(values)});
    const EngineCall call;
    return testing::check_layer(layer, {.equivariant = equivariant});
  });
}

}  // namespace graphfit::python
