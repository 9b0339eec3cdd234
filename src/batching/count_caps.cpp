#include "batching/count_caps.h"

#include <algorithm>

#include "core/fail.h"
#include "core/text.h"

namespace graphfit {
namespace {

bool within(int64_t count, std::optional<int64_t> cap) { return count <= cap.value_or(count); }

/// Joins the phrases for the caps that `size` breaks.
std::string of_broken_caps(const PackSize& size, const BatchOptions& options, const std::string& nodes,
                           const std::string& edges) {
  if (within(size.nodes, options.max_nodes)) return edges;
  return within(size.edges, options.max_edges) ? nodes : fmt::format("{} and {}", nodes, edges);
}

std::string broken_caps(const PackSize& size, const BatchOptions& options) {
  return of_broken_caps(size, options, fmt::format("batch.max_nodes ({})", options.max_nodes.value_or(0)),
                        fmt::format("batch.max_edges ({})", options.max_edges.value_or(0)));
}

std::string sufficient_caps(const PackSize& size, const BatchOptions& options) {
  return of_broken_caps(size, options, fmt::format("batch.max_nodes to {}", size.nodes),
                        fmt::format("batch.max_edges to {}", size.edges));
}

}  // namespace

bool fits_counts(const PackSize& size, const BatchOptions& options) {
  return within(size.nodes, options.max_nodes) && within(size.edges, options.max_edges);
}

std::vector<int64_t> find_oversized(const Examples& examples, const BatchOptions& options) {
  if (const PackSize whole = examples.shared_size(); !fits_counts(whole, options)) {
    fail<DoesNotFit>("the graph ({} nodes, {} edges) exceeds {}, and a lone graph is trained whole.\nRaise {}.",
                     whole.nodes, whole.edges, broken_caps(whole, options), sufficient_caps(whole, options));
  }
  std::vector<int64_t> oversized;
  PackSize needed;
  for (int64_t example = 0; example < examples.count(); ++example) {
    const PackSize size = examples.size(example);
    if (fits_counts(size, options)) continue;
    oversized.push_back(example);
    needed = {std::max(needed.nodes, size.nodes), std::max(needed.edges, size.edges)};
  }
  const bool none_left = std::ssize(oversized) == examples.count();
  if (oversized.empty() || (options.oversize == Oversize::skip && !none_left)) return oversized;

  const int64_t largest =
      std::ranges::max(oversized, {}, [&](int64_t example) { return examples.size(example).nodes; });
  const PackSize size = examples.size(largest);
  fail<DoesNotFit>(
      "{} ({} nodes, {} edges) exceeds {}{}.\nRaise {}{}.", examples.name(largest), size.nodes, size.edges,
      broken_caps(size, options),
      oversized.size() > 1 ? fmt::format(", and it is one of {} that break a cap", oversized.size()) : "",
      sufficient_caps(needed, options),
      none_left ? "; skipping would leave nothing in its part of the split" : ", or set batch.oversize to skip");
}

}  // namespace graphfit
