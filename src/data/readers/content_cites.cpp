// NAME.content has a line "id feature... label" for each node, and NAME.cites a line "cited citing" for each edge.

#include "core/fail.h"
#include "core/text.h"
#include "data/formats/formats.h"
#include "data/readers/readers.h"
#include "data/tables/table_files.h"

namespace graphfit {
namespace {

Table read_content(LineReader lines) {
  Table nodes(lines.name(), {"id", "features", "label"});
  size_t width = 0;
  while (lines.next_filled()) {
    const std::vector<std::string_view> words = split_words(lines.line());
    if (width == 0) width = std::max<size_t>(words.size(), 3);
    if (words.size() != width)
      fail("{}: has {}, but needs {}: an id, the features and a label.", lines.place(),
           counted(std::ssize(words), "value"), width);
    nodes.add_cell(words.front());
    nodes.add_cell(fmt::format("[{}]", fmt::join(words.begin() + 1, words.end() - 1, " ")));
    nodes.add_cell(words.back());
    nodes.end_row(lines.number());
  }
  return nodes;
}

Table read_cites(LineReader lines) {
  Table edges(lines.name(), {"target", "source"});
  while (lines.next_filled()) {
    const std::vector<std::string_view> words = split_words(lines.line());
    if (words.size() != 2)
      fail("{}: needs the ids of a cited and a citing node, but is {}.", lines.place(), excerpt(lines.line()));
    for (const std::string_view id : words) edges.add_cell(id);
    edges.end_row(lines.number());
  }
  return edges;
}

}  // namespace

bool ContentCitesReader::recognizes(const std::filesystem::path& path) const {
  return is_file_of(path, {".content", ".cites"}) || FileSet(path).names_ending_in(".content").size() == 1;
}

Dataset ContentCitesReader::read(const std::filesystem::path& path, const ReadOptions& options) const {
  const TableFiles files(path, options);
  const std::vector<std::string> members = files.members().names_ending_in(".content");
  if (!files.is_one_file() && members.size() != 1)
    fail("{}: needs one file NAME.content, and its NAME.cites.", path.string());
  const std::string stem =
      std::filesystem::path(files.is_one_file() ? without_compression_suffix(path.filename()) : members[0]).stem();
  const auto open = [&](const std::string& file) {
    return LineReader(files.open(files.has(file + ".gz") ? file + ".gz" : file));
  };
  warn_of_unread_files(files.members(), {stem + ".content", stem + ".cites"}, options);
  ReadOptions typed = options;
  typed.types.try_emplace("features", ColumnType::numeric);
  typed.types.try_emplace("label", ColumnType::categorical);
  return join_tables({.nodes = read_content(open(stem + ".content")), .edges = read_cites(open(stem + ".cites"))},
                     typed);
}

}  // namespace graphfit
