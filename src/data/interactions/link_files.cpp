#include "data/interactions/link_files.h"

#include "core/fail.h"
#include "core/text.h"
#include "data/interactions/link_columns.h"
#include "data/related/related_data.h"
#include "data/tables/key_columns.h"
#include "io/line_reader.h"

namespace graphfit {
namespace {

bool is_plain_text(const std::string& file) { return !FileSet::name_of(file).ends_with(".csv"); }

bool is_comment_line(std::string_view line) { return trim(line).starts_with('#') || trim(line).starts_with('%'); }

/// A table with a damaged row has two lengths of line, of which one is rare, and most often the shorter.
bool holds_lists(const TableFiles& files, const std::string& file) {
  if (!is_plain_text(file)) return false;
  std::map<size_t, int64_t> lengths;
  int64_t lines = 0;
  for (LineReader reader(files.open(file)); lines < TableFiles::rows_in_a_glance && reader.next_filled();) {
    if (reader.line().find_first_of(",;|\"") != std::string_view::npos && !is_comment_line(reader.line())) return false;
    if (is_comment_line(reader.line())) continue;
    ++lengths[split_words(reader.line()).size()];
    ++lines;
  }
  const auto commonest = std::ranges::max_element(lengths, {}, [](const auto& own) { return own.second; });
  int64_t longer = 0;
  for (const auto& [length, count] : lengths) longer += length > commonest->first ? count : 0;
  return lengths.size() > 1 &&
         (lines - commonest->second > std::max<int64_t>(lines / 10, 1) || longer > std::max<int64_t>(lines / 50, 1)) &&
         !files.glance_at({.file = file, .header = false});
}

Table read_lists(const TableFiles& files, const std::string& file) {
  LineReader reader(files.open(file));
  Table table(reader.name(), {"source", "target"});
  while (reader.next_filled()) {
    if (is_comment_line(reader.line())) continue;
    std::vector<std::string_view> words = split_words(reader.line());
    if (words.size() == 1) words.emplace_back();
    for (const std::string_view target : std::span(words).subspan(1)) {
      table.add_cell(words[0]);
      table.add_cell(target);
      table.end_row(reader.number());
    }
  }
  return table;
}

/// Names are no numbers, and do not come again below. Plain text has none unless they are evident.
bool starts_with_a_header(const TableFiles& files, const std::string& file, bool names_columns) {
  const std::optional<Table> start = files.glance_at({file});
  if (!start) {
    LineReader lines(files.open(file));
    while (lines.next_filled() && is_comment_line(lines.line())) {
    }
    return !parse_real(trim(lines.line()).substr(0, trim(lines.line()).find_first_of(",;:|\t ")));
  }
  if (start->header().empty() || start->stored(0) != nullptr) return true;
  const std::vector<std::string>& names = start->header();
  if (std::ranges::any_of(names, [](const std::string& name) { return parse_real(name).has_value(); })) return false;
  if (has_usual_link_columns(*start)) return true;
  bool are_numbers = start->rows() > 0;
  for (int64_t row = 0; row < start->rows(); ++row) {
    for (size_t column = 0; column < names.size(); ++column) {
      if (!names[column].empty() && start->cell(row, column) == names[column]) return false;
    }
    are_numbers = are_numbers && parse_real(start->cell(row, 0));
  }
  if (are_numbers || is_plain_text(file)) return are_numbers;
  if (!names_columns &&
      !std::ranges::any_of(names, [](const std::string& name) { return lower_case(name).ends_with("id"); }))
    warn(fmt::format("{}: \"{}\" is taken for a header. Set data.edges.header to say whether it is one.",
                     start->header_place(), fmt::join(names, ", ")));
  return true;
}

/// The first file decides whether all have a header.
void check_header_is_alike(const Table& first, const Table& table) {
  if (table.header().empty() || has_usual_link_columns(table) ||
      std::ranges::any_of(table.header(), [&](const std::string& name) { return first.find(name).has_value(); }))
    return;
  fail("{}: does not have the header of {}. Give all files the same one, or none.", table.header_place(), first.name());
}

}  // namespace

std::vector<std::pair<std::string, std::optional<Part>>> choose_link_tables(const std::vector<std::string>& names,
                                                                            const ReadOptions& options,
                                                                            const std::string& place) {
  std::vector<std::pair<std::string, std::optional<Part>>> chosen;
  chosen.reserve(options.split_files.size());
  for (const auto& [part, file] : options.split_files) chosen.emplace_back(file, part_named(part));
  if (chosen.empty() && options.edges && !options.edges->file.empty()) return {{options.edges->file, {}}};
  for (const std::string& name : chosen.empty() ? names : std::vector<std::string>()) {
    if (const std::optional<Part> part = part_named(table_name(name))) chosen.emplace_back(name, part);
  }
  std::ranges::stable_sort(chosen, {}, [](const auto& own) { return own.second; });
  if (names.size() == 1 && options.split_files.empty()) return {{names[0], {}}};
  if (!chosen.empty() && chosen[0].second == train_part) return chosen;
  fail(
      "{}: it is not clear which of {} holds the links. Name one in data.edges, or the parts as in data.split: "
      "{{files: "
      "{{train: FILE, test: FILE}}}}.",
      place, fmt::join(names, ", "));
}

std::vector<LinkTable> read_link_files(const TableFiles& files, const ReadOptions& options) {
  auto chosen = choose_link_tables(files.names(), options, files.members().path().string());
  const TableOptions named = options.edges.value_or(TableOptions());
  // New data may be one file, where the run had several.
  if (files.is_one_file()) chosen = {{files.names()[0], {}}};
  const bool are_lists = options.interactions == Interactions::pairs && !named.source && !named.target &&
                         !named.header &&
                         std::ranges::any_of(chosen, [&](const auto& own) { return holds_lists(files, own.first); });
  const bool has_header =
      named.header ? *named.header
                   : !are_lists && starts_with_a_header(files, chosen[0].first, named.source || named.target);
  std::vector<LinkTable> tables;
  std::vector<std::string> used;
  for (const auto& [file, part] : chosen) {
    used.push_back(file);
    tables.push_back(
        {std::make_shared<Table>(are_lists ? read_lists(files, file)
                                           : files.read({.file = file, .header = has_header}, Level::edge)),
         part});
    if (has_header) check_header_is_alike(*tables[0].rows, *tables.back().rows);
  }
  warn_of_unread_files(files.members(), used, options);
  return tables;
}

}  // namespace graphfit
