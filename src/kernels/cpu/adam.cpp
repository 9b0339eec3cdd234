#include "kernels/cpu/highway_config.h"

#include "kernels/cpu/adam.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/adam.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace graphfit::kernels::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Tag>
HWY_INLINE void update_lanes(Tag tag, const AdamStep& args, int64_t i) {
  const auto all = [&](float value) HWY_ATTR { return hn::Set(tag, value); };
  const auto towards = [&](float* average, hn::Vec<Tag> value, float rate, float least) HWY_ATTR {
    const auto before = hn::LoadU(tag, average);
    const auto moved = hn::MulAdd(all(rate), hn::Sub(value, before), before);
    const auto after = hn::IfThenZeroElse(hn::Lt(hn::Abs(moved), all(least)), moved);
    hn::StoreU(after, tag, average);
    return after;
  };
  const auto parameter = hn::LoadU(tag, args.parameters + i);
  const auto gradient = hn::MulAdd(all(args.l2), parameter, hn::LoadU(tag, args.gradients + i));
  // With no gradient the mean would soon be a subnormal number and stay one, which processors are slow with.
  const auto mean = towards(args.means + i, gradient, args.mean_rate, 0x1p-110F);
  const auto square = towards(args.squares + i, hn::Mul(gradient, gradient), args.square_rate, 0);
  const auto change =
      hn::Div(hn::Mul(all(args.step_size), mean), hn::MulAdd(hn::Sqrt(square), all(args.root_scale), all(args.eps)));
  hn::StoreU(hn::MulSub(parameter, all(args.shrink), change), tag, args.parameters + i);
}

void adam_step(const AdamStep& shared, int64_t begin, int64_t end) {
  const AdamStep args = shared;  // a local copy cannot alias the output
  const hn::ScalableTag<float> wide;
  const auto lanes = static_cast<int64_t>(hn::Lanes(wide));
  for (; begin + lanes <= end; begin += lanes) update_lanes(wide, args, begin);
  for (; begin < end; ++begin) update_lanes(hn::CappedTag<float, 1>(), args, begin);
}

}  // namespace
}  // namespace graphfit::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfit::kernels::cpu {

HWY_EXPORT(adam_step);

void run(const AdamStep& args, int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(adam_step)(args, begin, end); }

}  // namespace graphfit::kernels::cpu
#endif
