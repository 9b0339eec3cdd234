// Both formats hold a pickle of the dictionary, in which each tensor is a view of a storage that has a key. The zip
// file has a member for each storage. The older format has three pickles before that one, and after it a pickled list
// of keys and then, for each key, a count and the elements.

#include <ATen/ATen.h>
#include <caffe2/serialize/inline_container.h>

#include <cstring>

#include "core/fail.h"
#include "io/mapped_file.h"
#include "io/pickle.h"
#include "io/stored_tensor.h"

namespace graphfit {
namespace {

using StorageClass = std::pair<std::string_view, at::ScalarType>;
constexpr std::array<StorageClass, 10> storage_classes{{{"torch.DoubleStorage", at::kDouble},
                                                        {"torch.FloatStorage", at::kFloat},
                                                        {"torch.HalfStorage", at::kHalf},
                                                        {"torch.BFloat16Storage", at::kBFloat16},
                                                        {"torch.LongStorage", at::kLong},
                                                        {"torch.IntStorage", at::kInt},
                                                        {"torch.ShortStorage", at::kShort},
                                                        {"torch.CharStorage", at::kChar},
                                                        {"torch.ByteStorage", at::kByte},
                                                        {"torch.BoolStorage", at::kBool}}};

std::vector<std::string_view> checkpoint_classes() {
  std::vector<std::string_view> names{"collections.OrderedDict", "torch._utils._rebuild_tensor_v2",
                                      "torch._utils._rebuild_parameter"};
  std::ranges::transform(storage_classes, std::back_inserter(names), &StorageClass::first);
  return names;
}

struct PickledTensor {
  std::string name;
  std::string storage;
  at::ScalarType type;
  int64_t offset;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
};

std::vector<PickledTensor> pickled_tensors(const Pickle& pickle) {
  const auto integers = [&](const Pickle::Value& tuple) {
    std::vector<int64_t> values(tuple.items.size());
    std::ranges::transform(tuple.items, values.begin(), [&](const auto* item) { return pickle.integer(*item); });
    return values;
  };
  std::vector<PickledTensor> tensors;
  for (size_t i = 0; i < pickle.root().items.size(); i += 2) {
    const Pickle::Value* value = &pickle.item(&pickle.root(), i + 1);
    if (value->text.ends_with("_rebuild_parameter")) value = &pickle.item(value->arguments, 0);
    if (!value->text.ends_with("_rebuild_tensor_v2")) continue;
    const auto argument = [&](size_t index) -> const Pickle::Value& { return pickle.item(value->arguments, index); };
    std::string name(pickle.item(&argument(0), 1).text);
    std::ranges::replace(name, '\n', '.');
    const auto* type = std::ranges::find(storage_classes, name, &StorageClass::first);
    if (type == storage_classes.end()) pickle.fail_shape();
    tensors.push_back({std::string(pickle.item(&pickle.root(), i).text), std::string(pickle.item(&argument(0), 2).text),
                       type->second, pickle.integer(argument(1)), integers(argument(2)), integers(argument(3))});
  }
  return tensors;
}

struct Checkpoint {
  std::vector<PickledTensor> tensors;
  std::map<std::string, Tensor> storages;  ///< uint8
};

Checkpoint read_zipped_checkpoint(const std::filesystem::path& path, const Tensor& file) try {
  caffe2::serialize::PyTorchStreamReader zip(path.string());
  const auto member = [&](const std::string& name) {
    const auto start = static_cast<int64_t>(zip.getRecordOffset(name));
    // A member that is stored as it is has the same size in its local header as unpacked.
    if (bytes_of(file).substr(zip.getRecordHeaderOffset(name) + 8, 2) != std::string_view("\0\0", 2))
      fail("{}: was compressed after torch.save wrote it. Save it again, best as safetensors.", path.string());
    return file.narrow(0, start, static_cast<int64_t>(zip.getRecordSize(name)));
  };
  Checkpoint checkpoint{pickled_tensors(Pickle(path, std::string(bytes_of(member("data.pkl"))), checkpoint_classes())),
                        {}};
  for (const PickledTensor& tensor : checkpoint.tensors)
    checkpoint.storages[tensor.storage] = member("data/" + tensor.storage);
  return checkpoint;
} catch (const c10::Error&) {
  fail("{}: is cut short or damaged. Copy or download it again.", path.string());
}

Checkpoint read_plain_checkpoint(const std::filesystem::path& path, const Tensor& file) {
  constexpr size_t most_pickle_bytes = size_t{8} << 20U;
  int64_t offset = 0;
  const auto next_pickle = [&](const std::function<void(const Pickle&)>& visit) {
    const Pickle pickle(path, std::string(bytes_of(file).substr(offset, most_pickle_bytes)), checkpoint_classes());
    offset += static_cast<int64_t>(pickle.length());
    if (visit) visit(pickle);
  };
  Checkpoint checkpoint;
  for (int header = 0; header < 3; ++header) next_pickle({});
  next_pickle([&](const Pickle& pickle) { checkpoint.tensors = pickled_tensors(pickle); });
  next_pickle([&](const Pickle& keys) {
    for (const Pickle::Value* key : keys.root().items) {
      const auto user = std::ranges::find(checkpoint.tensors, key->text, &PickledTensor::storage);
      if (user == checkpoint.tensors.end()) keys.fail_shape();
      const auto element = static_cast<int64_t>(c10::elementSize(user->type));
      int64_t count = -1;
      if (offset + 8 <= file.numel()) std::memcpy(&count, &bytes_of(file)[offset], sizeof count);
      if (count < 0 || count > (file.numel() - offset - 8) / element)
        fail("{}: is cut short. Copy or download it again.", path.string());
      checkpoint.storages[user->storage] = file.narrow(0, offset + 8, count * element);
      offset += 8 + count * element;
    }
  });
  return checkpoint;
}

}  // namespace

StoredTensors map_torch_checkpoint(const std::filesystem::path& path) {
  const Tensor file = map_file(path);
  check_not_a_pointer(path, file);
  const Checkpoint checkpoint =
      bytes_of(file).starts_with("PK") ? read_zipped_checkpoint(path, file) : read_plain_checkpoint(path, file);
  StoredTensors tensors;
  for (const PickledTensor& tensor : checkpoint.tensors) {
    const auto storage = checkpoint.storages.find(tensor.storage);
    std::optional<StoredTensor> stored;
    if (storage != checkpoint.storages.end() && tensor.offset >= 0 && tensor.offset <= storage->second.numel()) {
      const int64_t start = tensor.offset * static_cast<int64_t>(c10::elementSize(tensor.type));
      stored = StoredTensor::within(storage->second.slice(0, start), tensor.type, tensor.shape, tensor.strides);
    }
    if (!stored) fail("{}: {} does not fit the file. Copy or download it again.", path.string(), tensor.name);
    tensors.emplace(tensor.name, std::move(*stored));
  }
  return tensors;
}

}  // namespace graphfit
