#include "io/scratch.h"

#include <ATen/ATen.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <bit>
#include <cstring>

#include "core/fail.h"
#include "graphfit/core/bytes.h"
#include "io/mapped_file.h"

namespace graphfit {
namespace {

std::mutex scratch_mappings_mutex;
std::map<std::byte*, size_t, std::greater<>> scratch_mappings;  // by their start

void unmap_scratch(void* start) {
  const std::scoped_lock lock(scratch_mappings_mutex);
  munmap(start, scratch_mappings.extract(static_cast<std::byte*>(start)).mapped());
}

bool is_mapping(const Tensor& tensor) {
  const std::scoped_lock lock(scratch_mappings_mutex);
  return scratch_mappings.contains(static_cast<std::byte*>(tensor.data_ptr()));
}

}  // namespace

Tensor empty_outside_budget(at::IntArrayRef shape, at::ScalarType dtype, bool may_be_a_file) {
  constexpr size_t most_in_memory = size_t{4} << 20U;
  const size_t bytes = c10::multiply_integers(shape) * c10::elementSize(dtype);
  try {
    if (may_be_a_file && bytes > most_in_memory) return std::make_shared<ScratchSpace>()->empty(shape, dtype);
  } catch (const Error&) {
    warn(
        fmt::format("no temporary file of {} can be made, so that lies in memory, outside the budget. Check TMPDIR and "
                    "`ulimit -f`.",
                    format_bytes(static_cast<int64_t>(bytes))));
  }
  const auto values = std::make_shared<std::vector<std::byte>>(bytes);
  return at::from_blob(values->data(), shape, [values](void* /*data*/) {}, dtype);
}

Tensor empty_for_scattered_rows(at::IntArrayRef shape, at::ScalarType dtype) {
  Tensor table = empty_outside_budget(shape, dtype);
  // Or else the system caches the file in pieces of up to 2 MiB, and writes a whole one to disk for each row.
  if (is_mapping(table)) madvise(table.data_ptr(), table.nbytes(), MADV_RANDOM);
  return table;
}

bool is_outside_budget(const Tensor& tensor) { return tensor.is_cpu() && tensor.storage().allocator() == nullptr; }

Tensor empty_beside(const Tensor& tensor) {
  return is_outside_budget(tensor) ? empty_outside_budget(tensor.sizes(), tensor.scalar_type())
                                   : at::empty_like(tensor, at::device(at::kCPU));
}

void write_out(const Tensor& tensor) {
  if (is_mapping(tensor)) msync(tensor.data_ptr(), tensor.nbytes(), MS_SYNC);
}

void let_pages_go(const Tensor& tensor) {
  if (!tensor.is_cpu() || tensor.numel() == 0 || !tensor.is_contiguous()) return;
  auto* first = static_cast<std::byte*>(tensor.data_ptr());
  const std::scoped_lock lock(scratch_mappings_mutex);
  const auto mapping = scratch_mappings.lower_bound(first);
  if (mapping == scratch_mappings.end() || first >= mapping->first + mapping->second) return;
  // A fault maps the pages around its own too, so this reaches back to take those.
  constexpr size_t around = size_t{2} << 20U;
  const size_t offset = first - mapping->first;
  const size_t start = offset / around * around;
  madvise(mapping->first + start, offset - start + tensor.nbytes(), MADV_DONTNEED);
}

std::byte* ScratchSpace::allocate(size_t bytes) {
  constexpr size_t mapping_step = size_t{4} << 20U;
  if (const auto found = free_.find(bytes); found != free_.end()) return free_.extract(found).mapped();
  if (unused_.size() < bytes) {
    if (!file_) file_ = open_scratch_file();
    const size_t added = (bytes + mapping_step - 1) / mapping_step * mapping_step;
    const auto offset = static_cast<off_t>(file_bytes_);
    const int error = posix_fallocate(file_.number(), offset, static_cast<off_t>(added));
    void* start =
        error != 0 ? MAP_FAILED : mmap(nullptr, added, PROT_READ | PROT_WRITE, MAP_SHARED, file_.number(), offset);
    if (start == MAP_FAILED) {
      fail<Error>("a temporary file cannot grow to {}: {}. {}, or raise memory.budget.",
                  format_bytes(static_cast<int64_t>(file_bytes_ + added)), std::strerror(error != 0 ? error : errno),
                  error == EFBIG ? "Raise the limit of `ulimit -f`" : "Set TMPDIR to a disk with room");
    }
    mappings_.emplace_back(start, &unmap_scratch);
    const std::scoped_lock lock(scratch_mappings_mutex);
    scratch_mappings.emplace(static_cast<std::byte*>(start), added);
    file_bytes_ += added;
    unused_ = {static_cast<std::byte*>(start), added};
  }
  return std::exchange(unused_, unused_.subspan(bytes)).data();
}

Tensor ScratchSpace::empty(at::IntArrayRef shape, at::ScalarType dtype) {
  const size_t needed = std::max<size_t>(c10::multiply_integers(shape) * c10::elementSize(dtype), 512);
  const size_t step = std::bit_floor(needed) / 8;  // few sizes, so that packs of changing size find a free block
  const size_t bytes = (needed + step - 1) / step * step;
  const std::scoped_lock lock(mutex_);
  const auto give_back = [self = shared_from_this(), bytes](void* block) {
    const std::scoped_lock own_lock(self->mutex_);
    self->free_.emplace(bytes, static_cast<std::byte*>(block));
  };
  return at::from_blob(allocate(bytes), shape, give_back, dtype);
}

}  // namespace graphfit
