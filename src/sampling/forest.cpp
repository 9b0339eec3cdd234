#include "sampling/forest.h"

#include <numeric>
#include <ranges>

#include "core/fail.h"
#include "graph/block.h"
#include "graph/given_keys.h"
#include "sampling/edge_draw.h"

namespace graphfit {

Forest::Reached::Slot& Forest::Reached::slot_of(uint64_t name) {
  for (size_t at = detail::mix_bits(name);; ++at) {
    Slot& slot = slots_[at & (slots_.size() - 1)];
    if (slot.stamp != stamp_ || slot.name == name) return slot;
  }
}

std::pair<Forest::Place, bool> Forest::Reached::add(int32_t type, int32_t row, Place fresh) {
  if (2 * count_ > slots_.size()) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.stamp == stamp_) slot_of(slot.name) = slot;
    }
  }
  const uint64_t name = static_cast<uint64_t>(type) << 32U | static_cast<uint32_t>(row);
  Slot& slot = slot_of(name);
  if (slot.stamp == stamp_) return {slot.place, false};
  slot = {name, fresh, stamp_};
  ++count_;
  return {fresh, true};
}

Forest::Forest(const EncodedTables& tables, const Pasts& pasts, const NeighborOptions& options)
    : tables_(tables),
      pasts_(pasts),
      options_(options),
      types_(static_cast<int32_t>(tables.tables.size())),
      shelves_((options.fanout.size() + 1) * types_) {}

Forest::Place Forest::reach(int64_t hop, int32_t type, int32_t row, double time) {
  const auto shelf = static_cast<int32_t>(hop * types_ + type);
  std::vector<Node>& nodes = shelves_[shelf].nodes;
  const auto [place, is_new] = reached_.add(type, row, {shelf, static_cast<int32_t>(nodes.size())});
  if (!is_new) return place;

  const EncodedTables::Nodes& table = tables_.tables[type];
  const bool shows_label = hop > 0 && table.labelled_at.defined() &&
                           table.labelled_at.const_data_ptr<double>()[row] + tables_.label_delay < sees_before_ &&
                           (!table.parts.defined() || table.parts.const_data_ptr<int8_t>()[row] <= question_->part);
  const double age = std::isfinite(time) ? std::max(question_->time - time, 0.0) / tables_.period : INFINITY;
  nodes.push_back({row, static_cast<float>(age), next_key_++, 0, shows_label});
  if (hop < std::ssize(options_.fanout)) queue_.push_back(place);
  return place;
}

void Forest::draw_edges(Place place, RandomStream& random) {
  const int64_t hop = place.shelf / types_;
  const int64_t fanout = options_.fanout[hop];
  Shelf& shelf = shelves_[place.shelf];
  Node& node = shelf.nodes[place.index];  // only the next hop's shelves grow
  for (const Pasts::Way& way : pasts_.into(place.shelf % types_)) {
    const auto [first, count] = way.before(node.row, sees_before_);
    drawn_.clear();
    if (fanout < 0 || count <= fanout || (options_.pick == Pick::latest && way.has_times())) {
      drawn_.resize(most_drawn(count, fanout, /*replacement=*/false));
      std::iota(drawn_.begin(), drawn_.end(), count - std::ssize(drawn_));
    } else {
      draw_distinct(count, fanout, random, drawn_);
      std::ranges::sort(drawn_);
    }
    // The latest first, since a row that several edges reach has the age of the first.
    for (const int64_t entry : std::views::reverse(drawn_)) {
      const Place source = reach(hop + 1, way.source_type, way.sources[first + entry], way.time(first + entry));
      shelf.edges.push_back({source, way.relation, next_key_++});
    }
    node.edges += static_cast<int32_t>(drawn_.size());
  }
}

void Forest::grow(const Question& question) {
  question_ = &question;
  sees_before_ = std::min(question.time, tables_.history_until);
  next_key_ = question.first_key;
  reached_.forget();
  queue_.clear();

  const int32_t type = tables_.types->asked;
  const Tensor& times = tables_.tables[type].times;
  const double time = times.defined() ? times.const_data_ptr<double>()[question.row] : INFINITY;
  // A row that does not exist yet must not tell when it will.
  reach(0, type, question.row, times.defined() ? std::min(time, question.time) : time);
  RandomStream random(question.draws);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows
  for (size_t next = 0; next < queue_.size(); ++next) draw_edges(queue_[next], random);
}

Graph Forest::as_graph(const TensorMap& of_questions) const {
  std::vector<int64_t> starts{0};
  int64_t edges = 0;
  for (const Shelf& shelf : shelves_) {
    starts.push_back(starts.back() + std::ssize(shelf.nodes));
    edges += std::ssize(shelf.edges);
  }
  const int64_t nodes = starts.back();
  if (nodes + edges > INT32_MAX)
    fail<DoesNotFit>("a sample has {} edges, and may have 2^31. Lower batch.size or the fan-out.", edges);

  Attributes attributes{.pools = tables_.pools};
  const auto add = [&]<class T>(T /*type*/, Level level, const std::string& name) {
    const Tensor& values = attributes.at(level)[name] =
        at::empty({level == Level::node ? nodes : edges}, c10::CppTypeToScalarType<T>::value);
    return values.data_ptr<T>();
  };
  auto* types = add(int32_t{}, Level::node, attribute::node_type);
  auto* rows = add(int32_t{}, Level::node, attribute::table_row);
  auto* ages = add(float{}, Level::node, attribute::age);
  auto* shows_label = add(bool{}, Level::node, attribute::shows_label);
  auto* node_keys = add(int64_t{}, Level::node, attribute::given_keys);
  auto* relations = add(int32_t{}, Level::edge, attribute::type);
  auto* edge_keys = add(int64_t{}, Level::edge, attribute::given_keys);
  const Csr csr{at::zeros({nodes + 1}, at::kInt), at::empty({edges}, at::kInt)};
  auto* offsets = csr.offsets.data_ptr<int32_t>();
  auto* sources = csr.indices.data_ptr<int32_t>();
  for (int32_t number = 0; const Shelf& shelf : shelves_) {
    types = std::fill_n(types, shelf.nodes.size(), number++ % types_);
    for (const Node& node : shelf.nodes) {
      *rows++ = node.row;
      *ages++ = node.age;
      *shows_label++ = node.shows_label;
      *node_keys++ = static_cast<int64_t>(node.key);
      offsets[1] = offsets[0] + node.edges;
      ++offsets;
    }
    for (const Edge& edge : shelf.edges) {
      *sources++ = static_cast<int32_t>(starts[edge.source.shelf] + edge.source.index);
      *relations++ = edge.relation;
      *edge_keys++ = static_cast<int64_t>(edge.key);
    }
  }

  for (size_t i = 0; i < tables_.sequences.size(); ++i) {
    const auto& [table, spans] = tables_.sequences[i];
    const Tensor& own = attributes.node[attribute::sequence(i)] = at::zeros({nodes, 2}, at::kLong);
    for (size_t shelf = table; shelf < shelves_.size(); shelf += types_) {
      auto* out = own.data_ptr<int64_t>() + 2 * starts[shelf];
      for (const Node& node : shelves_[shelf].nodes)
        out = std::copy_n(spans.const_data_ptr<int64_t>() + 2 * int64_t{node.row}, 2, out);
    }
  }
  for (const auto& [name, values] : of_questions) {
    std::vector<int64_t> padding(2 * values.dim());
    padding.back() = nodes - values.size(0);
    attributes.node[name] = at::constant_pad_nd(values, padding);
  }
  return Graph::from_csr(csr, nodes, std::move(attributes));
}

std::vector<Graph> Forest::pieces(const TensorMap& of_questions) const {
  const Graph whole = as_graph(of_questions);
  std::vector<int64_t> within(options_.fanout.size() + 1);  // so many hops of a question
  for (size_t shelf = 0; shelf < shelves_.size(); ++shelf) within[shelf / types_] += std::ssize(shelves_[shelf].nodes);
  std::partial_sum(within.begin(), within.end(), within.begin());
  std::vector<Graph> pieces{prefix_rows(whole, within.back())};
  for (size_t hop = within.size() - 1; hop > 0; --hop)
    pieces.insert(pieces.end(),
                  {prefix_block(whole, within[hop - 1], within[hop]), prefix_rows(whole, within[hop - 1])});
  return pieces;
}

}  // namespace graphfit
