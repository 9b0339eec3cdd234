#include "io/numpy.h"

#include <array>
#include <bit>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "core/unicode.h"

namespace graphfit {
namespace {

static_assert(std::endian::native == std::endian::little);

std::optional<at::ScalarType> numpy_scalar_type(std::string_view code) {
  static const std::map<std::string_view, at::ScalarType> types{
      {"f2", at::kHalf},   {"f4", at::kFloat},  {"f8", at::kDouble}, {"i1", at::kChar},
      {"i2", at::kShort},  {"i4", at::kInt},    {"i8", at::kLong},   {"u1", at::kByte},
      {"u2", at::kUInt16}, {"u4", at::kUInt32}, {"u8", at::kUInt64}, {"b1", at::kByte}};
  const auto found = types.find(code);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

/// Fixed-length strings, padded with zeros.
std::vector<std::string> decode_strings(const Tensor& characters, int64_t length) {
  const auto codes = to_vector<int64_t>(characters);
  std::vector<std::string> strings(codes.size() / length);
  for (size_t i = 0; i < codes.size(); ++i) {
    const bool is_valid = codes[i] > 0 && codes[i] <= 0x10FFFF && (codes[i] < 0xD800 || codes[i] >= 0xE000);
    if (codes[i] != 0) append_utf8(strings[i / length], is_valid ? static_cast<char32_t>(codes[i]) : U'\uFFFD');
  }
  return strings;
}

/// The text between `open` and `close` after `key` in the header, which is a Python dict literal.
std::string_view header_value(std::string_view header, std::string_view key, std::string_view open,
                              std::string_view close) {
  const size_t found = header.find(key);
  const size_t start = header.find_first_of(open, header.find(':', found));
  if (start == std::string_view::npos) return {};
  return trim(header.substr(start + 1, header.find_first_of(close, start + 1) - start - 1));
}

ArrayLayout parse_npy_header(const std::string& name, std::string_view header) {
  ArrayLayout layout{std::string(header_value(header, "descr", "'\"[", "'\"")),
                     {},
                     header_value(header, "fortran_order", ":", ",}") == "True"};
  bool valid = !layout.descr.empty() && header.find("shape") != std::string_view::npos;
  for (std::string extent : split_text(header_value(header, "shape", "(", ")"), ',')) {
    std::erase(extent, 'L');  // Python 2
    if (trim(extent).empty()) continue;
    layout.shape.push_back(parse_integer(trim(extent)).value_or(-1));
    valid = valid && layout.shape.back() >= 0;
  }
  if (!valid) fail("{}: does not describe a plain array: {}. Save one with numpy.save.", name, excerpt(header));
  return layout;
}

}  // namespace

NumpyArray decode_array(const std::string& name, const ArrayLayout& layout, int64_t available,
                        const std::function<void(std::span<char>)>& read) {
  const std::string_view code = std::string_view(layout.descr).substr(layout.descr.empty() ? 0 : 1);
  if (code.starts_with('O')) return {};
  const bool is_text = code.starts_with('U') || code.starts_with('S');
  const int64_t length = is_text ? parse_integer(code.substr(1)).value_or(0) : 1;
  const auto type = is_text ? std::optional(code.starts_with('U') ? at::kInt : at::kByte) : numpy_scalar_type(code);
  if (!type || length < 1) fail("{}: has the dtype {}. Save numbers or strings.", name, excerpt(layout.descr));

  const auto item_bytes = static_cast<int64_t>(c10::elementSize(*type));
  int64_t bytes = 0;
  bool too_large = __builtin_mul_overflow(item_bytes, length, &bytes);
  for (const int64_t extent : layout.shape)
    too_large = too_large || extent < 0 || __builtin_mul_overflow(bytes, extent, &bytes);
  if (too_large || bytes > available) {
    fail("{}: declares the shape ({}) of {}, but holds only {} bytes. Copy or download it again.", name,
         fmt::join(layout.shape, ", "), layout.descr, available);
  }

  Tensor values = at::empty({bytes / item_bytes}, *type);
  const std::span raw(static_cast<char*>(values.data_ptr()), bytes);
  read(raw);
  if (layout.descr.starts_with('>')) {
    for (int64_t at = 0; at < bytes; at += item_bytes) std::ranges::reverse(raw.subspan(at, item_bytes));
  }
  if (is_text) return {{}, decode_strings(values, length)};
  if (c10::isBarebonesUnsignedType(*type)) values = values.to(at::kLong);  // few ops take them
  if (!layout.fortran_order) return {values.view(layout.shape), {}};
  const std::vector<int64_t> reversed(layout.shape.rbegin(), layout.shape.rend());
  std::vector<int64_t> axes(reversed.size());
  std::iota(axes.rbegin(), axes.rend(), 0);
  return {values.view(reversed).permute(axes).contiguous(), {}};
}

NumpyArray read_npy(ByteStream& stream) {
  std::array<char, 8> magic{};
  stream.read_exactly(magic);
  if (std::string_view(magic.data(), 6) != "\x93NUMPY") fail("{}: is not a NumPy array.", stream.name());
  const size_t length_bytes = magic[6] == 1 ? 2 : 4;
  uint32_t header_bytes = 0;
  stream.read_exactly({reinterpret_cast<char*>(&header_bytes), length_bytes});
  if (header_bytes > 65535)
    fail("{}: has a header of {} bytes, so it is not a plain array.", stream.name(), header_bytes);
  std::string header(header_bytes, '\0');
  stream.read_exactly(header);
  const ArrayLayout layout = parse_npy_header(stream.name(), header);

  if (const auto size = stream.size()) {
    const auto before_data = static_cast<int64_t>(magic.size() + length_bytes + header_bytes);
    return decode_array(stream.name(), layout, *size - before_data, [&](std::span<char> out) {
      stream.read_exactly(out);
      stream.read(magic);  // an archive checks its checksum on reaching the end
    });
  }
  const std::string data = stream.read_all();
  return decode_array(stream.name(), layout, std::ssize(data),
                      [&](std::span<char> out) { data.copy(out.data(), out.size()); });
}

}  // namespace graphfit
