#include "data/related/related_data.h"

#include <numeric>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/columns.h"

namespace graphfit {

Adjacency Adjacency::of_edges(const Tensor& sources, const Tensor& targets, int64_t target_rows, const Tensor& times,
                              bool are_own) {
  const auto from = elements<const int32_t>(sources);
  const auto to = elements<const int32_t>(targets);
  Adjacency result{at::zeros({target_rows + 1}, at::kInt)};
  const auto offsets = elements<int32_t>(result.offsets);
  for (size_t edge = 0; edge < to.size(); ++edge) {
    if (from[edge] >= 0 && to[edge] >= 0) ++offsets[to[edge]];
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  result.sources = at::empty({offsets.back()}, at::kInt);
  if (are_own) result.times = at::empty({offsets.back()}, at::kDouble);

  // Stable, so that rows of one time keep their file's order, whatever is added later.
  const bool is_in_order = !times.defined() || std::ranges::is_sorted(elements<const double>(times));
  const Tensor order = is_in_order ? Tensor() : times.argsort(/*stable=*/true, 0, /*descending=*/false);
  const int64_t* ranked = is_in_order ? nullptr : order.const_data_ptr<int64_t>();
  auto* listed = result.sources.data_ptr<int32_t>();
  for (int64_t rank = std::ssize(to); rank-- > 0;) {
    const int64_t edge = ranked == nullptr ? rank : ranked[rank];
    if (from[edge] < 0 || to[edge] < 0) continue;
    const int32_t place = --offsets[to[edge]];
    listed[place] = from[edge];
    if (are_own) result.times.data_ptr<double>()[place] = times.const_data_ptr<double>()[edge];
  }
  return result;
}

int64_t Adjacency::edges() const {
  return offsets.defined() ? sources.numel()
                           : sources.numel() - std::ranges::count(elements<const int32_t>(sources), -1);
}

std::optional<int32_t> RelatedData::find(std::string_view table) const {
  const auto found = std::ranges::find(tables, lower_case(table_name(std::string(table))),
                                       [](const Nodes& own) { return lower_case(own.name); });
  return found == tables.end() ? std::nullopt : std::optional<int32_t>(found - tables.begin());
}

std::vector<std::string> RelatedData::names() const {
  std::vector<std::string> all(tables.size());
  std::ranges::transform(tables, all.begin(), &Nodes::name);
  return all;
}

bool RelatedData::has_times() const {
  return std::ranges::any_of(tables, &Nodes::has_times) ||
         std::ranges::any_of(relations, [](const Relation& relation) { return relation.edges.times.defined(); });
}

Times RelatedData::clock() const {
  Times own = questions.times.utc.defined() ? questions.times : table_clock;
  own.utc = own.local = Tensor();
  return own;
}

void check_same_clock(const Times& times, const std::string& name, const Times& others) {
  if (times.is_calendar == others.is_calendar || !times.utc.isfinite().any().item<bool>()) return;
  fail(
      "{}: its times are {}, but other tables have {}, and the two cannot be compared. Write all of them as dates, "
      "like 2024-03-05.",
      name, times.is_calendar ? "dates" : "plain numbers", times.is_calendar ? "plain numbers" : "dates");
}

std::string table_name(const std::string& file) {
  std::filesystem::path name = std::filesystem::path(file).filename();
  while (is_among(name.extension().string(), {".csv", ".tsv", ".txt", ".parquet", ".pq", ".gz", ".bz2", ".xz", ".zst"}))
    name = name.stem();
  return name;
}

Dataset rows_with(DatasetBuilder columns, int64_t rows, std::string name) {
  if (rows > INT32_MAX) fail("{}: has {} rows, and a related table may have 2^31 - 1.", name, rows);
  const Tensor none = at::empty({0}, at::kInt);
  Dataset dataset = std::move(columns).build(none, none, rows);
  dataset.name = std::move(name);
  return dataset;
}

}  // namespace graphfit
