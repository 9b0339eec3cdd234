#include "nn/shapes_only.h"

#include <torch/library.h>

#include <mutex>

namespace graphfit {
namespace {

constexpr c10::DispatchKey shapes_only_key = c10::DispatchKey::DeferredInit;

double real_elements = 0;  // so far, in the one call that may be under way

/// Small tensors may be tables that code fills in and reads, but a deep model has very many.
bool should_lack_values(const c10::IValue& size) {
  double elements = 1;
  for (const int64_t extent : size.isIntList() ? size.toIntVector() : std::vector<int64_t>())
    elements *= static_cast<double>(extent);
  if (elements > (real_elements < 1 << 20 ? 4096 : 16)) return true;
  real_elements += elements;
  return false;
}

void run_on_shapes(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  const auto arguments = std::span(*stack).last(schema.arguments().size());
  const auto size = schema.argumentIndexWithName("size");
  const auto device = schema.argumentIndexWithName("device");
  if (size && device && should_lack_values(arguments[*size])) arguments[*device] = at::Device(at::kMeta);
  const c10::impl::ExcludeDispatchKeyGuard below(shapes_only_key);
  op.callBoxed(stack);
  for (const c10::IValue& result : std::span(*stack).last(schema.returns().size())) {
    if (result.isTensor() && result.toTensor().defined() && result.toTensor().is_meta())
      result.toTensor().storage().unsafeGetStorageImpl()->set_throw_on_mutable_data_ptr();
  }
}

}  // namespace

void with_shapes_only(const std::function<void()>& work) {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  real_elements = 0;
  torch::Library library(torch::Library::IMPL, "_", shapes_only_key, __FILE__, __LINE__);
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&run_on_shapes>());
  const c10::impl::IncludeDispatchKeyGuard on_this_thread(shapes_only_key);
  work();
}

}  // namespace graphfit
