#include "exec/sweep/activation_store.h"

#include <ATen/ATen.h>

#include "memory/device_memory.h"

namespace graphfit {

ActivationStore::Table::Table(ActivationStore& store, int64_t rows, const Tensor& like) : store_(store) {
  at::DimVector shape(like.sizes());
  shape[0] = rows;
  const int64_t bytes = c10::multiply_integers(shape) * like.element_size();
  if (store.is_rehearsal_) {
    values_ = at::zeros({}, like.scalar_type()).expand(shape);
  } else if (bytes + store.lendable_bytes_ - store.kept_bytes_ <= store.device_bytes_ && store.make_room(bytes)) {
    values_ = at::empty(shape, like.options().device(store.device_));
    store.device_bytes_ -= bytes;
    is_on_device_ = true;
  } else if (!store.device_.is_cpu() && host_can_spare(bytes)) {
    values_ = at::empty(shape, like.scalar_type());
  } else {
    values_ = store.scratch_->empty(shape, like.scalar_type());
  }
  bytes_ = bytes;
  store.peak_bytes_ = std::max(store.peak_bytes_, store.bytes_ += bytes);
}

ActivationStore::Table::~Table() {
  store_.bytes_ -= bytes_;
  if (is_on_device_) store_.device_bytes_ += bytes_;
}

Tensor ActivationStore::Table::read(const Rows& rows) const {
  if (is_off_gpu()) {
    const auto ahead = std::ranges::find_if(uploads_, [&](const Upload& upload) {
      return upload.rows.indices.is_same(rows.indices) && upload.rows.first == rows.first &&
             upload.rows.count == rows.count;
    });
    if (ahead != uploads_.end()) {
      ahead->parcel.deliver();
      Tensor values = ahead->values;
      uploads_.erase(ahead);
      return values;
    }
    store_.finish_spills_to(values_);
    Tensor values;
    Parcel parcel(store_.device_);
    parcel.add(values_, rows, values);
    parcel.deliver();
    return values;
  }
  if (!store_.is_rehearsal_ || (!rows.indices.defined() && store_.device_.is_cpu())) return rows.of(values_);
  at::DimVector shape(values_.sizes());
  shape[0] = rows.size();
  return at::zeros(shape, values_.options().device(store_.device_));
}

void ActivationStore::Table::read_ahead(const Rows& rows) const {
  if (!is_off_gpu() || values_.numel() == 0) return;
  Loan loan = store_.borrow(rows.size() * static_cast<int64_t>(values_.nbytes()) / values_.size(0));
  if (!loan) return;
  store_.finish_spills_to(values_);
  Upload& upload = uploads_.emplace_back(rows, std::move(loan), store_.device_);
  upload.parcel.add(values_, rows, upload.values);
  upload.parcel.send_ahead();
}

void ActivationStore::Table::write(int64_t first, const Tensor& rows) const {
  if (store_.is_rehearsal_) return;
  const auto store = [place = values_.narrow(0, first, rows.size(0))](const Tensor& near) { place.copy_(near); };
  is_off_gpu() ? store_.spill(values_, rows.detach(), store) : store(rows.detach());
}

void ActivationStore::Table::add(const Rows& rows, const Tensor& added) const {
  if (store_.is_rehearsal_) return;
  // Without the indices' copy on the GPU, which would keep its whole block there.
  const auto store = [own = Rows{rows.indices, rows.first, rows.count}, table = values_](const Tensor& near) {
    own.add_to(table, near);
  };
  is_off_gpu() ? store_.spill(values_, added, store) : rows.add_to(values_, added);
}

void ActivationStore::Table::let_go(const Rows& rows) const {
  constexpr int64_t least_bytes = 16 << 20;  // a smaller table is cheaper to keep than to map again
  if (store_.is_rehearsal_ || is_on_device_ || bytes_ < least_bytes || rows.size() == 0) return;
  if (!rows.indices.defined()) return let_pages_go(rows.of(values_));
  const auto [low, high] = rows.indices.aminmax();
  let_pages_go(values_.slice(0, low.item<int64_t>(), high.item<int64_t>() + 1));
}

void ActivationStore::Table::zero() const {
  if (!store_.is_rehearsal_) values_.zero_();
}

bool ActivationStore::make_room(int64_t bytes) {
  if (bytes - kept_bytes_ > device_bytes_) return false;
  while (bytes > device_bytes_) drop(std::prev(kept_.end()));
  return true;
}

void ActivationStore::drop(std::list<Kept>::iterator kept) {
  device_bytes_ += kept->bytes;
  kept_bytes_ -= kept->bytes;
  kept_.erase(kept);
}

ActivationStore::Loan ActivationStore::borrow(int64_t bytes) {
  if (bytes > lendable_bytes() || !make_room(bytes)) return nullptr;
  device_bytes_ -= bytes;
  lendable_bytes_ -= bytes;
  return {this, [bytes](ActivationStore* lender) {
            lender->device_bytes_ += bytes;
            lender->lendable_bytes_ += bytes;
          }};
}

// The host stores one chunk's rows while the GPU works on the next.
void ActivationStore::spill(const Tensor& table, const Tensor& rows, const std::function<void(const Tensor&)>& store) {
  constexpr size_t most_under_way = 2;
  finish_spills_above(most_under_way - 1);
  const Tensor dense = rows.contiguous();
  Loan loan = dense.numel() > 0 ? borrow(static_cast<int64_t>(dense.storage().nbytes())) : nullptr;
  if (!loan) {
    finish_spills();
    return store(dense.cpu());
  }
  const Tensor pinned = empty_pinned(dense.sizes(), dense.scalar_type());
  spills_.emplace_back(table, [store, pinned] { store(pinned); }, std::move(loan), pinned, dense);
}

void ActivationStore::finish_spills_above(size_t count) {
  for (; spills_.size() > count; spills_.pop_front()) {
    spills_.front().copy.finish();
    spills_.front().store();
  }
}

void ActivationStore::finish_spills_to(const Tensor& table) {
  if (std::ranges::any_of(spills_, [&](const Spill& own) { return own.table.is_same(table); })) finish_spills();
}

}  // namespace graphfit
