#include "io/pickled_arrays.h"

#include <caffe2/serialize/inline_container.h>
#include <unicode/unistr.h>

#include <sstream>

#include "core/fail.h"
#include "io/numpy.h"

namespace graphfit {
namespace {

/// Python 3 writes bytes into a pickle of protocol 2 as a call that encodes a text as Latin-1.
std::string bytes_in(const Pickle& pickle, const Pickle::Value& value) {
  if (value.type == Pickle::Value::Type::bytes) return std::string(value.text);
  const std::string_view text = pickle.item(value.arguments, 0).text;
  if (text.size() > INT32_MAX) pickle.fail_shape();
  const auto letters = icu::UnicodeString::fromUTF8({text.data(), static_cast<int32_t>(text.size())});
  std::string bytes(letters.length(), '\0');
  letters.extract(0, letters.length(), bytes.data(), bytes.size(), "ISO-8859-1");
  return bytes;
}

/// The pickle of what was saved, and perhaps more after it.
std::string saved_pickle(const std::string& name, std::string file) try {
  if (!file.starts_with("PK")) {
    for (int header = 0; header < 3; ++header) file.erase(0, Pickle(name, file.substr(0, 1 << 12), {}).length());
    return file;
  }
  std::istringstream stream(std::move(file));
  const auto [bytes, size] = caffe2::serialize::PyTorchStreamReader(&stream).getRecord("data.pkl");
  return {static_cast<const char*>(bytes.get()), size};
} catch (const c10::Error&) {
  fail("{}: is cut short or damaged. Copy or download it again.", name);
}

}  // namespace

// An ndarray's state is (version, shape, dtype, is_fortran, bytes).
Tensor pickled_array(const Pickle& pickle, const Pickle::Value& array) {
  const Pickle::Value& dtype = pickle.item(array.state, 2);
  ArrayLayout layout{fmt::format("{}{}", pickle.item(dtype.state, 1).text, pickle.item(dtype.arguments, 0).text),
                     {},
                     pickle.integer(pickle.item(array.state, 3)) != 0};
  for (const Pickle::Value* extent : pickle.item(array.state, 1).items) layout.shape.push_back(pickle.integer(*extent));
  const std::string bytes = bytes_in(pickle, pickle.item(array.state, 4));
  Tensor numbers = decode_array(pickle.name(), layout, std::ssize(bytes), [&](std::span<char> out) {
                     bytes.copy(out.data(), out.size());
                   }).numbers;
  if (!numbers.defined()) pickle.fail_shape();
  return numbers;
}

TensorMap read_saved_arrays(ByteStream& stream) {
  const Pickle pickle(stream.name(), saved_pickle(stream.name(), stream.read_all()),
                      {"numpy.core.multiarray._reconstruct", "numpy._core.multiarray._reconstruct", "numpy.ndarray",
                       "numpy.dtype", "_codecs.encode"});
  TensorMap arrays;
  for (size_t i = 0; i < pickle.root().items.size(); i += 2) {
    if (const Pickle::Value& value = pickle.item(&pickle.root(), i + 1); value.text.ends_with("_reconstruct"))
      arrays[std::string(pickle.item(&pickle.root(), i).text)] = pickled_array(pickle, value);
  }
  return arrays;
}

}  // namespace graphfit
