#include "ops/mapped_sums.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/graph_task.h>

#include "core/threads.h"
#include "kernels/cpu/mapped_sums.h"
#include "ops/dense_product.h"
#include "ops/rounding.h"
#include "ops/saved_value.h"
#include "ops/slabs.h"
#include "ops/source_table.h"

namespace graphfit {
namespace {

using MaybeTensor = std::optional<Tensor>;

MaybeTensor if_defined(const Tensor& tensor) { return tensor.defined() ? MaybeTensor(tensor) : std::nullopt; }
float* floats_of(const Tensor& tensor) { return tensor.defined() ? tensor.data_ptr<float>() : nullptr; }
bool is_learnt(const Tensor& tensor) { return tensor.defined() && tensor.requires_grad(); }
int64_t elements_of(const Tensor& tensor) { return tensor.defined() ? tensor.numel() : 0; }
Tensor plus(const Tensor& a, const Tensor& b) { return !a.defined() ? b : !b.defined() ? a : a + b; }

/// What is no input to autograd.
struct SumsCall {
  SparseMatrix matrix;
  Tensor own;
  Mask tail;
  bool keeps = false;  ///< the sums and the hidden rows, for backward
  bool wants_input = false;
  bool wants_bias = false;
  bool wants_second_bias = false;
  bool rounds = false;

  Tensor own_rows(const Tensor& x) const { return own.defined() ? own : x.narrow(0, 0, matrix.rows()); }
};

/// Those that forward keeps.
struct SumsTensors {
  Tensor x, weight, own_weight, second_weight, sums, hidden, passes;
};
struct SumsGradients {
  Tensor x, weight, bias, own_weight, second_weight, second_bias;
};

/// The sums and the hidden rows are outputs too, so that a derivative of this one finds its way back through them.
SumsGradients composed_gradients(const SumsCall& call, const SumsTensors& saved, const variable_list& given) {
  const auto of_output = [&](size_t index) { return index < given.size() ? given[index] : Tensor(); };
  SumsGradients found;
  Tensor grad = given[0];
  if (grad.defined() && saved.passes.defined()) grad = grad * saved.passes * call.tail.kept_scale();
  if (saved.second_weight.defined()) {
    if (grad.defined()) {
      found.second_weight = grad.t().mm(saved.hidden);
      found.second_bias = grad.sum(0);
      grad = grad.mm(saved.second_weight);
    }
    grad = plus(grad, of_output(2));
    if (grad.defined()) grad = at::threshold_backward(grad, saved.hidden, 0);
  }
  Tensor of_sums = of_output(1);
  if (grad.defined()) {
    found.weight = grad.t().mm(saved.sums);
    found.bias = grad.sum(0);
    if (saved.own_weight.defined()) found.own_weight = grad.t().mm(call.own_rows(saved.x));
    of_sums = plus(of_sums, grad.mm(saved.weight));
  }
  if (!call.wants_input || !of_sums.defined()) return found;
  found.x = multiply(call.matrix.transposed(), of_sums);
  if (saved.own_weight.defined() && !call.own.defined() && grad.defined())
    found.x = found.x + at::constant_pad_nd(grad.mm(saved.own_weight), {0, 0, 0, saved.x.size(0) - grad.size(0)});
  return found;
}

/// One map's part in a backward pass, and where its sums lie in a slab.
class SlabMap {
 public:
  /// It takes its place at `elements`, which it moves on.
  SlabMap(const Tensor& input, const Tensor& weight, bool wants_bias, int64_t& elements)
      : first_(elements), is_learnt_(is_learnt(weight) || wants_bias), wants_bias_(wants_bias) {
    if (!weight.defined()) return;
    args_ = {floats_of(input), floats_of(weight), weight.size(1), weight.size(0)};
    if (is_learnt_) elements += args_.out * (args_.in + 1);
  }

  kernels::cpu::MapGradient in_slab(float* sums, float* input_grad, bool rounds) const {
    kernels::cpu::MapGradient args = args_;
    args.rounds = rounds;
    args.input_grad = input_grad;
    if (is_learnt_) args.weight_grad = sums + first_;
    if (wants_bias_) args.bias_grad = sums + first_ + args.out * args.in;
    return args;
  }
  Tensor weight_grad(const Tensor& totals) const {
    return is_learnt_ ? totals.as_strided({args_.out, args_.in}, {args_.in, 1}, first_) : Tensor();
  }
  Tensor bias_grad(const Tensor& totals) const {
    return wants_bias_ ? totals.as_strided({args_.out}, {1}, first_ + args_.out * args_.in) : Tensor();
  }

 private:
  kernels::cpu::MapGradient args_;
  int64_t first_;
  bool is_learnt_;
  bool wants_bias_;
};

/// A block's sums are not needed once it has their gradient, unless backward will run again.
Tensor room_for_gradient(const Tensor& sums) {
  if (torch::autograd::get_current_graph_task_keep_graph()) return at::empty_like(sums);
  torch::autograd::impl::bump_version(sums);
  return sums.detach();
}

SumsGradients fused_gradients(const SumsCall& call, const SumsTensors& saved, const Tensor& grad) {
  const int64_t rows = grad.size(0);
  const bool has_own = saved.own_weight.defined();
  int64_t elements = 0;
  const SlabMap first(saved.sums, saved.weight, call.wants_bias, elements);
  const SlabMap own(call.own.defined() ? call.own : saved.x, saved.own_weight, /*wants_bias=*/false, elements);
  const SlabMap second(saved.hidden, saved.second_weight, call.wants_second_bias, elements);
  const int64_t weights = saved.weight.numel() + elements_of(saved.own_weight) + elements_of(saved.second_weight);
  const int64_t slabs = count_slabs(rows, 2 * weights, weights);

  Tensor of_input = call.wants_input ? room_for_gradient(saved.sums) : Tensor();
  float* input_grad = floats_of(of_input);
  const bool passes_to_own = call.wants_input && has_own && !call.own.defined();
  const Tensor of_own = passes_to_own && saved.passes.defined() ? at::empty_like(of_input) : Tensor();
  const uint8_t* passes = saved.passes.defined() ? saved.passes.const_data_ptr<uint8_t>() : nullptr;
  const Tensor totals = sum_over_slabs(slabs, elements, [&](int64_t slab, float* sums) {
    kernels::cpu::run(
        kernels::cpu::MapGradients{floats_of(grad), first.in_slab(sums, input_grad, call.rounds),
                                   own.in_slab(sums, floats_of(of_own), call.rounds),
                                   second.in_slab(sums, nullptr, call.rounds), passes, call.tail.kept_scale()},
        rows * slab / slabs, rows * (slab + 1) / slabs);
  });
  if (call.wants_input) of_input = multiply(call.matrix.transposed(), of_input);
  if (of_own.defined()) {
    of_input.narrow(0, 0, rows).add_(of_own);
  } else if (passes_to_own) {
    product_into(of_input.narrow(0, 0, rows), grad, saved.own_weight, {.adds = true, .rounds = call.rounds});
  }
  return {of_input,
          first.weight_grad(totals),
          first.bias_grad(totals),
          own.weight_grad(totals),
          second.weight_grad(totals),
          second.bias_grad(totals)};
}

struct MappedSumsFunction : torch::autograd::Function<MappedSumsFunction> {
  static variable_list forward(AutogradContext* context, const Tensor& x, const Tensor& weight, const MaybeTensor& bias,
                               const MaybeTensor& own_weight, const MaybeTensor& second_weight,
                               const MaybeTensor& second_bias, const SumsCall& call) {
    const int64_t rows = call.matrix.rows();
    const auto turned = [](const MaybeTensor& map) { return map ? transposed_copy(*map) : Tensor(); };
    const std::array maps{turned(weight), turned(own_weight), turned(second_weight)};
    const Tensor sums = call.keeps ? at::empty({rows, x.size(1)}, at::kFloat) : Tensor();
    const Tensor hidden = call.keeps && second_weight ? at::empty({rows, weight.size(0)}, at::kFloat) : Tensor();
    const Tensor y = at::empty({rows, second_weight.value_or(weight).size(0)}, at::kFloat);
    kernels::cpu::MappedSums args{.sums = call.matrix.product_with(x),
                                  .own = own_weight ? floats_of(call.own.defined() ? call.own : x) : nullptr,
                                  .weight = floats_of(maps[0]),
                                  .own_weight = floats_of(maps[1]),
                                  .bias = floats_of(bias.value_or(Tensor())),
                                  .width = weight.size(0),
                                  .second_weight = floats_of(maps[2]),
                                  .second_bias = floats_of(second_bias.value_or(Tensor())),
                                  .second_width = second_weight ? y.size(1) : 0,
                                  .hidden = floats_of(hidden),
                                  .y = floats_of(y),
                                  .rounds = call.rounds};
    args.sums.y = floats_of(sums);
    const Tensor passes = call.tail.rate > 0 ? at::empty_like(y, at::kByte) : Tensor();
    if (passes.defined()) {
      args.passes = passes.data_ptr<uint8_t>();
      args.dropout = call.tail.arguments(y);
    }
    const int64_t multiplications = weight.numel() + elements_of(maps[1]) + elements_of(maps[2]);
    share_range(rows, std::max<int64_t>(4 * least_task_multiplications / multiplications, 96),
                [&](int64_t begin, int64_t end) { kernels::cpu::run(args, begin, end); });

    const bool needs_x = own_weight && !call.own.defined();
    context->save_for_backward({needs_x ? x : Tensor(), weight, own_weight.value_or(Tensor()),
                                second_weight.value_or(Tensor()), sums, hidden, passes});
    context->set_materialize_grads(false);
    save_value(context, call);
    variable_list outputs{y, sums, hidden};
    std::erase_if(outputs, [](const Tensor& output) { return !output.defined(); });
    return outputs;
  }

  static variable_list backward(AutogradContext* context, const variable_list& given) {
    const auto& call = saved_value<SumsCall>(context);
    const variable_list kept = context->get_saved_variables();
    const SumsTensors saved{kept[0], kept[1], kept[2], kept[3], kept[4], kept[5], kept[6]};
    const bool is_plain = !at::GradMode::is_enabled() && given[0].defined() &&
                          std::ranges::none_of(std::span(given).subspan(1), &Tensor::defined);
    const SumsGradients found =
        is_plain ? fused_gradients(call, saved, given[0].contiguous()) : composed_gradients(call, saved, given);
    return {found.x,          found.weight,        call.wants_bias ? found.bias : Tensor(),
            found.own_weight, found.second_weight, call.wants_second_bias ? found.second_bias : Tensor(),
            Tensor()};
  }
};

}  // namespace

bool can_map_sums(const Graph& graph, const Tensor& x, const MapsOfSums& maps) {
  constexpr int64_t most_weights = 1 << 16;  // with more, the products take all the time, and fusing only takes memory
  if (!graph.device().is_cpu() || has_source_table(graph)) return false;
  if (!x.defined() || !has_own_product(x) || x.dim() != 2 || x.size(0) != graph.num_sources() || maps.weight.dim() != 2)
    return false;
  const int64_t in = x.size(1);
  const int64_t width = maps.weight.size(0);
  const int64_t out = maps.second_weight.defined() ? maps.second_weight.size(0) : width;
  const auto suits = [](const Tensor& given, at::IntArrayRef shape) {
    return !given.defined() || (has_own_product(given) && given.is_contiguous() && given.sizes() == shape);
  };
  return suits(maps.weight, {width, in}) && suits(maps.bias, {width}) && suits(maps.own_weight, {width, in}) &&
         suits(maps.second_weight, {out, width}) && suits(maps.second_bias, {out}) &&
         !(maps.own_weight.defined() && maps.second_weight.defined()) && std::min({in, width, out}) > 0 &&
         std::max({in, width, out}) <= kernels::cpu::widest_mapped_row &&
         in * width + elements_of(maps.own_weight) + elements_of(maps.second_weight) <= most_weights;
}

Tensor map_sums(const SparseMatrix& matrix, const Tensor& x, const MapsOfSums& maps) {
  const bool is_recorded =
      at::GradMode::is_enabled() && std::ranges::any_of(std::array{&x, &maps.weight, &maps.bias, &maps.own_weight,
                                                                   &maps.second_weight, &maps.second_bias},
                                                        [](const Tensor* input) { return is_learnt(*input); });
  return MappedSumsFunction::apply(
      x.contiguous(), maps.weight, if_defined(maps.bias), if_defined(maps.own_weight), if_defined(maps.second_weight),
      if_defined(maps.second_bias),
      SumsCall{matrix, maps.own, maps.tail, is_recorded, x.requires_grad(), is_learnt(maps.bias),
               is_learnt(maps.second_bias), rounds_operands(maps.weight)})[0];
}

}  // namespace graphfit
