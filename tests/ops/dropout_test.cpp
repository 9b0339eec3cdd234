#include "kernels/dropout_bits.h"
#include "ops/backends.h"

namespace graphfit::test {
namespace {

class DropoutMask : public OnEveryBackend {};
INSTANTIATE_TEST_SUITE_P(, DropoutMask, OnEveryBackend::all(), OnEveryBackend::name);

TEST_P(DropoutMask, IsTheScalarFormulaForwardAndBackward) {
  const RandomKey key(3);
  const std::vector<int64_t> rows{7, 0, -5, 7, int64_t{1} << 40U};
  std::vector<double> mask;
  for (const int64_t row : rows) {
    for (uint32_t column = 0; column < 45; ++column) {
      mask.push_back(
          kernels::dropout_bits(kernels::dropout_row_seed(key.bits(), row), column) < 0x40000000U ? 0 : 1 / 0.75);
    }
  }
  for (const at::ScalarType dtype : {at::kFloat, at::kDouble}) {
    EXPECT_LT(worst_error([&](const auto& in) { return dropout(in[0], 0.25, to_tensor(rows).to(device()), key); },
                          [&](const auto& in) { return in[0] * to_tensor(mask).view({5, 45}); },
                          {at::randn({5, 45}, dtype)}, device()),
              tolerance_for(dtype));
  }
}

TEST(DropoutStatistics, DropsAtItsRateIndependentlyAcrossRowsColumnsAndKeys) {
  const auto kept = [](uint64_t step) {
    return dropout(at::ones({4000, 256}), 0.3, at::arange(4000), RandomKey(0).with(step)).gt(0).to(at::kDouble);
  };
  const Tensor centred = (kept(0) - 0.7) / std::sqrt(0.21);
  const auto z_score = [](const Tensor& products) {
    return std::abs(products.sum().item<double>()) / std::sqrt(static_cast<double>(products.numel()));
  };
  EXPECT_LT(z_score(centred), 4);
  EXPECT_LT(z_score(centred.slice(0, 1) * centred.slice(0, 0, -1)), 4);
  EXPECT_LT(z_score(centred * (kept(1) - 0.7) / std::sqrt(0.21)), 4);
  // The largest of 32,640 correlations between columns is about 4.3 standard errors.
  EXPECT_LT((centred.t().mm(centred).triu(1).abs().max() / std::sqrt(4000)).item<double>(), 5.5);
}

TEST(DropoutStatistics, RefusesABadRate) {
  EXPECT_THAT(error_of([] { dropout(at::ones({1}), 1, at::arange(1), RandomKey(0)); }), HasSubstr("below 1"));
}

}  // namespace
}  // namespace graphfit::test
