#include "batching/count_caps.h"

#include <algorithm>

#include "core/fail.h"
#include "core/text.h"

namespace graphfit {
namespace {

struct CountCap {
  const char* key;
  int64_t PackSize::* count;
  std::optional<int64_t> BatchOptions::* cap;

  bool holds(const PackSize& size, const BatchOptions& options) const {
    return size.*count <= (options.*cap).value_or(INT64_MAX);
  }
};

constexpr std::array count_caps{CountCap{"batch.max_nodes", &PackSize::nodes, &BatchOptions::max_nodes},
                                CountCap{"batch.max_edges", &PackSize::edges, &BatchOptions::max_edges},
                                CountCap{"batch.max_tokens", &PackSize::tokens, &BatchOptions::max_tokens}};

/// Joins a phrase for each cap that `size` breaks, from the cap's key, its value and the count.
std::string of_broken_caps(const PackSize& size, const BatchOptions& options, std::string_view phrase) {
  std::vector<std::string> phrases;
  for (const CountCap& cap : count_caps) {
    if (!cap.holds(size, options))
      phrases.push_back(fmt::format(fmt::runtime(phrase), cap.key, *(options.*cap.cap), size.*cap.count));
  }
  return fmt::to_string(fmt::join(phrases, " and "));
}

std::string broken_caps(const PackSize& size, const BatchOptions& options) {
  return of_broken_caps(size, options, "{0} ({1})");
}

std::string sufficient_caps(const PackSize& size, const BatchOptions& options) {
  return of_broken_caps(size, options, "{0} to {2}");
}

}  // namespace

std::string describe_size(const PackSize& size) {
  return fmt::format("{} nodes, {} edges{}", size.nodes, size.edges,
                     size.tokens > 0 ? ", " + counted(size.tokens, "token") : "");
}

bool fits_counts(const PackSize& size, const BatchOptions& options) {
  return std::ranges::all_of(count_caps, [&](const CountCap& cap) { return cap.holds(size, options); });
}

bool fits_without_streaming(PackSize size, const BatchOptions& options) {
  size.tokens = 0;
  return fits_counts(size, options);
}

std::vector<int64_t> find_oversized(const Examples& examples, const BatchOptions& options,
                                    const std::string& why_cannot_stream) {
  const bool can_stream = why_cannot_stream.empty() && !examples.samples_neighbors();
  const std::string obstacle =
      why_cannot_stream.empty() ? "" : " It cannot be streamed, since " + why_cannot_stream + ".";
  if (PackSize whole = examples.shared_size(); !can_stream && !fits_without_streaming(whole, options)) {
    whole.tokens = 0;
    fail<DoesNotFit>("the graph ({} nodes, {} edges) exceeds {}.{}\nRaise {}.", whole.nodes, whole.edges,
                     broken_caps(whole, options), obstacle, sufficient_caps(whole, options));
  }
  if (examples.share_a_graph() || (can_stream && options.oversize == Oversize::stream)) return {};
  std::vector<int64_t> oversized;
  PackSize needed;
  for (int64_t example = 0; example < examples.count(); ++example) {
    const PackSize size = examples.size(example);
    if (fits_counts(size, options)) continue;
    oversized.push_back(example);
    for (const CountCap& cap : count_caps) needed.*cap.count = std::max(needed.*cap.count, size.*cap.count);
  }
  const bool none_left = std::ssize(oversized) == examples.count();
  if (oversized.empty() || (options.oversize == Oversize::skip && !none_left)) return oversized;

  const int64_t largest = std::ranges::max(oversized, {}, [&](int64_t example) {
    return std::pair(examples.size(example).nodes, examples.size(example).tokens);
  });
  const PackSize size = examples.size(largest);
  if (examples.samples_neighbors()) {
    fail<DoesNotFit>("the sample around {} may reach {}, which exceeds {}.\nRaise {}, or lower sampler.fanout.",
                     examples.name(largest), describe_size(size), broken_caps(size, options),
                     sufficient_caps(needed, options));
  }
  fail<DoesNotFit>(
      "{} ({}) exceeds {}{}.{}\nRaise {}{}.", examples.name(largest), describe_size(size), broken_caps(size, options),
      oversized.size() > 1 ? fmt::format(", and it is one of {} that break a cap", oversized.size()) : "",
      options.oversize == Oversize::stream ? obstacle : "",
      sufficient_caps(needed, options) +
          (needed.tokens > options.max_tokens.value_or(INT64_MAX) ? ", or give the encoder a max_length" : ""),
      none_left    ? std::string(can_stream ? ", or set batch.oversize to stream" : "") +
                         "; skipping would leave nothing in its part of the split"
      : can_stream ? ", or set batch.oversize to skip or stream"
                   : ", or set batch.oversize to skip");
}

}  // namespace graphfit
