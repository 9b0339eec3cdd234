#include "io/output_file.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include <fcntl.h>
#include "core/fail.h"
#include "io/descriptor.h"

namespace graphfit {
namespace {

/// Returns 0, or the errno of the first failure.
int write_pieces(const std::filesystem::path& path, const char* mode, const std::vector<std::string_view>& pieces,
                 bool sync) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) return errno;
  bool written = true;
  for (const std::string_view piece : pieces) {
    written = written && (piece.empty() || std::fwrite(piece.data(), 1, piece.size(), file) == piece.size());
  }
  written = written && std::fflush(file) == 0 && (!sync || fsync(fileno(file)) == 0);
  const int error = written ? 0 : errno;
  return std::fclose(file) != 0 && error == 0 ? errno : error;
}

}  // namespace

void check_written(const std::filesystem::path& path, int error) {
  if (error == 0) return;
  fail<Error>("{}: cannot be written: {}.{}", path.string(), std::strerror(error),
              error == EFBIG ? " Raise the limit of `ulimit -f`." : "");
}

void sync_to_disk(const std::filesystem::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file && fsync(file.number()) != 0 && errno != EINVAL) check_written(path, errno);
}

void write_atomically(const std::filesystem::path& path, const std::vector<std::string_view>& pieces,
                      const std::filesystem::path& previous) {
  const std::filesystem::path partial = path.string() + ".partial";
  int error = write_pieces(partial, "wb", pieces, /*sync=*/true);
  if (error == 0 && !previous.empty() && std::rename(path.c_str(), previous.c_str()) != 0 && errno != ENOENT)
    error = errno;
  if (error == 0 && std::rename(partial.c_str(), path.c_str()) != 0) error = errno;
  if (error != 0) unlink(partial.c_str());
  check_written(path, error);
  sync_to_disk(std::filesystem::absolute(path).parent_path());
}

void append_line(const std::filesystem::path& path, std::string_view line) {
  check_written(path, write_pieces(path, "ab", {line, "\n"}, /*sync=*/false));
}

void append_bytes(const std::filesystem::path& path, std::string_view bytes) {
  check_written(path, write_pieces(path, "ab", {bytes}, /*sync=*/false));
}

}  // namespace graphfit
