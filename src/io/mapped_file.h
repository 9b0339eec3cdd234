#pragma once

#include <filesystem>
#include <string_view>

#include "graphfit/core/tensor.h"
#include "io/descriptor.h"

// A mapped file's pages belong to the system, which takes them back when it needs to. They are outside any budget.
namespace graphfit {

/// uint8 [bytes], which must not be written to.
Tensor map_file(const std::filesystem::path& path);
Tensor map_file(const Descriptor& file, const std::filesystem::path& name);

/// A file with no name, on a disk and never in a file system that lives in memory.
Descriptor open_scratch_file();

/// The bytes of a contiguous CPU tensor.
inline std::string_view bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()};
}

}  // namespace graphfit
