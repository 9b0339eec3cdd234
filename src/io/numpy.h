#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "graphfit/core/tensor.h"
#include "io/byte_stream.h"
#include "io/descriptor.h"
#include "io/stored_tensor.h"

namespace graphfit {

/// How NumPy stores an array, in .npy files and in pickles.
struct ArrayLayout {
  std::string descr;  ///< such as "<f4"
  std::vector<int64_t> shape;
  bool fortran_order = false;
};

/// Numbers as a contiguous tensor, or strings. An array of Python objects gives neither: it is never unpickled.
struct NumpyArray {
  Tensor numbers;
  std::vector<std::string> strings;
};

/// Checks the layout against the `available` bytes before allocating, then has `read` fill the buffer.
NumpyArray decode_array(const std::string& name, const ArrayLayout& layout, int64_t available,
                        const std::function<void(std::span<char>)>& read);

NumpyArray read_npy(ByteStream& stream);

/// An array of numbers in a mapped file.
StoredTensor map_npy(const std::filesystem::path& path);

/// Writes a .npy file row by row. Failures throw `Error`.
class NpyWriter {
 public:
  NpyWriter(std::filesystem::path path, at::ScalarType type, at::IntArrayRef row_shape = {});

  /// Converts them to the file's type.
  void append(const Tensor& rows);
  void finish();

 private:
  void write_at(std::string_view bytes, int64_t offset) const;

  std::filesystem::path path_;
  Descriptor file_;
  at::ScalarType type_;
  std::vector<int64_t> shape_{0};
  int64_t bytes_;
};

}  // namespace graphfit
