#pragma once

#include "exec/sweep/chunks.h"
#include "exec/sweep/shelved_state.h"
#include "exec/sweep/sweep.h"

namespace graphfit {

/// One pack on its way through a sweep. A leg is its segments from one meeting of all packs to the next.
class Sweep::SweptPack {
 public:
  SweptPack(Sweep& sweep, SweptSource source, size_t index);

  /// The last leg forward ends with the loss, and that loss's backward.
  void forward_leg();
  void backward_leg();
  /// Frees the collated pack until its next leg.
  void put_down() { pack_.reset(); }

  const SweptResult& result() const { return result_; }

 private:
  /// The stages from `first` to before `end`. In a pack that streams, only the first reads other rows.
  struct Segment {
    size_t first;
    size_t end;
    ShelvedState output{};
    std::vector<size_t> summary_numbers{};  ///< by chunk
    Tensor claimed_rows{};
  };
  struct Ran {
    ShelvedState::Reading input;
    ChunkRows rows;
    Graph graph;  ///< of the output's rows
    State output;
    Context context;
  };

  bool streams() const { return source_.chunk_bulk.has_value(); }
  const std::vector<std::shared_ptr<Stage>>& stages() const { return sweep_.runner_.model().stages(); }
  bool packs_meet_at(size_t stage) const { return sweep_.of_step_.contains(stage); }
  /// Null unless that stage is given a summary.
  MergedSummary* summary_for(size_t stage);
  const Pack& pack();
  void enter_moving() const {
    if (sweep_.mode_ != Mode::evaluate) sweep_.runner_.enter("moving between layers");
  }
  Context context_for(const Pack& pack) const;

  Ran run_chunk(size_t segment, size_t chunk);
  Tensor summarize(Segment& segment, const Ran& ran);
  void forward_segment(size_t index);
  void backward_segment(size_t index);

  /// The head and the loss, on all of the pack or on some of its wanted rows. Returns the outputs in evaluation.
  Tensor score(size_t first_stage, const Pack& piece, const ChunkRows& rows);
  void score_in_pieces();

  Sweep& sweep_;
  SweptSource source_;
  size_t index_;
  std::optional<Pack> pack_;  // on the CPU if it streams
  std::vector<TargetChunk> chunks_;
  std::vector<Segment> segments_;
  size_t done_ = 0;  // the segments that have run forward and not yet backward
  std::map<size_t, MergedSummary> of_graph_;
  SweptResult result_;
};

}  // namespace graphfit
