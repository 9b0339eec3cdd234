// gzip goes through zlib, because libarchive does not verify its checksum and would pass on damaged numbers.

#include <zlib.h>

#include <algorithm>
#include <climits>

#include "core/fail.h"
#include "io/byte_stream.h"

namespace graphfit {
namespace {

class GzipStream final : public ByteStream {
 public:
  explicit GzipStream(std::unique_ptr<ByteStream> source)
      : ByteStream(source->name(), source->packed_size() ? source->packed_size() : source->size()),
        source_(std::move(source)) {
    constexpr int gzip_wrapper = 16;
    if (inflateInit2(&state_, MAX_WBITS + gzip_wrapper) != Z_OK) throw std::bad_alloc();
  }
  GzipStream(const GzipStream&) = delete;
  GzipStream& operator=(const GzipStream&) = delete;
  ~GzipStream() override { inflateEnd(&state_); }

 private:
  size_t read_some(std::span<char> buffer) override { return unpack(state_, buffer); }
  int64_t packed_bytes_used() const override { return packed_bytes_read_; }

  void count_ahead(int64_t given) override {
    input_ = std::string(reinterpret_cast<const char*>(state_.next_in), state_.avail_in) + source_->read_all();
    if (input_.size() > UINT_MAX)
      fail("{}: is packed too tightly to be safe. If you trust it, unpack it first.", name());
    state_.next_in = reinterpret_cast<Bytef*>(input_.data());
    state_.avail_in = static_cast<uInt>(input_.size());
    z_stream ahead{};
    if (inflateCopy(&ahead, &state_) != Z_OK) throw std::bad_alloc();
    const std::unique_ptr<z_stream, decltype(&inflateEnd)> ends(&ahead, &inflateEnd);
    inflateValidate(&ahead, 0);  // the checksum would take as long again
    std::vector<char> unused(size_t{1} << 18U);
    for (size_t count = 0; (count = unpack(ahead, unused)) > 0;) check_expansion(given += static_cast<int64_t>(count));
  }

  size_t unpack(z_stream& state, std::span<char> buffer) {
    const auto wanted = static_cast<uInt>(std::min<size_t>(buffer.size(), UINT_MAX));
    state.next_out = reinterpret_cast<Bytef*>(buffer.data());
    state.avail_out = wanted;
    while (state.avail_out == wanted) {
      if (state.avail_in == 0) {
        state.next_in = reinterpret_cast<Bytef*>(input_.data());
        state.avail_in = static_cast<uInt>(source_->read(input_));
        packed_bytes_read_ += state.avail_in;
      }
      if (state.avail_in == 0 && state.total_in == 0) return 0;  // between members
      const int status = inflate(&state, Z_NO_FLUSH);
      if (status == Z_STREAM_END) {
        inflateReset(&state);  // a file may be several, one after another
      } else if (status != Z_OK) {
        fail("{}: cannot be unpacked as gzip ({}). Copy or download it again.", name(),
             state.msg == nullptr ? "it ends too early" : state.msg);
      }
    }
    return wanted - state.avail_out;
  }

  std::unique_ptr<ByteStream> source_;
  std::string input_ = std::string(size_t{1} << 14U, '\0');
  int64_t packed_bytes_read_ = 0;
  z_stream state_{};
};

}  // namespace

std::unique_ptr<ByteStream> gunzipped(std::unique_ptr<ByteStream> stream) {
  return std::make_unique<GzipStream>(std::move(stream));
}

}  // namespace graphfit
