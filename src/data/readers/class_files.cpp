#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/readers/readers.h"
#include "data/tables/table_files.h"

namespace graphfit {
namespace {

std::vector<std::string> class_file_names(const FileSet& files) {
  std::vector<std::string> names = files.names_ending_in(".txt");
  std::erase_if(names, [](const std::string& name) { return name == "readme.txt" || name == "license.txt"; });
  return names;
}

/// Whether nearly all of its first lines have tabs, or are a few numbers.
bool looks_like_a_table(LineReader lines) {
  int64_t seen = 0;
  int64_t rows = 0;
  for (; seen < 50 && lines.next_filled(); ++seen) {
    std::string line(trim(lines.line()));
    std::ranges::replace(line, ',', ' ');
    const std::vector<std::string_view> words = split_words(line);
    const auto is_whole = [](std::string_view word) { return parse_integer(word).has_value(); };
    rows += line.find('\t') != std::string::npos ||
                    (words.size() > 1 && words.size() <= 4 && is_whole(words[0]) && is_whole(words[1]))
                ? 1
                : 0;
  }
  return 10 * rows > 8 * seen;
}

}  // namespace

bool ClassFilesReader::recognizes(const std::filesystem::path& path) const {
  const FileSet files(path);
  const std::vector<std::string> names = class_file_names(files);
  return names.size() > 1 && !std::ranges::all_of(names, [&](const std::string& name) {
           return looks_like_a_table(LineReader(files.open(name)));
         });
}

Dataset ClassFilesReader::read(const std::filesystem::path& path, const ReadOptions& options) const {
  const FileSet files(path);
  warn_of_unread_files(files, class_file_names(files), options);
  std::vector<std::string> texts;
  std::vector<std::string> classes;
  std::vector<size_t> class_of_text;
  for (const std::string& name : class_file_names(files)) {
    classes.push_back(std::filesystem::path(without_compression_suffix(files.location(name))).stem());
    for (LineReader lines(in_encoding(files.open(name), options.encoding)); lines.next_filled();)
      texts.emplace_back(trim(lines.line()));
    if (texts.size() == class_of_text.size())
      warn(fmt::format("{}: is empty, so it gives no class.", files.location(name)));
    class_of_text.resize(texts.size(), classes.size() - 1);
  }
  if (texts.empty()) fail("{}: needs a file CLASS.txt for each class, with a text on each line.", path.string());

  DatasetBuilder builder;
  Categories text = categorize_texts(std::ssize(texts), [&](int64_t row) -> std::string_view { return texts[row]; });
  Categories label =
      categorize_texts(std::ssize(texts), [&](int64_t row) -> std::string_view { return classes[class_of_text[row]]; });
  builder.add({"text", Level::node, ColumnType::text, std::move(text.names)}, text.codes);
  builder.add({"label", Level::node, ColumnType::categorical, std::move(label.names)}, label.codes);
  return std::move(builder).build(at::empty({0}, at::kInt), at::empty({0}, at::kInt), std::ssize(texts));
}

}  // namespace graphfit
