#include "io/parquet_files.h"

#include <curl/curl.h>

#include <algorithm>

#include "core/fail.h"
#include "core/text.h"
#include "io/arrow_table.h"
#include "io/parquet.h"

namespace graphfit {
namespace {

/// Nothing if the folder holds anything else, besides markers such as _SUCCESS.
std::vector<std::filesystem::path> parquet_parts_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> parts;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.') || name.starts_with('_') || lower_case(name).starts_with("readme")) continue;
    const bool is_folder = entry.is_directory(error);
    if (is_folder ? name.find('=') == std::string::npos : !has_parquet_name(name)) return {};
    const std::vector<std::filesystem::path> own = is_folder ? parquet_parts_in(entry) : std::vector{entry.path()};
    parts.insert(parts.end(), own.begin(), own.end());
  }
  // part.10 follows part.9.
  std::ranges::sort(parts, {}, [](const std::filesystem::path& part) {
    return std::tuple(part.parent_path(), part.filename().string().size(), part.filename());
  });
  return parts;
}

/// A partition's folder spells its value as a URL would.
std::string unescaped(const std::string& text) {
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> plain(
      curl_easy_unescape(nullptr, text.c_str(), static_cast<int>(text.size()), &size), curl_free);
  return plain ? std::string(plain.get(), size) : text;
}

}  // namespace

bool has_parquet_name(const std::filesystem::path& path) {
  const std::string ending = lower_case(path.extension().string());
  return ending == ".parquet" || ending == ".pq";
}

bool is_parquet_folder(const std::filesystem::path& path) {
  const std::vector<std::filesystem::path> parts = parquet_parts_in(path);
  const auto is_usual = [](const std::filesystem::path& file) {
    const std::string name = lower_case(file.stem().string());
    return name == "nodes" || name == "edges" || name == "graphs";
  };
  const auto is_numbered = [](const std::filesystem::path& part) {
    const std::string name = lower_case(part.stem().string());
    return name.find_first_of("0123456789") != std::string::npos && name.find("node") == std::string::npos &&
           name.find("edge") == std::string::npos;
  };
  // Tables with names, such as nodes.parquet and edges.parquet, are no parts of one.
  return !parts.empty() && (has_parquet_name(path) || (is_usual(path) && std::ranges::none_of(parts, is_usual)) ||
                            std::ranges::all_of(parts, is_numbered));
}

Table read_parquet(ByteStream& file, int64_t most_rows) {
  ArrowTableBuilder table(file.name(), most_rows);
  table.append(open_parquet(file.read_all(), file.name()), file.name());
  return std::move(table).finish();
}

Table read_parquet(const std::filesystem::path& path, int64_t most_rows) {
  if (!std::filesystem::is_directory(path)) return read_parquet(*open_file(path), most_rows);
  const std::vector<std::filesystem::path> parts = parquet_parts_in(path);
  if (parts.empty()) fail("{}: must hold Parquet part files, and nothing else.", path.string());
  ArrowTableBuilder table(path, most_rows);
  for (size_t i = 0; i < parts.size() && !table.is_full(); ++i) {
    std::vector<std::pair<std::string, std::string>> partitions;
    for (const std::filesystem::path& folder : parts[i].lexically_relative(path).parent_path()) {
      const std::string pair = folder;
      const std::string cell = unescaped(pair.substr(pair.find('=') + 1));
      partitions.emplace_back(unescaped(pair.substr(0, pair.find('='))),
                              cell == "__HIVE_DEFAULT_PARTITION__" ? "" : cell);
    }
    table.append(open_parquet(open_file(parts[i])->read_all(), parts[i]), parts[i], partitions);
  }
  return std::move(table).finish();
}

Table read_table(const std::filesystem::path& path, const std::optional<std::string>& encoding) {
  return is_parquet(path) ? read_parquet(path) : read_csv(in_encoding(decompressed(open_file(path)), encoding));
}

}  // namespace graphfit
