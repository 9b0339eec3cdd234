#include "io/byte_stream.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

#include "core/fail.h"
#include "io/limits.h"

namespace graphfit {
namespace {

class FileStream final : public ByteStream {
 public:
  explicit FileStream(const std::filesystem::path& path)
      : ByteStream(path.string()), file_(std::fopen(path.c_str(), "rb")) {
    if (!file_) fail("{}: cannot be opened: {}.", name(), std::strerror(errno));
  }

  std::optional<int64_t> size() const override {
    std::error_code unknown;
    const auto bytes = static_cast<int64_t>(std::filesystem::file_size(name(), unknown));
    return unknown ? std::nullopt : std::optional(bytes);
  }

 private:
  size_t read_some(std::span<char> buffer) override {
    const size_t count = std::fread(buffer.data(), 1, buffer.size(), file_.get());
    if (std::ferror(file_.get()) != 0) fail("{}: cannot be read: {}.", name(), std::strerror(errno));
    return count;
  }

  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::unique_ptr<std::FILE, Close> file_;
};

}  // namespace

void ByteStream::check_expansion(int64_t bytes) const {
  if (!packed_size_ || bytes <= limit::unpacked_bytes(*packed_size_)) return;
  fail("{}: unpacks to over {} MiB from only {} bytes. If you trust it, unpack it first.", name_,
       limit::unpacked_bytes(*packed_size_) >> 20, *packed_size_);
}

size_t ByteStream::read(std::span<char> buffer) {
  size_t filled = peeked_.copy(buffer.data(), buffer.size());
  peeked_.erase(0, filled);
  while (filled < buffer.size()) {
    const size_t count = read_some(buffer.subspan(filled));
    if (count == 0) break;
    filled += count;
    check_expansion(given_ += static_cast<int64_t>(count));
    // Whoever reads would otherwise fill the memory on the way to the limit.
    const int64_t used = packed_bytes_used();
    if (packed_size_ && used > 0 && limit::is_suspiciously_packed(given_, used) &&
        !std::exchange(has_counted_ahead_, true))
      count_ahead(given_);
  }
  return filled;
}

std::string ByteStream::peek(size_t count) {
  std::string start(count, '\0');
  start.resize(read(start));
  return peeked_ = start;
}

void ByteStream::read_exactly(std::span<char> buffer) {
  if (read(buffer) < buffer.size()) fail("{}: ends too early. Copy or download it again.", name_);
}

std::string ByteStream::read_all() {
  constexpr size_t chunk = size_t{1} << 16U;
  std::string bytes;
  for (size_t count = chunk; count == chunk;) {
    bytes.resize(bytes.size() + chunk);
    count = read(std::span(bytes).last(chunk));
    bytes.resize(bytes.size() - chunk + count);
  }
  return bytes;
}

std::unique_ptr<ByteStream> open_file(const std::filesystem::path& path) { return std::make_unique<FileStream>(path); }

}  // namespace graphfit
