// Archives and compressed files, through libarchive.

#include <archive.h>
#include <archive_entry.h>

#include <clocale>

#include "core/fail.h"
#include "core/text.h"
#include "io/byte_stream.h"

namespace graphfit {
namespace {

struct FreeArchive {
  void operator()(archive* handle) const { archive_read_free(handle); }
};
using Archive = std::unique_ptr<archive, FreeArchive>;

/// libarchive gives no name for a member that the thread's locale cannot spell, and the default one has only ASCII.
class Utf8Locale {
 public:
  Utf8Locale() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = uselocale(utf8);
  }
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() { uselocale(previous_); }

 private:
  locale_t previous_;
};

Archive new_decompressor() {
  Archive handle(archive_read_new());
  archive_read_support_filter_gzip(handle.get());
  archive_read_support_filter_bzip2(handle.get());
  archive_read_support_filter_xz(handle.get());
  archive_read_support_filter_zstd(handle.get());
  return handle;
}

[[noreturn]] void fail_damaged(const std::string& name, const Archive& handle) {
  const char* reason = archive_error_string(handle.get());
  fail("{}: cannot be unpacked ({}). Copy or download it again.", name, reason == nullptr ? "damaged" : trim(reason));
}

/// Null if the file is not an archive.
Archive open_archive(const std::filesystem::path& path) {
  Archive handle = new_decompressor();
  archive_read_support_format_zip(handle.get());
  archive_read_support_format_tar(handle.get());
  if (archive_read_open_filename(handle.get(), path.c_str(), size_t{1} << 16U) == ARCHIVE_OK) return handle;
  const auto extension = std::filesystem::path(without_compression_suffix(lower_case(path.string()))).extension();
  if (extension == ".zip" || extension == ".npz" || extension == ".tar" || extension == ".tgz")
    fail_damaged(path, handle);
  return nullptr;
}

/// The next regular file, or null at the end.
archive_entry* next_file(const Archive& handle, const std::string& name) {
  for (archive_entry* entry = nullptr;;) {
    const int status = archive_read_next_header(handle.get(), &entry);
    if (status == ARCHIVE_EOF) return nullptr;
    if (status < ARCHIVE_WARN || status == ARCHIVE_RETRY) fail_damaged(name, handle);
    if (archive_entry_filetype(entry) == AE_IFREG && archive_entry_pathname(entry) != nullptr) return entry;
  }
}

/// At the start of the one file that `bytes` unpack to; null if that is empty.
Archive open_compressed(const std::string& bytes, const std::string& name) {
  Archive handle = new_decompressor();
  archive_read_support_format_raw(handle.get());
  archive_read_support_format_empty(handle.get());
  if (archive_read_open_memory(handle.get(), bytes.data(), bytes.size()) != ARCHIVE_OK) fail_damaged(name, handle);
  if (next_file(handle, name) == nullptr) handle.reset();
  return handle;
}

class ArchiveStream final : public ByteStream {
 public:
  ArchiveStream(std::string name, Archive handle, std::optional<int64_t> size, int64_t packed_size,
                std::unique_ptr<std::string> source = {})
      : ByteStream(std::move(name), packed_size), source_(std::move(source)), handle_(std::move(handle)), size_(size) {
    check_expansion(size.value_or(0));
  }

  std::optional<int64_t> size() const override { return size_; }

 private:
  size_t read_some(std::span<char> buffer) override {
    if (!handle_) return 0;
    const la_ssize_t count = archive_read_data(handle_.get(), buffer.data(), buffer.size());
    if (count < 0) fail_damaged(name(), handle_);
    return count;
  }

  int64_t packed_bytes_used() const override {
    return source_ ? std::max<int64_t>(archive_filter_bytes(handle_.get(), -1), 1) : 0;
  }

  void count_ahead(int64_t /*given*/) override {
    const Archive again = open_compressed(*source_, name());
    std::vector<char> unused(size_t{1} << 18U);
    for (int64_t total = 0, count = 0; (count = archive_read_data(again.get(), unused.data(), unused.size())) > 0;)
      check_expansion(total += count);
  }

  std::unique_ptr<std::string> source_;  // the compressed bytes, when the handle reads from memory
  Archive handle_;
  std::optional<int64_t> size_;
};

}  // namespace

std::string without_compression_suffix(std::string name) {
  for (const std::string_view suffix : {".gz", ".bz2", ".xz", ".zst"}) {
    if (lower_case(name).ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
  }
  return name;
}

std::unique_ptr<ByteStream> decompressed(std::unique_ptr<ByteStream> stream) {
  if (without_compression_suffix(stream->name()) == stream->name()) return stream;
  if (lower_case(stream->name()).ends_with(".gz")) return gunzipped(std::move(stream));
  auto source = std::make_unique<std::string>(stream->read_all());
  Archive handle = open_compressed(*source, stream->name());
  const int64_t packed_size = stream->packed_size().value_or(std::ssize(*source));
  return std::make_unique<ArchiveStream>(stream->name(), std::move(handle), std::nullopt, packed_size,
                                         std::move(source));
}

std::optional<std::vector<std::string>> archive_members(const std::filesystem::path& path) {
  const Utf8Locale utf8;
  const Archive handle = open_archive(path);
  if (!handle) return std::nullopt;
  std::vector<std::string> members;
  while (archive_entry* entry = next_file(handle, path)) members.emplace_back(archive_entry_pathname(entry));
  return members;
}

std::unique_ptr<ByteStream> open_archive_member(const std::filesystem::path& path, const std::string& member) {
  const Utf8Locale utf8;
  Archive handle = open_archive(path);
  while (archive_entry* entry = handle ? next_file(handle, path) : nullptr) {
    if (member != archive_entry_pathname(entry)) continue;
    const auto size = archive_entry_size_is_set(entry) != 0 ? std::optional(archive_entry_size(entry)) : std::nullopt;
    return std::make_unique<ArchiveStream>((path / member).lexically_normal().string(), std::move(handle), size,
                                           std::filesystem::file_size(path));
  }
  fail("{}: has no member {}.", path.string(), member);
}

}  // namespace graphfit
