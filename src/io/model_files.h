#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "graphfit/core/model_source.h"
#include "io/http.h"

namespace graphfit {

/// The files of a pretrained model. Those of the hub are fetched when first asked for, into the cache that Hugging
/// Face's own libraries use, and all come from one commit.
class ModelFiles {
 public:
  explicit ModelFiles(const ModelSource& source);

  /// What messages call it.
  const std::string& name() const { return name_; }
  /// The same files for good: a name with its commit, or an absolute folder.
  ModelSource pinned() const;

  std::optional<std::filesystem::path> find(const std::string& file) const;
  /// After `find` has failed: whether that is only because the hub could not be asked.
  bool may_have(const std::string& file) const;
  /// The first of these that the model has, preferring one that needs no fetching.
  std::filesystem::path first_of(const std::vector<std::string>& files) const;
  /// An empty object if there is no such file.
  nlohmann::json json(const std::string& file) const;

 private:
  void find_commit(const std::string& revision);
  HttpRequest request(const std::string& revision, const std::string& file, const char* timeout_variable) const;
  HttpReply ask_about(const std::string& revision, const std::string& file) const;
  [[noreturn]] void refuse_as_busy(const std::string& file, const HttpReply& head) const;
  void fetch(const std::string& file, const HttpReply& head) const;

  std::string name_;
  std::string commit_;               // empty for a folder
  std::filesystem::path cache_;      // of this model
  std::filesystem::path folder_;     // that holds the files
  mutable std::string why_offline_;  // empty while the hub may be asked
  mutable bool has_answered_ = false;
};

nlohmann::json read_json(const std::filesystem::path& path);

}  // namespace graphfit
