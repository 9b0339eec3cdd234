#pragma once

#include "exec/sweep/chunks.h"
#include "exec/sweep/stored_state.h"
#include "exec/sweep/sweep.h"

namespace graphfit {

/// One pack on its way through a sweep. A leg is its segments from one batch norm to the next.
class Sweep::SweptPack {
 public:
  SweptPack(Sweep& sweep, SweptSource source, size_t index);

  /// The last leg forward ends with the loss, and that loss's backward.
  void forward_leg();
  void backward_leg();
  /// On the CPU if it streams.
  const Pack& pack();
  /// Starts the copies to a GPU that its next leg needs, as far as the store can lend the room.
  void send_ahead(bool is_backward);
  /// Until its next leg, the pack is freed or left to the store.
  void put_down();

  const SweptResult& result() const { return result_; }

 private:
  /// The stages from `first` to before `end`. In a pack that streams, only the first reads other rows.
  struct Segment {
    size_t first;
    size_t end;
    StoredState output{};
    std::vector<size_t> summary_numbers{};  ///< by chunk
    Tensor claimed_rows{};
    std::unique_ptr<ActivationStore::Table> sums{};  ///< see `SourceTable`
  };
  struct Ran {
    StoredState::Reading input;
    ChunkRows rows;
    Graph graph;                 ///< of the output's rows
    std::optional<Graph> block;  ///< what the first stage ran on, if that is another
    State output;
    Context context;
  };

  bool streams() const { return source_.chunk_elements.has_value(); }
  const std::vector<std::shared_ptr<Stage>>& stages() const { return sweep_.runner_.model().stages(); }
  bool takes_step_statistics(size_t stage) const { return sweep_.of_step_.contains(stage); }
  /// Null unless that stage is given a summary.
  MergedSummary* summary_for(size_t stage);
  void enter_moving() const {
    if (sweep_.mode_ != Mode::evaluate) sweep_.runner_.enter("moving between layers");
  }
  Context context_for(const Pack& pack) const;

  /// Empty unless the segment starts with a hop that can do without a block.
  std::optional<SourceTable> source_table(size_t segment);
  /// Of a pack that streams, on the CPU.
  Graph block_on_cpu(size_t chunk);
  /// `sources` are those of its block, for a segment that starts with a hop.
  ChunkRows rows_of_chunk(size_t chunk, std::optional<Rows> sources);
  bool hops(size_t segment) const { return streams() && stages()[segments_[segment].first]->reach() == Reach::one_hop; }
  /// Starts the uploads for the chunk after this one, so that they run beside it.
  void read_ahead(size_t segment, size_t chunk, bool with_gradients);
  Ran run_chunk(size_t segment, size_t chunk, bool is_backward);
  /// Leaves the chunk's graphs to the store, with all that they have derived.
  void keep_pieces(size_t chunk, const Ran& ran);
  Tensor summarize(Segment& segment, const Ran& ran);
  void forward_segment(size_t index);
  void backward_segment(size_t index);

  /// The head and the loss, on all of the pack or on some of its wanted rows. Returns the outputs in evaluation.
  Outputs score(size_t first_stage, const Pack& piece, const ChunkRows& rows);
  void score_in_pieces();

  Sweep& sweep_;
  SweptSource source_;
  size_t index_;
  std::optional<Pack> pack_;
  std::optional<Graph> passing_whole_;  // a twin of its graph, so that what is cached there goes with the sweep
  std::weak_ptr<Pack> kept_pack_;
  ActivationStore::Loan sent_ahead_;
  std::map<size_t, std::weak_ptr<Graph>> kept_rows_;  // by chunk
  std::map<size_t, std::weak_ptr<Graph>> kept_blocks_;
  std::vector<TargetChunk> chunks_;
  std::vector<Segment> segments_;
  size_t done_ = 0;  // the segments that have run forward and not yet backward
  std::map<size_t, MergedSummary> of_graph_;
  SweptResult result_;
};

}  // namespace graphfit
