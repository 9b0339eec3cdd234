#include "io/numpy.h"

#include <array>
#include <bit>

#include <fcntl.h>
#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "core/unicode.h"
#include "io/mapped_file.h"
#include "io/output_file.h"

namespace graphfit {
namespace {

static_assert(std::endian::native == std::endian::little);

const std::map<std::string_view, at::ScalarType>& numpy_types() {
  static const std::map<std::string_view, at::ScalarType> types{
      {"f2", at::kHalf},   {"f4", at::kFloat},  {"f8", at::kDouble}, {"i1", at::kChar},
      {"i2", at::kShort},  {"i4", at::kInt},    {"i8", at::kLong},   {"u1", at::kByte},
      {"u2", at::kUInt16}, {"u4", at::kUInt32}, {"u8", at::kUInt64}, {"b1", at::kByte}};
  return types;
}

std::optional<at::ScalarType> numpy_scalar_type(std::string_view code) {
  const auto found = numpy_types().find(code);
  return found == numpy_types().end() ? std::nullopt : std::optional(found->second);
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

/// With the offset of the data.
std::pair<ArrayLayout, int64_t> read_npy_header(ByteStream& stream) {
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
  return {parse_npy_header(stream.name(), header), magic.size() + length_bytes + header_bytes};
}

constexpr int64_t written_header_bytes = 128;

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
  const auto [layout, before_data] = read_npy_header(stream);
  if (const auto size = stream.size()) {
    return decode_array(stream.name(), layout, *size - before_data, [&](std::span<char> out) {
      stream.read_exactly(out);
      std::array<char, 8> beyond{};
      stream.read(beyond);  // an archive checks its checksum on reaching the end
    });
  }
  const std::string data = stream.read_all();
  return decode_array(stream.name(), layout, std::ssize(data),
                      [&](std::span<char> out) { data.copy(out.data(), out.size()); });
}

StoredTensor map_npy(const std::filesystem::path& path) {
  const auto [layout, before_data] = read_npy_header(*open_file(path));
  const auto type = numpy_scalar_type(layout.descr.substr(1));
  if (layout.descr.find_first_of("USO") != std::string::npos)
    fail("{}: holds strings or objects. Save numbers, such as those of numpy.unique with return_inverse.",
         path.string());
  if (!type || layout.descr.starts_with('>') || layout.shape.empty())
    fail("{}: has the dtype {} and {} dimensions. Save an array of little-endian numbers.", path.string(),
         excerpt(layout.descr), layout.shape.size());
  const Tensor data = map_file(path).slice(0, before_data);
  auto stored = StoredTensor::within(data, *type, layout.shape);
  if (stored && layout.fortran_order) {
    std::vector<int64_t> strides(layout.shape.size());
    std::exclusive_scan(layout.shape.begin(), layout.shape.end(), strides.begin(), int64_t{1}, std::multiplies{});
    stored = StoredTensor::within(data, *type, layout.shape, strides);
  }
  if (!stored) {
    fail("{}: declares the shape ({}) of {}, but holds only {} bytes. Copy or download it again.", path.string(),
         fmt::join(layout.shape, ", "), layout.descr, data.numel());
  }
  return *stored;
}

NpyWriter::NpyWriter(std::filesystem::path path, at::ScalarType type, at::IntArrayRef row_shape)
    : path_(std::move(path)),
      file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)),
      type_(type),
      bytes_(written_header_bytes) {
  check_written(path_, file_ ? 0 : errno);
  shape_.insert(shape_.end(), row_shape.begin(), row_shape.end());
}

void NpyWriter::write_at(std::string_view bytes, int64_t offset) const {
  check_written(path_, write_all(file_, bytes, offset));
}

void NpyWriter::append(const Tensor& rows) {
  const Tensor dense = rows.to(type_).contiguous();
  write_at(bytes_of(dense), bytes_);
  bytes_ += static_cast<int64_t>(dense.nbytes());
  shape_[0] += dense.size(0);
}

void NpyWriter::finish() {
  const auto code = std::ranges::find_if(numpy_types(), [&](const auto& entry) { return entry.second == type_; });
  const std::string layout =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({},)}}", code->first, fmt::join(shape_, ", "));
  std::string header("\x93NUMPY\x01\0?\0", 10);
  header[8] = written_header_bytes - 10;
  write_at(fmt::format("{:<{}}\n", "", written_header_bytes - 1).replace(0, 10 + layout.size(), header + layout), 0);
  check_written(path_, fsync(file_.number()) == 0 ? 0 : errno);
}

}  // namespace graphfit
