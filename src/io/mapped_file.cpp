#include "io/mapped_file.h"

#include <ATen/ATen.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <cstring>

#include "core/environment.h"
#include "core/fail.h"

namespace graphfit {

Tensor map_file(const std::filesystem::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail("{}: cannot be opened: {}.", path.string(), std::strerror(errno));
  return map_file(file, path);
}

Tensor map_file(const Descriptor& file, const std::filesystem::path& name) {
  struct stat status{};
  if (fstat(file.number(), &status) != 0 || !S_ISREG(status.st_mode)) fail("{}: is not a file.", name.string());
  const int64_t bytes = status.st_size;
  if (bytes == 0) return at::empty({0}, at::kByte);
  void* start = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file.number(), 0);
  if (start == MAP_FAILED) fail<Error>("{}: cannot be mapped into memory: {}.", name.string(), std::strerror(errno));
  return at::from_blob(start, {bytes}, [bytes](void* address) { munmap(address, bytes); }, at::kByte);
}

Descriptor open_scratch_file() {
  std::vector<std::filesystem::path> folders{"/tmp", "/var/tmp", graphfit_cache(), "."};
  if (const auto named = environment("TMPDIR")) folders.insert(folders.begin(), *named);
  for (const std::filesystem::path& folder : folders) {
    struct statfs system{};
    if (statfs(folder.c_str(), &system) != 0 || system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC) continue;
    std::string name = folder / "graphfit-XXXXXX";
    Descriptor file(mkostemp(name.data(), O_CLOEXEC));
    if (!file) continue;
    unlink(name.c_str());
    return file;
  }
  fail<Error>("none of the usual folders for temporary files is on a disk and writable. Set TMPDIR to one that is.");
}

}  // namespace graphfit
