#include "data/encoding/ranking_schema.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "data/columns/text_index.h"

namespace graphfit {

Tensor RankingSchema::rows_of(const std::array<std::string, 2>& others) const {
  Tensor rows = at::arange(std::ranges::count(others[0], '\n') + std::ranges::count(others[1], '\n'), at::kInt);
  if (ids == others) return rows;
  if (ids[1].empty() != others[1].empty())
    fail("data.bipartite: the data's sources and targets are {}, unlike the run's. Use the run's setting.",
         others[1].empty() ? "one set" : "two sets");
  const auto for_each_id = [](std::string_view rest, const auto& visit) {
    for (; !rest.empty(); rest.remove_prefix(rest.find('\n') + 1)) visit(rest.substr(0, rest.find('\n')));
  };
  int64_t row = 0;
  auto* found = rows.data_ptr<int32_t>();
  for (size_t side = 0; side < 2; ++side) {
    TextIndex index;
    for_each_id(ids.at(side), [&](std::string_view id) { index.add(id, row++); });
    for_each_id(others.at(side), [&](std::string_view id) { *found++ = static_cast<int32_t>(index.find(id)); });
  }
  return rows;
}

}  // namespace graphfit
