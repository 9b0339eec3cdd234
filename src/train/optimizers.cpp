// LibTorch's fused kernels update in place in one pass. Its torch::optim classes would allocate temporaries in every
// step, and their state in the first.

#include "graphfit/train/optimizers.h"

#include <ATen/ATen.h>
#include <fnmatch.h>

#include <numeric>
#include <set>

#include "core/fail.h"
#include "core/text.h"
#include "core/threads.h"
#include "graphfit/nn/model.h"
#include "kernels/cpu/adam.h"
#include "nn/ranking/touched_rows.h"

namespace graphfit {
namespace {

bool matches_name(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0 || fnmatch((pattern + ".*").c_str(), name.c_str(), 0) == 0;
}

void check_patterns(const TensorMap& parameters, const std::vector<GroupOptions>& groups) {
  std::set<std::string> modules;
  for (const auto& [name, tensor] : parameters) modules.insert(name.substr(0, name.find('.')));
  for (const GroupOptions& group : groups) {
    for (const std::string& pattern : group.match) {
      if (std::ranges::any_of(parameters, [&](const auto& named) { return matches_name(pattern, named.first); }))
        continue;
      fail("groups: {} matches no parameter, such as {}. {}", excerpt(pattern), parameters.begin()->first,
           suggest(pattern, {modules.begin(), modules.end()}));
    }
  }
}

template <class Options>
void describe_rates(Fields& f, Options& options) {
  f("lr", options.lr, at_least(0));
  f("weight_decay", options.weight_decay, at_least(0));
  f("decay_biases", options.decay_biases);
  f("groups", options.groups);
}

}  // namespace

void GroupOptions::describe(Fields& f) {
  f.required("match", match);
  f("lr", lr, at_least(0));
  f("weight_decay", weight_decay, at_least(0));
  f("warmup", warmup, at_least(0));
}

Parameters::Parameters(const torch::nn::Module& module)
    : tensors(parameters_of(module)), by_rows(touched_rows_of(module)) {
  for (const auto& item : module.named_modules("", /*include_self=*/false)) {
    const auto* encoder = dynamic_cast<const Encoder*>(item.value().get());
    if (const auto rate = encoder == nullptr ? std::nullopt : encoder->own_rate())
      groups.push_back({.match = {item.key()}, .lr = rate->lr, .warmup = rate->warmup});
  }
}

Optimizer::Optimizer(const Parameters& parameters, double lr, double weight_decay, bool decay_biases,
                     const std::vector<GroupOptions>& groups) {
  std::vector<bool> has_effect(groups.size());
  for (const auto& named : parameters.tensors) {
    const Tensor& parameter = named.second;
    const auto by_rows = parameters.by_rows.find(named.first);
    if (!parameter.requires_grad() && by_rows == parameters.by_rows.end()) continue;
    if (!parameter.is_contiguous())
      fail("the optimizer needs {} contiguous. Register it with contiguous().", named.first);
    Group wanted{{}, lr, weight_decay};
    const auto follow_first_match = [&](const std::vector<GroupOptions>& among) {
      const auto found = std::ranges::find_if(among, [&](const GroupOptions& group) {
        return std::ranges::any_of(group.match,
                                   [&](const std::string& pattern) { return matches_name(pattern, named.first); });
      });
      if (found != among.end()) {
        wanted = {{},
                  found->lr.value_or(wanted.lr),
                  found->weight_decay.value_or(wanted.weight_decay),
                  found->warmup.value_or(wanted.warmup)};
      }
      return found;
    };
    follow_first_match(parameters.groups);
    const auto own = follow_first_match(groups);
    const bool decays = parameter.dim() >= 2 || decay_biases;
    if (!decays) wanted.weight_decay = 0;
    if (own != groups.end() && (own->lr || own->warmup || decays || own->weight_decay == 0))
      has_effect[own - groups.begin()] = true;

    if (by_rows != parameters.by_rows.end()) wanted.rows = by_rows->second;
    auto group = std::ranges::find_if(groups_, [&](const Group& other) {
      return other.lr == wanted.lr && other.weight_decay == wanted.weight_decay && other.warmup == wanted.warmup &&
             other.rows == wanted.rows;
    });
    if (group == groups_.end()) group = groups_.insert(group, wanted);
    group->parameters.push_back(parameter);
    group->names.push_back(named.first);
  }
  if (groups_.empty()) fail("the optimizer got no parameter that requires a gradient.");
  check_patterns(parameters.tensors, groups);
  for (size_t i = 0; i < groups.size(); ++i) {
    if (has_effect[i]) continue;
    warn(
        fmt::format("optimizer.groups[{}] does nothing. A parameter goes by the first group that matches it, and "
                    "biases and norms decay only with decay_biases.",
                    i));
  }
}

std::vector<Tensor> Optimizer::Group::gradients() const {
  std::vector<Tensor> found;
  found.reserve(parameters.size());
  for (const Tensor& parameter : parameters) {
    if (!parameter.grad().defined())
      fail<Error>("a parameter has no gradient. Run Executor::accumulate or backward before step.");
    found.push_back(parameter.grad().contiguous());
  }
  return found;
}

Tensor Optimizer::register_state(const std::string& name, const Tensor& tensor) {
  if (!state_.emplace(name, tensor).second) fail<Error>("an optimizer registers its state {} twice.", name);
  return tensor;
}

std::vector<Tensor> Optimizer::register_state(const std::string& name, const Group& group) {
  std::vector<Tensor> tensors;
  tensors.reserve(group.names.size());
  for (size_t i = 0; i < group.names.size(); ++i)
    tensors.push_back(
        register_state(name + "/" + group.names[i], group.rows ? group.rows->zero_state(group.parameters[i].size(1))
                                                               : at::zeros_like(group.parameters[i])));
  return tensors;
}

void Adam::Options::describe(Fields& f) {
  describe_rates(f, *this);
  f("beta1", beta1, at_least_and_below(0, 1));
  f("beta2", beta2, at_least_and_below(0, 1));
  f("eps", eps, above(0));
}

Adam::Adam(const Parameters& parameters, const Options& options, bool decoupled)
    : Optimizer(parameters, options.lr, options.weight_decay, options.decay_biases, options.groups),
      options_(options),
      decoupled_(decoupled),
      steps_(register_state("steps", at::zeros({}, at::kLong))),
      steps_on_device_(at::zeros({}, at::dtype(at::kFloat).device(groups()[0].parameters[0].device()))) {
  check_options(options_, "optimizer");
  for (const Group& group : groups()) {
    means_.push_back(register_state("mean", group));
    squares_.push_back(register_state("square", group));
  }
}

void Adam::update_on_cpu(const Group& group, const Tensor& values, const Tensor& gradient, const Tensor& means,
                         const Tensor& squares) const {
  constexpr int64_t block = 1 << 14;
  const auto corrected = [&](double beta) { return 1 - std::pow(beta, *steps_.const_data_ptr<int64_t>()); };
  const auto single = [](double value) { return static_cast<float>(value); };
  const kernels::cpu::AdamStep args{values.data_ptr<float>(),
                                    gradient.const_data_ptr<float>(),
                                    means.data_ptr<float>(),
                                    squares.data_ptr<float>(),
                                    single(decoupled_ ? 0 : group.weight_decay),
                                    single(decoupled_ ? 1 - rate(group) * group.weight_decay : 1),
                                    single(1 - options_.beta1),
                                    single(1 - options_.beta2),
                                    single(rate(group) / corrected(options_.beta1)),
                                    single(1 / std::sqrt(corrected(options_.beta2))),
                                    single(options_.eps)};
  // In whole blocks, so that no element's bits depend on the threads.
  share_range(gradient.numel() / block + 1, 1, [&](int64_t first, int64_t end) {
    kernels::cpu::run(args, first * block, std::min(end * block, gradient.numel()));
  });
}

void Adam::update(const Group& group, at::TensorList values, at::TensorList gradients, at::TensorList means,
                  at::TensorList squares) const {
  if (std::ranges::all_of(values, [](const Tensor& own) {
        return own.is_cpu() && own.scalar_type() == at::kFloat && own.is_contiguous();
      })) {
    for (size_t i = 0; i < values.size(); ++i) update_on_cpu(group, values[i], gradients[i], means[i], squares[i]);
    return;
  }
  const Options& o = options_;
  const std::vector<Tensor> steps(values.size(), group.rows ? steps_.to(at::kFloat) : steps_on_device_);
  const std::optional<Tensor> stop = group.rows ? std::nullopt : halt();
  if (decoupled_) {
    at::_fused_adamw_(values, gradients, means, squares, {}, steps, rate(group), o.beta1, o.beta2, group.weight_decay,
                      o.eps,
                      /*amsgrad=*/false, /*maximize=*/false, /*grad_scale=*/{}, stop);
  } else {
    at::_fused_adam_(values, gradients, means, squares, {}, steps, rate(group), o.beta1, o.beta2, group.weight_decay,
                     o.eps,
                     /*amsgrad=*/false, /*maximize=*/false, /*grad_scale=*/{}, stop);
  }
}

void Adam::step() {
  const at::NoGradGuard no_gradients;
  steps_on_device_.fill_(++*steps_.data_ptr<int64_t>());
  for (size_t i = 0; i < groups().size(); ++i) {
    const Group& group = groups()[i];
    if (!group.rows) {
      update(group, group.parameters, group.gradients(), means_[i], squares_[i]);
      continue;
    }
    group.rows->update({means_[i][0], squares_[i][0]},
                       [&](const Tensor& values, const Tensor& gradients, const std::vector<Tensor>& states) {
                         update(group, values, gradients, states[0], states[1]);
                       });
  }
}

void Adagrad::Options::describe(Fields& f) {
  describe_rates(f, *this);
  f("eps", eps, above(0));
}

Adagrad::Adagrad(const Parameters& parameters, const Options& options)
    : Optimizer(parameters, options.lr, options.weight_decay, options.decay_biases, options.groups), options_(options) {
  check_options(options_, "optimizer");
  for (const Group& group : groups()) {
    const Tensor& first = group.parameters[0];
    if (group.rows) {
      sums_.push_back({register_state("sum/" + group.names[0], group.rows->zero_state(1))});
    } else {
      sums_.push_back(register_state("sum", group));
      one_ = at::ones({}, first.options().dtype(at::kFloat));
    }
  }
}

void Adagrad::update_rows(const Group& group, const Tensor& values, const Tensor& gradients, const Tensor& sums) const {
  const int64_t width = values.size(1);
  AT_DISPATCH_FLOATING_TYPES(values.scalar_type(), "Adagrad", [&] {
    share_range(values.size(0), 256, [&](int64_t row, int64_t end) {
      const auto decay = static_cast<scalar_t>(group.weight_decay);
      for (; row < end; ++row) {
        scalar_t* own = values.data_ptr<scalar_t>() + row * width;
        scalar_t* gradient = gradients.data_ptr<scalar_t>() + row * width;
        for (int64_t i = 0; i < width; ++i) gradient[i] += decay * own[i];
        scalar_t& sum = sums.data_ptr<scalar_t>()[row];
        sum += std::transform_reduce(gradient, gradient + width, gradient, scalar_t{0}) / static_cast<scalar_t>(width);
        const auto length = static_cast<scalar_t>(rate(group) / (std::sqrt(sum) + options_.eps));
        for (int64_t i = 0; i < width; ++i) own[i] -= length * gradient[i];
      }
    });
  });
}

void Adagrad::step() {
  const at::NoGradGuard no_gradients;
  for (size_t i = 0; i < groups().size(); ++i) {
    const Group& group = groups()[i];
    if (group.rows) {
      group.rows->update(sums_[i], [&](const Tensor& values, const Tensor& gradients, const std::vector<Tensor>& sums) {
        update_rows(group, values, gradients, sums[0]);
      });
    } else {
      at::_fused_adagrad_(
          group.parameters, group.gradients(), sums_[i], std::vector(sums_[i].size(), one_), rate(group),
          /*lr_decay=*/0, group.weight_decay, options_.eps, /*maximize=*/false, /*grad_scale=*/{}, halt());
    }
  }
}

void Sgd::Options::describe(Fields& f) {
  describe_rates(f, *this);
  f("momentum", momentum, at_least_and_below(0, 1));
  f("nesterov", nesterov);
  f.check(!nesterov || momentum > 0, "nesterov", "needs a momentum above 0.");
}

Sgd::Sgd(const Parameters& parameters, const Options& options)
    : Optimizer(parameters, options.lr, options.weight_decay, options.decay_biases, options.groups), options_(options) {
  check_options(options_, "optimizer");
  for (const Group& group : groups())
    velocities_.push_back(options.momentum > 0 ? register_state("velocity", group) : std::vector<Tensor>());
}

void Sgd::step() {
  const at::NoGradGuard no_gradients;
  for (size_t i = 0; i < groups().size(); ++i) {
    const Group& group = groups()[i];
    // With no dampening, velocities that start at zero make the first step like any other.
    const auto update = [&](at::TensorList values, at::TensorList gradients, at::TensorList velocities) {
      at::_fused_sgd_(values, gradients, velocities, group.weight_decay, options_.momentum, rate(group),
                      /*dampening=*/0, options_.nesterov, /*maximize=*/false, /*is_first_step=*/false,
                      /*grad_scale=*/{}, group.rows ? std::nullopt : halt());
    };
    group.rows ? group.rows->update(velocities_[i], update)
               : update(group.parameters, group.gradients(), velocities_[i]);
  }
}

}  // namespace graphfit
