#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "graphfit/core/tensor.h"
#include "io/byte_stream.h"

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

}  // namespace graphfit
