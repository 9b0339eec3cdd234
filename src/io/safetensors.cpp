// The format: the length of a JSON header as 8 little-endian bytes, the header, then every tensor's bytes.

#include "graphfit/io/safetensors.h"

#include <ATen/ATen.h>

#include <array>
#include <nlohmann/json.hpp>

#include <cstring>
#include "core/fail.h"
#include "io/mapped_file.h"
#include "io/output_file.h"
#include "io/safetensors_file.h"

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

struct HeaderEntry {
  std::string name;
  at::ScalarType type;
  std::vector<int64_t> shape;
  std::pair<int64_t, int64_t> range;
};

[[noreturn]] void fail_safetensors(const std::filesystem::path& path, std::string_view reason) {
  fail("{}: is not a valid safetensors file: {}.", path.string(), reason);
}

std::vector<HeaderEntry> parse_safetensors_header(const std::filesystem::path& path, std::string_view text) {
  std::vector<HeaderEntry> stored;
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
  std::ranges::sort(stored, {}, &HeaderEntry::range);
  return stored;
}

std::string_view header_of(const std::filesystem::path& path, const Tensor& file) {
  check_not_a_pointer(path, file);
  int64_t length = -1;
  if (file.numel() >= 8) std::memcpy(&length, file.const_data_ptr(), sizeof length);
  if (length < 0 || length > file.numel() - 8) fail_safetensors(path, "its header is longer than the file");
  return bytes_of(file).substr(8, length);
}

}  // namespace

void save_safetensors(const std::filesystem::path& path, const TensorMap& tensors) {
  write_safetensors(path, tensors, {});
}

SafetensorsMetadata read_safetensors_metadata(const std::filesystem::path& path) try {
  return nlohmann::json::parse(header_of(path, map_file(path))).value("__metadata__", SafetensorsMetadata());
} catch (const nlohmann::json::exception& error) {
  fail_safetensors(path, error.what());
}

void write_safetensors(const std::filesystem::path& path, const TensorMap& tensors, SafetensorsMetadata metadata,
                       const std::filesystem::path& previous) {
  metadata["format"] = "pt";
  nlohmann::json header = {{"__metadata__", metadata}};
  // The widest types first, so that every tensor is aligned in the file.
  std::vector<std::pair<std::string, Tensor>> in_order(tensors.begin(), tensors.end());
  std::ranges::stable_sort(in_order, std::greater{}, [](const auto& named) { return named.second.element_size(); });
  std::vector<Tensor> on_cpu;
  std::vector<std::string_view> pieces(2);
  size_t offset = 0;
  for (const auto& [name, tensor] : in_order) {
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
  write_atomically(path, pieces, previous);
}

StoredTensors map_safetensors(const std::filesystem::path& path) {
  const Tensor file = map_file(path);
  const std::string_view header = header_of(path, file);
  const Tensor data = file.slice(0, 8 + std::ssize(header));

  StoredTensors tensors;
  int64_t offset = 0;
  for (const HeaderEntry& entry : parse_safetensors_header(path, header)) {
    const auto [first, end] = entry.range;
    const auto stored = StoredTensor::within(data.slice(0, offset), entry.type, entry.shape);
    if (!stored || first != offset || end != offset + stored->bytes().numel())
      fail_safetensors(path, entry.name + " does not fit the file");
    tensors.emplace(entry.name, *stored);
    offset = end;
  }
  return tensors;
}

TensorMap load_safetensors(const std::filesystem::path& path) {
  TensorMap tensors;
  for (const auto& [name, stored] : map_safetensors(path)) tensors[name] = stored.copy();
  return tensors;
}

}  // namespace graphfit
