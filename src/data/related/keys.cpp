#include "data/related/keys.h"

#include "core/text.h"
#include "io/scratch.h"

namespace graphfit {

Keys Keys::of(int64_t rows, const std::function<std::string_view(int64_t)>& text_at) {
  Keys keys{{}, empty_outside_budget({rows}, at::kLong)};
  auto* ends = keys.ends.data_ptr<int64_t>();
  int64_t bytes = 0;
  for (int64_t row = 0; row < rows; ++row) ends[row] = bytes += std::ssize(text_at(row));
  keys.bytes = empty_outside_budget({bytes}, at::kByte);
  auto* out = static_cast<char*>(keys.bytes.data_ptr());
  for (int64_t row = 0; row < rows; ++row) out = std::ranges::copy(text_at(row), out).out;
  return keys;
}

std::string_view Keys::operator[](int64_t row) const {
  const auto* end = ends.const_data_ptr<int64_t>() + row;
  const int64_t first = row == 0 ? 0 : end[-1];
  return {static_cast<const char*>(bytes.const_data_ptr()) + first, static_cast<size_t>(*end - first)};
}

std::string_view plain_key(std::string_view cell) {
  cell = trim(cell);
  return cell.ends_with(".0") && parse_integer(cell.substr(0, cell.size() - 2)) ? cell.substr(0, cell.size() - 2)
                                                                                : cell;
}

}  // namespace graphfit
