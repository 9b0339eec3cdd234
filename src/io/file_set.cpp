#include "io/file_set.h"

#include <set>

#include "core/fail.h"
#include "core/text.h"
#include "io/parquet_files.h"

namespace graphfit {

FileSet::FileSet(std::filesystem::path path) : path_(std::move(path)) {
  if (std::filesystem::is_directory(path_)) {
    if (!is_parquet_folder(path_)) add_folder(path_, 2);
  } else if (const auto members = archive_members(path_)) {
    is_archive_ = true;
    for (const std::string& member : *members) add(member);
  }
  // Beside CSV files, a Parquet file counts only if it is one of the graph's tables, and has no twin among them.
  const auto is_of_parquet = [this](const auto& file) { return holds_parquet(file.second); };
  std::set<std::string> of_text;
  for (const auto& file : files_) {
    if (file.first.ends_with(".csv") && !is_of_parquet(file)) of_text.insert(file.first);
  }
  std::erase_if(files_, [&](const auto& file) {
    const bool is_usual = file.first == "nodes.csv" || file.first == "edges.csv" || file.first == "graphs.csv";
    return !of_text.empty() && is_of_parquet(file) && (!is_usual || of_text.contains(file.first));
  });
}

bool FileSet::holds_parquet(const std::string& location) const {
  std::error_code unknown;
  return has_parquet_name(location) || (!is_archive_ && std::filesystem::is_directory(location, unknown));
}

std::string FileSet::spelling(const std::string& name) const {
  const std::string file = std::filesystem::path(location(name)).filename();
  return holds_parquet(location(name)) && !has_parquet_name(file) ? file + ".parquet" : file;
}

std::string FileSet::name_of(const std::filesystem::path& file) {
  std::filesystem::path name = without_compression_suffix(lower_case(file.filename().string()));
  return name.extension() == ".tsv" || has_parquet_name(name) ? name.replace_extension(".csv") : name;
}

void FileSet::add(const std::filesystem::path& file) {
  if (!file.filename().string().starts_with('.')) files_.emplace(name_of(file), file.string());
}

// Unzipping leaves the files in a lone subfolder, and PyG keeps them in raw/.
void FileSet::add_folder(const std::filesystem::path& folder, int levels_left) {
  std::error_code error;
  std::vector<std::filesystem::path> subfolders;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename().string();
    std::error_code unreadable;
    if (!entry.is_directory(unreadable)) {
      add(entry.path());
    } else if (!name.starts_with('.') && is_parquet_folder(entry)) {
      files_.emplace(name_of(has_parquet_name(name) ? name : name + ".parquet"), entry.path().string());
    } else if (!name.starts_with('.') && name != "__MACOSX") {
      subfolders.push_back(entry.path());
    }
  }
  if (error) fail("{}: cannot be listed: {}.", folder.string(), error.message());
  if (levels_left == 0 || !names_ending_in(".csv").empty()) return;
  for (const auto& subfolder : subfolders) {
    if (subfolder.filename() == "raw" || (subfolders.size() == 1 && files_.empty()))
      add_folder(subfolder, levels_left - 1);
  }
}

std::vector<std::string> FileSet::names_ending_in(std::string_view suffix) const {
  std::vector<std::string> names;
  for (const auto& [name, location] : files_) {
    if (name.ends_with(suffix) && (names.empty() || names.back() != name)) names.push_back(name);
  }
  return names;
}

std::unique_ptr<ByteStream> FileSet::open(const std::string& name) const {
  const auto [first, end] = files_.equal_range(name);
  if (first == end) fail("{}: needs the file {}, which is missing.", path_.string(), name);
  if (std::next(first) != end) {
    fail("{}: holds both {} and {}. Keep one of them.", path_.string(), first->second, std::next(first)->second);
  }
  return decompressed(is_archive_ ? open_archive_member(path_, first->second) : open_file(first->second));
}

}  // namespace graphfit
