#include "data/columns/blanks.h"

#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/columns.h"

namespace graphfit {
namespace {

struct Spellings {
  std::vector<std::string> words;
  std::vector<double> numbers;

  Spellings(const Blanks& missing, const std::string& column) {
    for (const auto& [name, listed] : missing) {
      // A count of time starts at 0, whatever that means in the other columns.
      if (name == "*" ? is_among(column, {"t", "step", "index", "time", "timestamp", "hour", "minute"})
                      : lower_case(name) != lower_case(column))
        continue;
      for (const std::string& word : listed) {
        words.push_back(word);
        if (const auto number = parse_real(word)) numbers.push_back(*number);
      }
    }
  }

  bool match(std::string_view text, std::optional<double> number) const {
    return std::ranges::count(words, trim(text)) > 0 || (number && std::ranges::count(numbers, *number) > 0);
  }
};

}  // namespace

Table with_blanks(const Table& table, const Blanks& missing) {
  std::vector<Spellings> spellings;
  spellings.reserve(table.header().size());
  for (const std::string& column : table.header()) spellings.emplace_back(missing, column);
  return table.with_blanks([&](int64_t row, size_t column) {
    return !spellings[column].words.empty() &&
           spellings[column].match(table.cell(row, column), table.number(row, column));
  });
}

void blank_out(Dataset& dataset, const Blanks& missing) {
  if (missing.empty()) return;
  Attributes attributes = dataset.graph.attributes();
  for (Column& column : dataset.columns) {
    const Spellings spellings(missing, column.name);
    Tensor& values = attributes.at(column.level).at(column.name);
    if (column.type != ColumnType::numeric) {
      const std::vector<std::string> before = column.categories;
      std::erase_if(column.categories,
                    [&](const std::string& name) { return spellings.match(name, parse_real(name)); });
      std::vector<int32_t> codes{-1};
      for (int32_t kept = 0; const std::string& name : before)
        codes.push_back(spellings.match(name, parse_real(name)) ? -1 : kept++);
      values = to_tensor(codes).index_select(0, values + 1);
    } else if (!spellings.numbers.empty()) {
      values = values.masked_fill(at::isin(values, to_tensor(spellings.numbers).to(values.scalar_type())), NAN);
      column.means.clear();
    }
  }
  dataset.graph = dataset.graph.with_attributes(std::move(attributes));
}

}  // namespace graphfit
