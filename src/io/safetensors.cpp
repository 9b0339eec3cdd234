// The format: the length of a JSON header as 8 little-endian bytes, the header, then every tensor's bytes.

#include "graphfit/io/safetensors.h"

#include <ATen/ATen.h>

#include <array>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "io/byte_stream.h"
#include "io/output_file.h"

namespace graphfit {
namespace {

using NamedType = std::pair<std::string_view, at::ScalarType>;
constexpr std::array<NamedType, 10> safetensors_types{{{"F64", at::kDouble},
                                                       {"F32", at::kFloat},
                                                       {"F16", at::kHalf},
                                                       {"BF16", at::kBFloat16},
                                                       {"I64", at::kLong},
                                                       {"I32", at::kInt},
                                                       {"I16", at::kShort},
                                                       {"I8", at::kChar},
                                                       {"U8", at::kByte},
                                                       {"BOOL", at::kBool}}};

struct StoredTensor {
  std::string name;
  at::ScalarType type;
  std::vector<int64_t> shape;
  std::pair<int64_t, int64_t> range;
};

[[noreturn]] void fail_safetensors(const std::filesystem::path& path, std::string_view reason) {
  fail("{}: is not a valid safetensors file: {}.", path.string(), reason);
}

std::vector<StoredTensor> parse_safetensors_header(const std::filesystem::path& path, const std::string& text) {
  std::vector<StoredTensor> stored;
  try {
    const auto header = nlohmann::json::parse(text);
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") continue;
      const auto* type = std::ranges::find(safetensors_types, entry.at("dtype").get<std::string>(), &NamedType::first);
      if (type == safetensors_types.end()) fail_safetensors(path, name + " has an unknown dtype");
      stored.push_back({name, type->second, entry.at("shape"), entry.at("data_offsets")});
    }
  } catch (const nlohmann::json::exception& error) {
    fail_safetensors(path, error.what());
  }
  std::ranges::sort(stored, {}, &StoredTensor::range);
  return stored;
}

}  // namespace

void save_safetensors(const std::filesystem::path& path, const TensorMap& tensors) {
  nlohmann::json header = {{"__metadata__", {{"format", "pt"}}}};
  std::vector<Tensor> on_cpu;
  std::vector<std::string_view> pieces(2);
  size_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    const auto* type = std::ranges::find(safetensors_types, tensor.scalar_type(), &NamedType::second);
    if (type == safetensors_types.end()) fail("{} is a {}, which safetensors cannot hold.", name, tensor.toString());
    const Tensor& dense = on_cpu.emplace_back(tensor.detach().cpu().contiguous());
    header[name] = {
        {"dtype", type->first}, {"shape", dense.sizes().vec()}, {"data_offsets", {offset, offset + dense.nbytes()}}};
    pieces.emplace_back(static_cast<const char*>(dense.const_data_ptr()), dense.nbytes());
    offset += dense.nbytes();
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t length = text.size();
  pieces[0] = {reinterpret_cast<const char*>(&length), sizeof length};
  pieces[1] = text;
  write_atomically(path, pieces);
}

TensorMap load_safetensors(const std::filesystem::path& path) {
  const auto file = open_file(path);
  int64_t length = 0;
  file->read_exactly({reinterpret_cast<char*>(&length), sizeof length});
  const int64_t after_length = file->size().value_or(0) - 8;
  if (length < 0 || length > after_length) fail_safetensors(path, "its header is longer than the file");
  std::string text(length, '\0');
  file->read_exactly(text);

  TensorMap tensors;
  int64_t offset = 0;
  for (const StoredTensor& stored : parse_safetensors_header(path, text)) {
    auto bytes = static_cast<int64_t>(c10::elementSize(stored.type));
    bool valid =
        stored.range.first == offset && stored.range.second >= offset && stored.range.second <= after_length - length;
    for (const int64_t extent : stored.shape)
      valid = valid && extent >= 0 && !__builtin_mul_overflow(bytes, extent, &bytes);
    if (!valid || bytes != stored.range.second - offset) fail_safetensors(path, stored.name + " does not fit the file");
    const Tensor& tensor = tensors[stored.name] = at::empty(stored.shape, stored.type);
    file->read_exactly({static_cast<char*>(tensor.data_ptr()), tensor.nbytes()});
    offset += bytes;
  }
  return tensors;
}

}  // namespace graphfit
