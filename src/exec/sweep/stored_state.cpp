#include "exec/sweep/stored_state.h"

#include <ATen/ATen.h>

namespace graphfit {
namespace {

constexpr size_t named_members = 4;

std::vector<Tensor> members_of(const State& state) {
  std::vector<Tensor> members{state.node, state.edge, state.graph, state.initial};
  members.insert(members.end(), state.kept.begin(), state.kept.end());
  return members;
}

Level level_of_member(size_t member) { return member == 1 ? Level::edge : member == 2 ? Level::graph : Level::node; }

Rows rows_at(Level level, const ChunkRows& chunk, const Tensor& all) {
  if (!chunk.targets || level == Level::graph) return {.count = all.size(0)};
  return level == Level::node ? *chunk.targets : chunk.edges;
}

}  // namespace

Rows StoredState::rows_to_read(size_t member, const ChunkRows& chunk) const {
  const Slot& slot = *members_[member].slot;
  return member == 0 && chunk.sources ? *chunk.sources : rows_at(slot.level, chunk, slot.values->values());
}

void StoredState::read_ahead(const ChunkRows& chunk) const {
  for (size_t i = 0; i < members_.size(); ++i) {
    if (members_[i].slot) members_[i].slot->values->read_ahead(rows_to_read(i, chunk));
  }
}

void StoredState::read_gradients_ahead(const ChunkRows& chunk) const {
  for (const auto& [slot, is_new] : members_) {
    if (is_new && slot->gradient && slot->level != Level::graph)
      slot->gradient->read_ahead(rows_at(slot->level, chunk, slot->values->values()));
  }
}

StoredState::Reading StoredState::read(const ChunkRows& chunk) const {
  Reading reading;
  std::vector<Tensor> members(std::max(members_.size(), named_members));
  for (size_t i = 0; i < members_.size(); ++i) {
    const std::shared_ptr<Slot>& slot = members_[i].slot;
    if (!slot) continue;
    const Rows rows = rows_to_read(i, chunk);
    members[i] = slot->values->read(rows).detach().requires_grad_(at::GradMode::is_enabled() && !slot->is_constant);
    reading.leaves_.push_back({slot, rows, members[i]});
  }
  reading.state_ = {members[0], members[1], members[2], members[3], {members.begin() + named_members, members.end()}};
  return reading;
}

void StoredState::Reading::add_gradients(ActivationStore& store) const {
  for (const auto& [slot, rows, values] : leaves_) {
    if (values.grad().defined()) slot->gradient_on(store).add(rows, values.grad());
  }
}

const ActivationStore::Table& StoredState::Slot::gradient_on(ActivationStore& store) {
  if (!gradient) gradient.emplace(store, values->values().size(0), values->values()).zero();
  return *gradient;
}

std::optional<SourceTable> StoredState::source_table(const Graph& whole, ActivationStore& store) const {
  if (members_.empty() || !members_[0].slot) return std::nullopt;
  const std::shared_ptr<Slot>& slot = members_[0].slot;
  const Tensor& values = slot->values->values();
  if (values.scalar_type() != at::kFloat || values.dim() != 2 || values.numel() == 0) return std::nullopt;
  if (!store.is_rehearsal() && !values.is_contiguous()) return std::nullopt;
  return SourceTable{whole, values, [slot, &store] {
                       const Tensor& sums = slot->gradient_on(store).values();
                       return store.is_rehearsal() ? Tensor() : sums;
                     }};
}

void StoredState::write(ActivationStore& store, const ChunkRows& chunk, const State& state, const Reading& input,
                        const Tensor& features) {
  const std::vector<Tensor> members = members_of(state);
  const bool is_first_write = members_.empty();
  members_.resize(members.size());
  for (size_t i = 0; i < members.size(); ++i) {
    if (!members[i].defined()) continue;
    Member& member = members_[i];
    const Level level = level_of_member(i);
    if (is_first_write) {
      const auto is_same = [&](const Tensor& other) { return other.is_same(members[i]); };
      const auto passed = std::ranges::find_if(input.leaves_, is_same, &Reading::Leaf::values);
      const size_t twin = std::ranges::find_if(members, is_same) - members.begin();
      if (passed != input.leaves_.end() || twin < i) {
        member.slot = twin < i ? members_[twin].slot : passed->slot;
        continue;
      }
      member = {std::make_shared<Slot>(level), i > 0 || !features.defined()};
      member.slot->is_constant = !members[i].requires_grad();
      const int64_t rows = level == Level::node ? chunk.whole_nodes : chunk.whole_edges;
      if (member.is_new) {
        member.slot->values.emplace(store, chunk.targets && level != Level::graph ? rows : members[i].size(0),
                                    members[i]);
      } else {
        member.slot->values.emplace(store, features);
      }
    }
    if (!member.is_new || (level == Level::graph && !chunk.is_first)) continue;
    const Rows rows = rows_at(level, chunk, members[i]);
    member.slot->values->write(rows.first, members[i].slice(0, 0, rows.count));
  }
}

void StoredState::read_gradients(const ChunkRows& chunk, const State& state, std::vector<Tensor>& outputs,
                                 std::vector<Tensor>& gradients) const {
  const std::vector<Tensor> members = members_of(state);
  for (size_t i = 0; i < members_.size(); ++i) {
    const Member& member = members_[i];
    if (!member.is_new || !member.slot->gradient || !members[i].requires_grad()) continue;
    if (member.slot->level == Level::graph && !chunk.is_first) continue;
    const Rows rows = rows_at(member.slot->level, chunk, members[i]);
    outputs.push_back(rows.count == members[i].size(0) ? members[i] : members[i].slice(0, 0, rows.count));
    gradients.push_back(member.slot->gradient->read(rows));
  }
}

void StoredState::let_go(const ChunkRows& chunk) const {
  if (members_.empty() || !members_[0].slot) return;
  members_[0].slot->values->let_go(rows_to_read(0, chunk));
}

bool StoredState::has_only_graph() const { return !members_.empty() && !members_[0].slot && !members_[1].slot; }

}  // namespace graphfit
