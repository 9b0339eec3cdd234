#include <ATen/ATen.h>

#include "core/fail.h"
#include "ranks/collectives.h"

namespace graphfit {

std::string_view Message::next(size_t size) {
  if (size > bytes_.size() - read_)
    fail<Error>("the ranks have fallen out of step. Each must make the same calls, in the same order.");
  return std::string_view(bytes_).substr(std::exchange(read_, read_ + size), size);
}

Message& Message::put_text(std::string_view text) {
  put(text.size()).bytes_.append(text);
  return *this;
}

Message& Message::put_tensor(const Tensor& tensor) {
  put(tensor.defined());
  if (!tensor.defined()) return *this;
  put(tensor.scalar_type()).put_all(tensor.sizes().vec());
  std::vector<char> dense(tensor.nbytes());
  if (!dense.empty()) at::from_blob(dense.data(), tensor.sizes(), tensor.scalar_type()).copy_(tensor.detach());
  return put_text({dense.data(), dense.size()});
}

Tensor Message::take_tensor() {
  if (!take<bool>()) return {};
  const auto type = take<at::ScalarType>();
  const std::vector<int64_t> shape = take_all<int64_t>();
  const std::string_view bytes = next(take<size_t>());
  if (bytes.empty()) return at::empty(shape, type);
  const auto dense = std::make_shared<std::vector<char>>(bytes.begin(), bytes.end());
  return at::from_blob(dense->data(), shape, [dense](void* /*start*/) {}, type);
}

}  // namespace graphfit
