// A distribution sort through a temporary file. One pass counts the edges by ranges of targets, a second deals them to
// buckets of such ranges, and each bucket is then sorted where it lies and written out. Every access is in order or
// within one bucket, so the time is linear also when the edges do not fit in memory.

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include "core/fail.h"
#include "core/tensors.h"
#include "data/converted/converted.h"
#include "data/converted/edge_list.h"
#include "graph/storage.h"
#include "graphfit/core/progress.h"
#include "graphfit/core/random.h"
#include "graphfit/graph/features.h"
#include "io/numpy.h"
#include "io/scratch.h"

namespace graphfit {
namespace {

/// Calls `visit` for each edge, and with `undirected` for its mirror image too.
template <class Visit>
void visit_listed(EdgeList& list, bool undirected, const Visit& visit) {
  list.read([&](std::span<const ListedEdge> edges) {
    for (const ListedEdge& edge : edges) {
      visit(edge);
      if (undirected && edge.source != edge.target) visit({edge.target, edge.source, edge.weight, true});
    }
  });
}

/// The edges of consecutive ranges of targets, in a temporary file.
class EdgeBuckets {
 public:
  EdgeBuckets(EdgeList& list, int64_t nodes, bool undirected) {
    constexpr int64_t most_ranges = 1 << 18;
    const auto shift = static_cast<unsigned>(std::bit_width(static_cast<uint64_t>(nodes / most_ranges)));
    std::vector<int64_t> bucket_of((nodes >> shift) + 1);  // first the count of each range
    int64_t total = 0;
    visit_listed(list, undirected, [&](const ListedEdge& edge) { ++bucket_of[edge.target >> shift], ++total; });
    const int64_t bucket_edges = std::max<int64_t>(1 << 16, total / 4096);
    int64_t before = 0;
    for (int64_t& entry : bucket_of) {
      if (before - starts_.back() >= bucket_edges) starts_.push_back(before);
      before += std::exchange(entry, std::ssize(starts_) - 1);
    }
    std::vector<int64_t> next = starts_;
    starts_.push_back(total);
    file_ = std::make_shared<ScratchSpace>()->empty({total, sizeof(ListedEdge)}, at::kByte);
    auto* all = static_cast<ListedEdge*>(file_.data_ptr());
    int64_t dealt = 0;
    visit_listed(list, undirected, [&](const ListedEdge& edge) {
      const int64_t bucket = bucket_of[edge.target >> shift];
      if (next[bucket] == starts_[bucket + 1]) fail("the edge list changed while it was converted.");
      if (dealt++ % (1 << 20) == 0) report_progress("dealing edges", dealt - 1, total);
      all[next[bucket]++] = edge;
    });
    report_progress("dealing edges", total, total);
  }

  int64_t count() const { return std::ssize(starts_) - 1; }
  int64_t edges() const { return starts_.back(); }
  std::span<ListedEdge> operator[](int64_t bucket) const {
    return std::span(static_cast<ListedEdge*>(file_.data_ptr()), edges())
        .subspan(starts_[bucket], starts_[bucket + 1] - starts_[bucket]);
  }

 private:
  std::vector<int64_t> starts_{0};
  Tensor file_;
};

/// Takes edges by target and then by source.
class CsrWriter {
 public:
  CsrWriter(const std::filesystem::path& directory, at::ScalarType index, const std::optional<std::string>& weight_file)
      : offsets_file_(directory / converted_file::offsets, index),
        sources_file_(directory / converted_file::sources, index) {
    if (weight_file) weights_file_.emplace(directory / *weight_file, at::kFloat, at::IntArrayRef{1});
  }

  void add(const ListedEdge& edge) {
    start_rows_to(edge.target);
    sources_.push_back(edge.source);
    weights_.push_back(edge.weight);
    weight_sum_ += edge.weight;
    // A sum that no order changes, and that an edge and its reverse cancel in.
    asymmetry_ += RandomKey(edge.source).with(edge.target).bits() - RandomKey(edge.target).with(edge.source).bits();
    if (++edges_ % at_once == 0) flush();
  }

  WrittenEdges finish(int64_t nodes) {
    start_rows_to(nodes);
    flush();
    offsets_file_.finish();
    sources_file_.finish();
    if (!weights_file_) return {{}, asymmetry_ == 0};
    weights_file_->finish();
    return {Column{attribute::weight,
                   Level::edge,
                   ColumnType::numeric,
                   {},
                   {weight_sum_ / static_cast<double>(std::max<int64_t>(edges_, 1))}},
            asymmetry_ == 0};
  }

 private:
  static constexpr int64_t at_once = 1 << 18;

  void start_rows_to(int64_t target) {
    while (rows_ <= target) {
      offsets_.push_back(edges_);
      if (++rows_ % at_once == 0) flush();
    }
  }

  void flush() {
    offsets_file_.append(to_tensor(offsets_));
    sources_file_.append(to_tensor(sources_));
    if (weights_file_) weights_file_->append(to_tensor(weights_));
    offsets_.clear();
    sources_.clear();
    weights_.clear();
  }

  NpyWriter offsets_file_;
  NpyWriter sources_file_;
  std::optional<NpyWriter> weights_file_;
  std::vector<int64_t> offsets_;
  std::vector<int64_t> sources_;
  std::vector<float> weights_;
  int64_t rows_ = 0;
  int64_t edges_ = 0;
  double weight_sum_ = 0;
  uint64_t asymmetry_ = 0;
};

}  // namespace

WrittenEdges convert_edge_list(const std::filesystem::path& data, const std::filesystem::path& directory, int64_t nodes,
                               bool undirected, size_t weight_column) {
  EdgeList list(data, nodes);
  const EdgeBuckets buckets(list, nodes, undirected);
  if (buckets.edges() == 0) warn(data.string() + ": its edge list is empty.");
  const at::ScalarType index = index_type_for(nodes, buckets.edges());
  CsrWriter writer(directory, index,
                   list.has_weights() ? std::optional(converted_file::column(weight_column)) : std::nullopt);
  const int64_t together = 4 * int64_t{at::get_num_threads()};
  for (int64_t first = 0; first < buckets.count(); first += together) {
    report_progress("sorting edges", first, buckets.count());
    const int64_t end = std::min(first + together, buckets.count());
    at::parallel_for(first, end, 1, [&](int64_t bucket, int64_t last) {
      for (; bucket < last; ++bucket) {
        std::ranges::sort(buckets[bucket], {}, [](const ListedEdge& edge) {
          return std::tuple(edge.target, edge.source, edge.is_mirrored, edge.weight);
        });
      }
    });
    for (int64_t bucket = first; bucket < end; ++bucket) {
      const ListedEdge* given = nullptr;  // the last that is no mirror image
      for (const ListedEdge& edge : buckets[bucket]) {
        if (!edge.is_mirrored) given = &edge;
        if (given == &edge || given == nullptr || given->target != edge.target || given->source != edge.source)
          writer.add(edge);
      }
    }
  }
  report_progress("sorting edges", buckets.count(), buckets.count());
  NpyWriter graph_offsets(directory / converted_file::graph_offsets, index);
  graph_offsets.append(to_tensor<int64_t>({0, nodes}));
  graph_offsets.finish();
  return writer.finish(nodes);
}

}  // namespace graphfit
