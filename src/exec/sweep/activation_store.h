#pragma once

#include <deque>
#include <list>

#include "core/rows.h"
#include "gpu/parcel.h"
#include "io/scratch.h"

namespace graphfit {

/// Where tensors wait between the segments of a sweep: on the device up to a number of bytes, then in the host's memory
/// if that is another and has room, and then in a temporary file.
///
/// On a GPU, some room is set aside for copies that run beside the work. What neither needs goes to packs and blocks
/// that would otherwise be sent again.
class ActivationStore {
 public:
  /// In bytes on the device.
  struct Room {
    int64_t total = 0;
    int64_t for_copies = 0;
  };

  /// A rehearsal only counts. Its tensors are zeros that take no memory and ignore what is written.
  ActivationStore(at::Device device, Room room, std::shared_ptr<ScratchSpace> scratch, bool is_rehearsal)
      : device_(device),
        device_bytes_(room.total),
        lendable_bytes_(room.for_copies),
        scratch_(std::move(scratch)),
        is_rehearsal_(is_rehearsal) {}

  /// Room that comes back when the last copy of this is gone.
  using Loan = std::shared_ptr<void>;

  /// It must not outlive its store, though its `values` may.
  class Table {
   public:
    /// Uninitialised, with `rows` that are shaped like those of `like`.
    Table(ActivationStore& store, int64_t rows, const Tensor& like);
    /// For a tensor that is there already.
    Table(ActivationStore& store, Tensor values) : store_(store), values_(std::move(values)) {}
    Table(const Table&) = delete;
    Table& operator=(const Table&) = delete;
    ~Table();

    /// Off the device, they are whole only after `ActivationStore::finish_spills`.
    const Tensor& values() const { return values_; }
    /// On the device.
    Tensor read(const Rows& rows) const;
    /// Starts the upload for a later `read` of these very rows, which must not change until then.
    void read_ahead(const Rows& rows) const;
    void write(int64_t first, const Tensor& rows) const;
    void add(const Rows& rows, const Tensor& added) const;
    void zero() const;
    /// Says that these rows will not be needed soon, so that a table in a file need not stay in the process.
    void let_go(const Rows& rows) const;

   private:
    struct Upload {
      Upload(Rows own, Loan room, at::Device gpu) : rows(std::move(own)), loan(std::move(room)), parcel(gpu) {}

      Rows rows;
      Loan loan;
      Tensor values;
      Parcel parcel;
    };

    bool is_off_gpu() const { return values_.device() != store_.device_ && !store_.is_rehearsal_; }

    ActivationStore& store_;
    Tensor values_;
    int64_t bytes_ = 0;
    bool is_on_device_ = false;
    mutable std::list<Upload> uploads_;
  };

  bool is_rehearsal() const { return is_rehearsal_; }

  /// What is left for copies to borrow.
  int64_t lendable_bytes() const { return lendable_bytes_; }
  /// Null above that.
  Loan borrow(int64_t bytes);

  /// Holds something on the GPU until a table or a copy needs its room. The result tells whether it is still there.
  template <class Thing>
  std::weak_ptr<Thing> keep(Thing thing, int64_t bytes) {
    if (device_.is_cpu() || bytes > device_bytes_) return {};
    auto held = std::make_shared<Thing>(std::move(thing));
    kept_.push_back({held, bytes});
    device_bytes_ -= bytes;
    kept_bytes_ += bytes;
    return held;
  }
  /// Takes it off the store, since whatever runs has room of its own.
  template <class Thing>
  std::optional<Thing> take(const std::weak_ptr<Thing>& kept) {
    const std::shared_ptr<Thing> held = kept.lock();
    if (!held) return std::nullopt;
    drop(std::ranges::find(kept_, static_cast<void*>(held.get()), [](const Kept& own) { return own.thing.get(); }));
    return std::move(*held);
  }

  /// Waits until all that was written to tables on the host is there.
  void finish_spills() { finish_spills_above(0); }

  /// The most that its tables have held at once, wherever they were.
  int64_t peak_bytes() const { return peak_bytes_; }

 private:
  struct Kept {
    std::shared_ptr<void> thing;
    int64_t bytes;
  };
  /// Rows on their way to a table on the host.
  struct Spill {
    Spill(Tensor into, std::function<void()> then, Loan room, const Tensor& pinned, const Tensor& rows)
        : table(std::move(into)), store(std::move(then)), loan(std::move(room)), copy(pinned, rows) {}

    Tensor table;
    std::function<void()> store;
    Loan loan;
    SideCopy copy;
  };

  /// Returns whether that many bytes are free, if need be at the cost of what is kept.
  bool make_room(int64_t bytes);
  void drop(std::list<Kept>::iterator kept);
  void spill(const Tensor& table, const Tensor& rows, const std::function<void(const Tensor& on_cpu)>& store);
  void finish_spills_above(size_t count);
  void finish_spills_to(const Tensor& table);

  at::Device device_;
  int64_t device_bytes_;    // that are left
  int64_t lendable_bytes_;  // of those and the kept ones
  std::shared_ptr<ScratchSpace> scratch_;
  bool is_rehearsal_;
  int64_t bytes_ = 0;
  int64_t peak_bytes_ = 0;
  int64_t kept_bytes_ = 0;
  std::list<Kept> kept_;
  std::deque<Spill> spills_;
};

}  // namespace graphfit
