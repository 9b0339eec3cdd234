#include "io/file_set.h"

#include "core/fail.h"
#include "core/text.h"

namespace graphfit {

FileSet::FileSet(std::filesystem::path path) : path_(std::move(path)) {
  if (std::filesystem::is_directory(path_)) {
    add_folder(path_, 2);
  } else if (const auto members = archive_members(path_)) {
    is_archive_ = true;
    for (const std::string& member : *members) add(member);
  }
}

std::string FileSet::name_of(const std::filesystem::path& file) {
  std::filesystem::path name = without_compression_suffix(lower_case(file.filename().string()));
  return name.extension() == ".tsv" ? name.replace_extension(".csv") : name;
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
