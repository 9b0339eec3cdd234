#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "io/byte_stream.h"

namespace graphfit {

/// The files of a dataset, alike whether they lie in a folder or an archive, plain or compressed.
/// A file goes by its lower-case name without folders or a compression suffix: `DD/Nodes.csv.gz` is "nodes.csv", and
/// so are `nodes.tsv`, `nodes.parquet` and a folder `nodes` of Parquet parts.
class FileSet {
 public:
  /// A path that is neither a folder nor an archive gives an empty set.
  explicit FileSet(std::filesystem::path path);

  /// The name that a file goes by.
  static std::string name_of(const std::filesystem::path& file);

  const std::filesystem::path& path() const { return path_; }
  bool has(const std::string& name) const { return files_.contains(name); }
  std::vector<std::string> names_ending_in(std::string_view suffix) const;

  /// The path of a file that is there, in its own letter case.
  const std::string& location(const std::string& name) const { return files_.find(name)->second; }
  /// Its own name. That of a folder of parts ends in .parquet.
  std::string spelling(const std::string& name) const;
  bool is_archive() const { return is_archive_; }

  /// Throws `InputError` if the file is missing, or if several have that name.
  std::unique_ptr<ByteStream> open(const std::string& name) const;

 private:
  bool holds_parquet(const std::string& location) const;
  void add(const std::filesystem::path& file);
  void add_folder(const std::filesystem::path& folder, int levels_left);

  std::filesystem::path path_;
  bool is_archive_ = false;
  std::multimap<std::string, std::string> files_;
};

}  // namespace graphfit
