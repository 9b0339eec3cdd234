#include "exec/sweep/shelf.h"

#include <ATen/ATen.h>

#include "memory/device_memory.h"

namespace graphfit {

Shelf::Table::Table(Shelf& shelf, int64_t rows, const Tensor& like) : shelf_(shelf) {
  at::DimVector shape(like.sizes());
  shape[0] = rows;
  const int64_t bytes = c10::multiply_integers(shape) * like.element_size();
  const DeviceMemory* host = shelf.device_.is_cpu() ? nullptr : memory_of(at::kCPU);
  if (shelf.is_rehearsal_) {
    values_ = at::zeros({}, like.scalar_type()).expand(shape);
  } else if (bytes <= shelf.device_bytes_) {
    values_ = at::empty(shape, like.options().device(shelf.device_));
    shelf.device_bytes_ -= bytes;
    is_on_device_ = true;
  } else if (host != nullptr && bytes < (host->available() - host->used()) / 2) {
    values_ = at::empty(shape, like.scalar_type());
  } else {
    values_ = shelf.scratch_->empty(shape, like.scalar_type());
  }
  bytes_ = bytes;
  shelf.peak_bytes_ = std::max(shelf.peak_bytes_, shelf.bytes_ += bytes);
}

Shelf::Table::~Table() {
  shelf_.bytes_ -= bytes_;
  if (is_on_device_) shelf_.device_bytes_ += bytes_;
}

Tensor Shelf::Table::read(const Rows& rows) const {
  if (!shelf_.is_rehearsal_ || !rows.indices.defined()) return rows.of(values_).to(shelf_.device_);
  at::DimVector shape(values_.sizes());
  shape[0] = rows.size();
  return at::zeros(shape, values_.options().device(shelf_.device_));
}

void Shelf::Table::write(int64_t first, const Tensor& rows) const {
  if (!shelf_.is_rehearsal_) values_.narrow(0, first, rows.size(0)).copy_(rows.detach());
}

void Shelf::Table::add(const Rows& rows, const Tensor& added) const {
  if (!shelf_.is_rehearsal_) rows.add_to(values_, added);
}

void Shelf::Table::zero() const {
  if (!shelf_.is_rehearsal_) values_.zero_();
}

}  // namespace graphfit
