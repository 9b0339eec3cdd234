#include "data/related/key_index.h"

#include "core/fail.h"
#include "core/text.h"
#include "data/tables/column_types.h"

namespace graphfit {

KeyIndex::KeyIndex(const RelatedData::Nodes& table, const Repairs& repair) {
  if (!table.keys.are_given())
    fail("data.tables.{}: needs the key \"key\", with the column by which other tables or questions name its rows.",
         table.name);
  int64_t repeats = 0;
  for (int64_t row = 0; row < table.keys.size(); ++row) {
    const std::string_view key = table.keys[row];
    if (key.empty())
      fail("{}: the key \"{}\" is blank in row {}, counted from 1. Fill it in, or remove the row.", table.columns.name,
           table.key_column, row + 1);
    const auto [first, is_new] = index_.add(key, row);
    if (!is_new && repair.duplicate_ids == Repairs::DuplicateIds::error) {
      fail(
          "{}: rows {} and {}, counted from 1, both have the key {}. Remove one, name another column in "
          "data.tables.{}.key, or set data.repair.duplicate_ids to drop.",
          table.columns.name, first + 1, row + 1, excerpt(key), table.name);
    }
    repeats += is_new ? 0 : 1;
  }
  if (repeats > 0)
    warn(fmt::format("{}: {} with an earlier row's key; links go to the first.", table.columns.name,
                     counted(repeats, "row")));
}

Tensor KeyIndex::rows_of(const Keys& cells, RelatedData::Link& report) const {
  constexpr int64_t ahead = 8;
  const int64_t count = cells.size();
  Tensor rows = at::empty({count}, at::kInt);
  auto* out = rows.data_ptr<int32_t>();
  for (int64_t i = 0; i < count; ++i) {
    index_.prefetch(cells[std::min(i + ahead, count - 1)]);
    out[i] = static_cast<int32_t>(find(cells[i]));
    if (out[i] >= 0) continue;
    if (means_missing(cells[i])) {  // only now, since NA may be a key
      ++report.blanks;
    } else if (report.unknown++ == 0) {
      report.first_unknown = cells[i];
    }
  }
  return rows;
}

Keys distinct_keys(const std::vector<Keys>& columns) {
  TextIndex seen;
  LongVector<std::string_view> distinct;
  for (const Keys& cells : columns) {
    for (int64_t i = 0; i < cells.size(); ++i) {
      if (!means_missing(cells[i]) && seen.add(cells[i], std::ssize(distinct)).second) distinct.push_back(cells[i]);
    }
  }
  return Keys::of(std::ssize(distinct), [&](int64_t i) { return distinct[i]; });
}

}  // namespace graphfit
