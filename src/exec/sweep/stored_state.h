#pragma once

#include "exec/sweep/activation_store.h"
#include "graphfit/nn/stage.h"
#include "ops/source_table.h"

namespace graphfit {

/// The rows that a chunk has of each level. Without any, it is its whole pack.
struct ChunkRows {
  std::optional<Rows> targets{};
  Rows edges{};
  std::optional<Rows> sources{};  ///< what `State::node` is read for, if not the targets
  int64_t whole_nodes = 0;
  int64_t whole_edges = 0;
  bool is_first = true;  ///< `State::graph` is the same in every chunk, so the first speaks for all
};

/// A `State` for a whole pack, on a store. A tensor that passes through a segment, or that is two members, is kept
/// once.
class StoredState {
 public:
  /// A chunk of it on the device, whose tensors are leaves that collect their gradients.
  class Reading;
  Reading read(const ChunkRows& chunk) const;
  /// See `ActivationStore::Table::read_ahead`.
  void read_ahead(const ChunkRows& chunk) const;
  void read_gradients_ahead(const ChunkRows& chunk) const;

  /// Stores a chunk of what a segment made of `input`. `features` is all of which `state.node` is a part, or undefined.
  void write(ActivationStore& store, const ChunkRows& chunk, const State& state, const Reading& input,
             const Tensor& features);
  /// Appends the tensors of `state` that the segment made, and their gradients.
  void read_gradients(const ChunkRows& chunk, const State& state, std::vector<Tensor>& outputs,
                      std::vector<Tensor>& gradients) const;

  bool has_only_graph() const;
  /// Of `State::node`. Empty unless that is a float32 matrix.
  std::optional<SourceTable> source_table(const Graph& whole, ActivationStore& store) const;
  /// `ActivationStore::Table::let_go` for the rows of `State::node` that a chunk reads.
  void let_go(const ChunkRows& chunk) const;

 private:
  struct Slot {
    Level level;
    std::optional<ActivationStore::Table> values;
    std::optional<ActivationStore::Table> gradient;
    bool is_constant = false;

    /// It starts as zeros.
    const ActivationStore::Table& gradient_on(ActivationStore& store);
  };
  struct Member {
    std::shared_ptr<Slot> slot;  ///< null if the member is undefined
    bool is_new = false;
  };

  Rows rows_to_read(size_t member, const ChunkRows& chunk) const;

  std::vector<Member> members_;  // node, edge, graph, initial, and then kept
};

class StoredState::Reading {
 public:
  const State& state() const { return state_; }
  /// After backward.
  void add_gradients(ActivationStore& store) const;

 private:
  friend class StoredState;
  struct Leaf {
    std::shared_ptr<Slot> slot;
    Rows rows;
    Tensor values;
  };

  State state_;
  std::vector<Leaf> leaves_;
};

}  // namespace graphfit
