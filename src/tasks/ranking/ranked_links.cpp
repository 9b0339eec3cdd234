#include "tasks/ranking/ranked_links.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/columns/sides.h"
#include "data/interactions/interactions.h"
#include "graph/storage.h"

namespace graphfit {

RankedData::RankedData(const Dataset& given, const DataOptions& options)
    : dataset(given),
      has_triples(options.ranking.interactions == Interactions::triples),
      is_undirected(options.undirected),
      graph(given.graph.with_attributes({})) {
  if (dataset.is_collection || dataset.related)
    fail("{}: holds {}, but a task that ranks needs the links of one graph.", dataset.name,
         dataset.related ? "related tables, converted for another task" : "several graphs");
  const bool is_one_set = dataset.format == interactions_format && dataset.find(Level::node, side_column) == nullptr;
  const Tensor sides = has_triples || is_one_set ? Tensor() : sides_of(dataset, options.bipartite.value_or(true));
  if (!sides.defined()) return;
  const Tensor is_target = sides.eq(1 - sides[graph.incoming().indices[0].item<int64_t>()].item<int>());
  first_candidate = graph.num_nodes() - is_target.count_nonzero().item<int64_t>();
  if (is_target.slice(0, first_candidate).all().item<bool>()) return;
  order = is_target.to(at::kChar).argsort(/*stable=*/true, 0, /*descending=*/false);
}

const Column& RankedData::relations_column() const {
  for (const char* name : {relation_column, attribute::type}) {
    if (const Column* column = dataset.find(Level::edge, name)) return *column;
  }
  fail("{}: its edges have no column \"relation\" or \"type\". Add one, or use the task recommendation.", dataset.name);
}

std::vector<std::string> RankedData::relation_names() const {
  return has_triples ? categorize(dataset, relations_column()).names : std::vector<std::string>();
}

LongVector<RankedLink> RankedData::listed(const Tensor& parts, const std::vector<std::string>& relations,
                                          bool are_asked) const {
  const Categories found = has_triples ? categorize(dataset, relations_column()) : Categories();
  const Tensor codes = has_triples ? recode(found, relations) : Tensor();
  if (const Tensor unknown = has_triples ? codes.lt(0).nonzero() : Tensor(); has_triples && unknown.numel() > 0) {
    const int64_t code = index_at(found.codes, unknown[0].item<int64_t>());
    if (code < 0) fail("{}: a triple has no relation. Fill it in, or remove the row.", dataset.name);
    fail("{}: has the relation {}, which the run has not learnt. {}", dataset.name, excerpt(found.names[code]),
         suggest(found.names[code], relations));
  }
  const Column* column = dataset.find(Level::edge, asked_column);
  const std::vector<int8_t> is_asked =
      column != nullptr ? to_vector<int8_t>(dataset.values(*column)) : std::vector<int8_t>();
  const Tensor places = order.defined() ? order.argsort() : Tensor();
  const auto place = [&](int64_t node) {
    return static_cast<int32_t>(places.defined() ? index_at(places, node) : node);
  };
  const auto& [offsets, sources] = graph.incoming();
  LongVector<RankedLink> all;
  for (int64_t target = 0, edge = 0; target < graph.num_nodes(); ++target) {
    for (const int64_t end = index_at(offsets, target + 1); edge < end; ++edge) {
      const int32_t part = are_asked ? 0 : parts.const_data_ptr<int8_t>()[edge];  // NOLINT(bugprone-signed-char-misuse)
      if (part < 0 || (!is_asked.empty() && is_asked[edge] != 0) != are_asked) continue;
      RankedLink link{place(index_at(sources, edge)), has_triples ? codes.const_data_ptr<int32_t>()[edge] : 0,
                      are_asked ? -1 : place(target), part};
      if (first_candidate > 0 && link.source >= first_candidate) std::swap(link.source, link.target);
      all.push_back(link);
      if (has_triples && !are_asked)
        all.push_back({link.target, link.relation + static_cast<int32_t>(relations.size()), link.source, part});
    }
  }
  return all;
}

LongVector<RankedLink> RankedData::links(const Tensor& parts, const std::vector<std::string>& relations) const {
  LongVector<RankedLink> all = listed(parts, relations, /*are_asked=*/false);
  const auto ends = [](const RankedLink& link) { return std::pair(link.query(), link.target); };
  const auto keep_earliest = [&] {
    std::ranges::sort(all);
    all.erase(std::ranges::unique(all, {}, ends).begin(), all.end());
  };
  keep_earliest();
  const auto reversed = [](const RankedLink& link) { return RankedLink{link.target, 0, link.source, link.part}; };
  const auto has_reverse = [&](const RankedLink& link) {
    return std::ranges::binary_search(all, ends(reversed(link)), {}, ends);
  };
  if (has_triples || first_candidate > 0 || !(is_undirected || std::ranges::all_of(all, has_reverse))) return all;
  for (size_t i = 0, count = all.size(); i < count; ++i) all.push_back(reversed(all[i]));
  keep_earliest();
  return all;
}

std::vector<RankedLink> RankedData::questions(const std::vector<std::string>& relations) const {
  const LongVector<RankedLink> all = listed({}, relations, /*are_asked=*/true);
  const std::set<RankedLink> distinct(all.begin(), all.end());
  return {distinct.begin(), distinct.end()};
}

std::array<std::string, 2> RankedData::ids() const {
  std::array<std::string, 2> joined;
  for (int64_t node = 0; node < graph.num_nodes(); ++node) {
    const std::string id = dataset.id(Level::node, dataset_node(node));
    if (id.find('\n') != std::string::npos)
      fail("{}: the id {} has a line break in it. Remove that.", dataset.name, excerpt(id));
    joined.at(first_candidate > 0 && node >= first_candidate ? 1 : 0).append(id).push_back('\n');
  }
  return joined;
}

}  // namespace graphfit
