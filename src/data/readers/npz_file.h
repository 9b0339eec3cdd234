#pragma once

#include <set>

#include "core/fail.h"
#include "core/tensors.h"
#include "graphfit/data/dataset.h"
#include "io/file_set.h"
#include "io/numpy.h"

namespace graphfit {

/// A .npz file, or a folder of .npy files.
class NpzFile {
 public:
  explicit NpzFile(const std::filesystem::path& path) : files_(path) {}

  std::string name() const { return files_.path().string(); }
  std::vector<std::string> members() const { return files_.names_ending_in(".npy"); }
  bool has(const std::string& array) const { return files_.has(array + ".npy"); }
  NumpyArray read(const std::string& array) const {
    read_.insert(array + ".npy");
    return read_npy(*files_.open(array + ".npy"));
  }
  void warn_of_unread() const {
    std::vector<std::string> unread = members();
    std::erase_if(unread, [&](const std::string& member) { return read_.contains(member); });
    if (!unread.empty()) warn(fmt::format("{}: these arrays are not used: {}.", name(), fmt::join(unread, ", ")));
  }

  Tensor numbers(const std::string& array) const {
    Tensor values = read(array).numbers;
    if (!values.defined() || values.dim() == 0) fail("{}: \"{}\" must be an array of numbers.", name(), array);
    return values;
  }
  std::vector<std::string> strings(const std::string& array) const {
    return has(array) ? read(array).strings : std::vector<std::string>{};
  }
  std::pair<int64_t, int64_t> shape(const std::string& matrix) const {
    const auto extents = to_vector<int64_t>(numbers(matrix + "_shape"));
    if (extents.size() != 2) fail("{}: \"{}_shape\" must be two numbers.", name(), matrix);
    return {extents[0], extents[1]};
  }

 private:
  FileSet files_;
  mutable std::set<std::string> read_;
};

/// From train_mask and its kin, each with a value for each of the `count` rows. Of several splits, it takes the first.
void add_npz_split(DatasetBuilder& builder, const NpzFile& file, Level level, int64_t count);

/// The arrays of PyG's `Data` or `Batch`, or those that `graphfit convert` takes.
Dataset read_named_arrays(const NpzFile& file);

}  // namespace graphfit
