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
  size_t read_some(std::span<char> buffer) override {
    const auto wanted = static_cast<uInt>(std::min<size_t>(buffer.size(), UINT_MAX));
    state_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    state_.avail_out = wanted;
    while (state_.avail_out == wanted) {
      if (state_.avail_in == 0) {
        state_.next_in = reinterpret_cast<Bytef*>(input_.data());
        state_.avail_in = static_cast<uInt>(source_->read(input_));
      }
      if (state_.avail_in == 0 && state_.total_in == 0) return 0;  // between members
      const int status = inflate(&state_, Z_NO_FLUSH);
      if (status == Z_STREAM_END) {
        inflateReset(&state_);  // a file may be several, one after another
      } else if (status != Z_OK) {
        fail("{}: cannot be unpacked as gzip ({}). Copy or download it again.", name(),
             state_.msg == nullptr ? "it ends too early" : state_.msg);
      }
    }
    return wanted - state_.avail_out;
  }

  std::unique_ptr<ByteStream> source_;
  std::vector<char> input_ = std::vector<char>(size_t{1} << 16U);
  z_stream state_{};
};

}  // namespace

std::unique_ptr<ByteStream> gunzipped(std::unique_ptr<ByteStream> stream) {
  return std::make_unique<GzipStream>(std::move(stream));
}

}  // namespace graphfit
