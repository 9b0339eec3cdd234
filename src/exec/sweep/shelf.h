#pragma once

#include "core/rows.h"
#include "io/scratch.h"

namespace graphfit {

/// Where tensors wait between the segments of a sweep: on the device up to a number of bytes, then in the host's memory
/// if that is another and has room, and then in a temporary file.
class Shelf {
 public:
  /// A rehearsal only counts. Its tensors are zeros that take no memory and ignore what is written.
  Shelf(at::Device device, int64_t device_bytes, std::shared_ptr<ScratchSpace> scratch, bool is_rehearsal)
      : device_(device), device_bytes_(device_bytes), scratch_(std::move(scratch)), is_rehearsal_(is_rehearsal) {}

  /// It must not outlive its shelf, though its `values` may.
  class Table {
   public:
    /// Uninitialised, with `rows` that are shaped like those of `like`.
    Table(Shelf& shelf, int64_t rows, const Tensor& like);
    /// For a tensor that is there already.
    Table(Shelf& shelf, Tensor values) : shelf_(shelf), values_(std::move(values)) {}
    Table(const Table&) = delete;
    Table& operator=(const Table&) = delete;
    ~Table();

    const Tensor& values() const { return values_; }
    /// On the device.
    Tensor read(const Rows& rows) const;
    void write(int64_t first, const Tensor& rows) const;
    void add(const Rows& rows, const Tensor& added) const;
    void zero() const;

   private:
    Shelf& shelf_;
    Tensor values_;
    int64_t bytes_ = 0;
    bool is_on_device_ = false;
  };

  /// The most that its tables have held at once, wherever they were.
  int64_t peak_bytes() const { return peak_bytes_; }

 private:
  at::Device device_;
  int64_t device_bytes_;  // that are left
  std::shared_ptr<ScratchSpace> scratch_;
  bool is_rehearsal_;
  int64_t bytes_ = 0;
  int64_t peak_bytes_ = 0;
};

}  // namespace graphfit
