#include "nn/ranking/scores.h"

#include <numbers>

#include "core/fail.h"
#include "ops/shortcuts.h"

namespace graphfit {
namespace {

Tensor complex_product(const Tensor& a, const Tensor& real, const Tensor& imaginary) {
  const std::vector<Tensor> own = a.chunk(2, -1);
  return at::cat({own[0] * real - own[1] * imaginary, own[0] * imaginary + own[1] * real}, -1);
}

Tensor squared_lengths(const Tensor& vectors) { return vectors.square().sum(-1, /*keepdim=*/true); }

}  // namespace

ScoreFunction::ScoreFunction(LinkScore kind, int64_t relations, int64_t width)
    : kind_(kind), bias_(register_parameter("bias", at::zeros({1}))) {
  if ((kind == LinkScore::complex || kind == LinkScore::rotate) && width % 2 != 0) {
    fail("model.score: {} takes pairs of numbers, but the model's vectors are {} wide. Make that even.", name_of(kind),
         width);
  }
  if (kind == LinkScore::dot) return;
  relations_ = register_parameter("relations",
                                  kind == LinkScore::rotate
                                      ? at::empty({relations, width / 2}).uniform_(-std::numbers::pi, std::numbers::pi)
                                      : at::empty({relations, width}).normal_(0, 0.1));
}

ScoreFunction::Asked ScoreFunction::ask(const Tensor& sources, const Tensor& relations) const {
  if (kind_ == LinkScore::dot) return {sources, bias_};
  const Tensor own = select_rows(relations_, relations);
  if (kind_ == LinkScore::distmult) return {sources * own, bias_};
  if (kind_ == LinkScore::complex) return {complex_product(sources, own.chunk(2, 1)[0], own.chunk(2, 1)[1]), bias_};
  // -|q - t|^2 = (2 q, -1) . (t, |t|^2) - |q|^2
  const Tensor turned = complex_product(sources, own.cos(), own.sin());
  return {at::constant_pad_nd(2 * turned, {0, 1}, -1), bias_ - squared_lengths(turned)};
}

Tensor ScoreFunction::keys(const Tensor& targets) const {
  return kind_ == LinkScore::rotate ? at::cat({targets, squared_lengths(targets)}, -1) : targets;
}

Tensor ScoreFunction::size_of(const Tensor& ends, const Tensor& relations) const {
  if (kind_ == LinkScore::dot || kind_ == LinkScore::rotate) return ends.square().sum({1, 2});
  Tensor squares = at::cat({ends, select_rows(relations_, relations).unsqueeze(1)}, 1).square();
  if (kind_ == LinkScore::complex) squares = squares.unflatten(2, {2, -1}).sum(2);
  return (squares * (squares + 1e-12).sqrt()).sum({1, 2});
}

}  // namespace graphfit
