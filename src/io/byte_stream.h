#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace graphfit {

/// The bytes of a file or an archive member, read once from the start. Failures throw `InputError`.
class ByteStream {
 public:
  explicit ByteStream(std::string name, std::optional<int64_t> packed_size = std::nullopt)
      : name_(std::move(name)), packed_size_(packed_size) {}
  virtual ~ByteStream() = default;

  /// What messages call it.
  const std::string& name() const { return name_; }
  /// The length, where it is known in advance.
  virtual std::optional<int64_t> size() const { return std::nullopt; }
  /// The length of the compressed file that it comes from, if any. `read` refuses to give far more than that.
  std::optional<int64_t> packed_size() const { return packed_size_; }

  /// Of its text, as the user or its format says; empty if neither does.
  const std::string& encoding() const { return encoding_; }
  void set_encoding(std::string encoding) { encoding_ = std::move(encoding); }

  /// Fills `buffer`, and returns less than its size only at the end.
  size_t read(std::span<char> buffer);
  /// Fills `buffer`, or throws that the file is cut short.
  void read_exactly(std::span<char> buffer);
  std::string read_all();
  /// The first bytes, before any is read. They are still to come.
  std::string peek(size_t count);

 protected:
  void check_expansion(int64_t bytes) const;

 private:
  virtual size_t read_some(std::span<char> buffer) = 0;
  /// How much of its compressed source has been used; 0 if it cannot `count_ahead`.
  virtual int64_t packed_bytes_used() const { return 0; }
  /// Unpacks all the rest without keeping it, and calls `check_expansion` on the way. It does not move on.
  virtual void count_ahead(int64_t /*given*/) {}

  std::string name_;
  std::optional<int64_t> packed_size_;
  std::string encoding_;
  std::string peeked_;
  int64_t given_ = 0;
  bool has_counted_ahead_ = false;
};

std::unique_ptr<ByteStream> open_file(const std::filesystem::path& path);

inline std::unique_ptr<ByteStream> in_encoding(std::unique_ptr<ByteStream> stream,
                                               const std::optional<std::string>& encoding) {
  if (encoding) stream->set_encoding(*encoding);
  return stream;
}

/// `name` without an ending such as ".gz".
std::string without_compression_suffix(std::string name);
/// Undoes the compression that the stream's name declares, if any.
std::unique_ptr<ByteStream> decompressed(std::unique_ptr<ByteStream> stream);
std::unique_ptr<ByteStream> gunzipped(std::unique_ptr<ByteStream> stream);

/// The files in a zip or tar archive, or nothing if `path` is not one.
std::optional<std::vector<std::string>> archive_members(const std::filesystem::path& path);
/// Streams a member from inside its archive; nothing is extracted to disk.
std::unique_ptr<ByteStream> open_archive_member(const std::filesystem::path& path, const std::string& member);

}  // namespace graphfit
