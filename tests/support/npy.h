#pragma once

// NumPy's files, written by hand.

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <vector>

namespace graphfit::test {

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline std::string npy(const std::string& descr, const std::string& shape, const std::string& data,
                       bool fortran = false) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", descr,
                                         fortran ? "True" : "False", shape);
  return std::string("\x93NUMPY\x01\x00", 8) + bytes_of<uint16_t>({static_cast<uint16_t>(header.size())}) + header +
         data;
}

}  // namespace graphfit::test
