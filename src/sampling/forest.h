#pragma once

#include "data/splits/split.h"
#include "graphfit/core/random.h"
#include "graphfit/sampling/neighbor_sampler.h"
#include "sampling/pasts.h"

namespace graphfit {

/// The samples of some questions, side by side. Two questions about one row see different pasts, so they share no node.
/// Within a sample a row comes once, at the hop that first reaches it, and draws its edges once.
///
/// Nodes are ordered by hop and then by type. So a layer's targets and sources are both prefixes, and each type lies in
/// a few runs. Until `pieces` it holds no tensor, so any thread may grow it.
class Forest {
 public:
  struct Question {
    int32_t row;
    double time;
    Part part;
    RandomKey draws;
    uint64_t first_key;  ///< of its nodes and edges; see `Graph::keys`
  };

  /// All three must outlive it.
  Forest(const EncodedTables& tables, const Pasts& pasts, const NeighborOptions& options);

  void grow(const Question& question);

  /// A pack's graph, whose first nodes are the questions, and then its `Wanted::hops`. `of_questions` are further node
  /// attributes, which are 0 in the other nodes.
  std::vector<Graph> pieces(const TensorMap& of_questions) const;

 private:
  struct Place {
    int32_t shelf;
    int32_t index;
  };
  struct Edge {
    Place source;
    int32_t relation;
    uint64_t key;
  };
  struct Node {
    int32_t row;
    float age;
    uint64_t key;
    int32_t edges;
    bool shows_label;
  };
  /// The nodes of one type at one hop, and their edges.
  struct Shelf {
    std::vector<Node> nodes;
    std::vector<Edge> edges;
  };

  /// Which rows the question at hand has reached. A stamp marks its slots, so nothing is cleared between two.
  class Reached {
   public:
    void forget() {
      ++stamp_;
      count_ = 0;
    }
    /// Its place, which is `fresh` if it is new.
    std::pair<Place, bool> add(int32_t type, int32_t row, Place fresh);

   private:
    struct Slot {
      uint64_t name = 0;
      Place place{};
      int64_t stamp = 0;
    };
    Slot& slot_of(uint64_t name);

    std::vector<Slot> slots_ = std::vector<Slot>(256);
    size_t count_ = 0;
    int64_t stamp_ = 0;
  };

  Place reach(int64_t hop, int32_t type, int32_t row, double time);
  void draw_edges(Place place, RandomStream& random);
  Graph as_graph(const TensorMap& of_questions) const;

  const EncodedTables& tables_;
  const Pasts& pasts_;
  const NeighborOptions& options_;
  int32_t types_;
  std::vector<Shelf> shelves_;  // by hop, and then by type

  // Of the question at hand.
  const Question* question_ = nullptr;
  double sees_before_ = 0;
  uint64_t next_key_ = 0;
  Reached reached_;
  std::vector<Place> queue_;
  std::vector<int64_t> drawn_;
};

}  // namespace graphfit
