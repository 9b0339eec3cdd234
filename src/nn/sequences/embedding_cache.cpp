#include "nn/sequences/embedding_cache.h"

#include <fcntl.h>

#include <cstring>

#include "core/environment.h"
#include "core/fail.h"
#include "io/mapped_file.h"

namespace graphfit {
namespace {

constexpr int cache_version = 1;
using Checksum = uint64_t;

Checksum checksum_of(std::string_view record) {
  return Digest().with(record.substr(0, record.size() - sizeof(Checksum))).low;
}

}  // namespace

EmbeddingCache::EmbeddingCache(const std::string& fingerprint, int64_t width)
    : path_(graphfit_cache() / "embeddings" /
            fmt::format("{}.v{}", Digest().with(fingerprint).with(std::to_string(width)).hex(), cache_version)),
      record_bytes_(sizeof(Digest) + width * sizeof(float) + sizeof(Checksum)) {
  std::error_code left_to_open;
  std::filesystem::create_directories(path_.parent_path(), left_to_open);
  file_ = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file_) {
    warn(
        fmt::format("{} cannot be written, so the next run will encode the texts again. Set GRAPHFIT_CACHE to a folder "
                    "that can.",
                    path_.parent_path().string()));
    file_ = open_scratch_file();
  }
  const FileLock lock(file_);
  index_new_records();
}

void EmbeddingCache::index_new_records() {
  mapped_ = map_file(file_, path_);
  for (; indexed_bytes_ + record_bytes_ <= mapped_.nbytes(); indexed_bytes_ += record_bytes_) {
    const std::string_view record = bytes_of(mapped_).substr(indexed_bytes_, record_bytes_);
    Digest text;
    Checksum stored = 0;
    std::memcpy(&text, record.begin(), sizeof text);
    std::memcpy(&stored, record.end() - sizeof stored, sizeof stored);
    if (stored == checksum_of(record)) offsets_.try_emplace(text, indexed_bytes_ + sizeof text);
  }
}

const float* EmbeddingCache::find(const Digest& text) const {
  const auto found = offsets_.find(text);
  return found == offsets_.end() ? nullptr : reinterpret_cast<const float*>(&bytes_of(mapped_)[found->second]);
}

void EmbeddingCache::add(std::span<const Digest> texts, const Tensor& vectors) {
  std::string records(texts.size() * record_bytes_, '\0');
  const size_t vector_bytes = record_bytes_ - sizeof(Digest) - sizeof(Checksum);
  for (size_t i = 0; i < texts.size(); ++i) {
    char* record = &records[i * record_bytes_];
    std::memcpy(record, &texts[i], sizeof(Digest));
    std::memcpy(record + sizeof(Digest), &bytes_of(vectors)[i * vector_bytes], vector_bytes);
    const Checksum checksum = checksum_of({record, record_bytes_});
    std::memcpy(record + record_bytes_ - sizeof checksum, &checksum, sizeof checksum);
  }
  const FileLock lock(file_);
  // After the last whole record, and so over what a run that was killed has left of the next.
  const auto whole = static_cast<int64_t>(record_bytes_);
  if (const int error = write_all(file_, records, lseek(file_.number(), 0, SEEK_END) / whole * whole); error != 0) {
    fail<Error>("{}: cannot be written: {}. Make room there, or set GRAPHFIT_CACHE to another folder.", path_.string(),
                std::strerror(error));
  }
  index_new_records();
}

}  // namespace graphfit
