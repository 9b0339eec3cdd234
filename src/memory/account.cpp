#include "memory/account.h"

#include <algorithm>
#include <utility>

namespace graphfit {
namespace {

thread_local MemoryAccount* open_account = nullptr;

}  // namespace

class MemoryAccount::View final : public DeviceMemory {
 public:
  explicit View(DeviceMemory& device) : device_(device) {
    const std::scoped_lock lock(all().mutex);
    all().views.insert(this);
  }
  View(const View&) = delete;
  View& operator=(const View&) = delete;
  ~View() override {
    const std::scoped_lock lock(all().mutex);
    all().views.erase(this);
  }

  void open() {
    const std::scoped_lock lock(all().mutex);
    const int64_t others = owned_by_others();
    if (others != others_used_ || (others > 0 && all().latest[&device_] != this)) {
      device_.release_cached();
      others_used_ = others;
      // What cannot be released lies around live blocks, and nothing tells whose.
      others_held_ = others > 0 ? others + device_.held() - device_.used() : 0;
      device_.take_peak_held();
    }
    all().latest[&device_] = this;
    used_when_opened_ = device_.used();
    is_open_ = true;
    set_limit(limit_);
  }

  void close() {
    const std::scoped_lock lock(all().mutex);
    peak_held_ = take_peak_held();
    own_ += device_.used() - used_when_opened_;
    is_open_ = false;
    cap_.reset();
  }

  void claim_the_rest() { own_ = device_.used() - owned_by_others(); }

  std::string name() const override { return device_.name(); }
  std::string identity() const override { return device_.identity(); }
  Capacity capacity() const override { return device_.capacity(); }
  std::vector<Holder> other_holders() const override { return device_.other_holders(); }
  Overhead overhead() const override { return device_.overhead(); }
  int64_t outside_bytes() const override { return device_.outside_bytes(); }

  int64_t used() const override { return device_.used() - (is_open_ ? others_used_ : owned_by_others()); }
  int64_t held() const override { return device_.held() - others_held_; }
  int64_t take_peak_used() override { return device_.take_peak_used() - others_used_; }
  int64_t take_peak_held() override {
    return std::max(std::exchange(peak_held_, 0), is_open_ ? device_.take_peak_held() - others_held_ : 0);
  }
  void release_cached() override { device_.release_cached(); }

 private:
  struct Views {
    std::recursive_mutex mutex;
    std::set<const View*> views;
    std::map<const DeviceMemory*, const View*> latest;
  };
  static Views& all() {
    static auto* const views = new Views;  // a job may outlive the statics
    return *views;
  }

  int64_t owned_by_others() const {
    const std::scoped_lock lock(all().mutex);
    int64_t bytes = 0;
    for (const View* view : all().views) {
      if (view != this && &view->device_ == &device_) bytes += std::max<int64_t>(view->own_, 0);
    }
    return bytes;
  }

  void set_limit(std::optional<int64_t> bytes) override {
    limit_ = bytes;
    cap_.reset();
    if (limit_ && is_open_) cap_.emplace(device_, *limit_ + others_held_);
  }

  DeviceMemory& device_;
  bool is_open_ = false;
  int64_t own_ = 0;
  int64_t used_when_opened_ = 0;
  int64_t others_used_ = 0;
  int64_t others_held_ = 0;
  int64_t peak_held_ = 0;  // up to when it was closed
  std::optional<int64_t> limit_;
  std::optional<MemoryCap> cap_;
};

MemoryAccount::MemoryAccount() = default;
MemoryAccount::~MemoryAccount() = default;

MemoryAccount* MemoryAccount::switch_to(MemoryAccount* account) {
  MemoryAccount* before = std::exchange(open_account, account);
  if (before == account) return before;
  if (before != nullptr) {
    for (const auto& [device, view] : before->views_) view->close();
  }
  if (account != nullptr) {
    for (const auto& [device, view] : account->views_) view->open();
  }
  return before;
}

void MemoryAccount::claim_the_rest(DeviceMemory& device) {
  std::unique_ptr<View>& view = views_[&device];
  if (!view) view = std::make_unique<View>(device);
  view->claim_the_rest();
}

DeviceMemory& MemoryAccount::seen_now(DeviceMemory& device) {
  if (open_account == nullptr) return device;
  std::unique_ptr<View>& view = open_account->views_[&device];
  if (!view) (view = std::make_unique<View>(device))->open();
  return *view;
}

}  // namespace graphfit
