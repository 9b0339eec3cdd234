#include "sampling/sampled_questions.h"

#include <bit>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/threads.h"
#include "sampling/edge_draw.h"
#include "sampling/forest.h"

namespace graphfit {
namespace {

/// The most that a sample has, in doubles since fan-outs multiply.
struct SampleBound {
  double edges = 0;
  double in_blocks = 0;  ///< the same, once for each layer that reads an edge
  double tokens = 0;

  /// `count` edges that so many `layers` read, each to a row with that much beyond it.
  void add(int64_t count, size_t layers, const SampleBound& each) {
    in_blocks += static_cast<double>(count) * (static_cast<double>(layers) + each.in_blocks);
    edges += static_cast<double>(count) * (1 + each.edges);
    tokens += static_cast<double>(count) * each.tokens;
  }
};

class SampledQuestions final : public QuestionExamples, public std::enable_shared_from_this<SampledQuestions> {
 public:
  SampledQuestions(const QuestionExamples& questions, NeighborOptions options)
      : QuestionExamples(questions), options_(std::move(options)), bounds_(options_.fanout.size() + 1) {
    const size_t types = tables().tables.size();
    std::vector<SampleBound>& alone = bounds_.back() = std::vector<SampleBound>(types);
    for (const auto& [table, spans] : tables().sequences) {
      const int64_t longest = spans.numel() == 0 ? 0 : spans.select(1, 1).max().item<int64_t>();
      all_.longest = std::max(all_.longest, longest);
      all_.tokens += spans.select(1, 1).sum().item<int64_t>();
      alone[table].tokens += static_cast<double>(longest);
    }
    for (size_t hop = options_.fanout.size(); hop-- > 0;) {
      bounds_[hop] = alone;
      for (int32_t type = 0; type < static_cast<int32_t>(types); ++type) {
        for (const Pasts::Way& way : pasts_.into(type))
          bounds_[hop][type].add(most_drawn(way.longest, options_.fanout[hop], false), options_.fanout.size() - hop,
                                 bounds_[hop + 1][way.source_type]);
      }
    }
    all_.nodes = tables().first_node(static_cast<int32_t>(types));
    for (const Adjacency& relation : tables().relations) all_.edges += relation.sources.numel();
  }

  PackSize size(int64_t example) const override {
    const int64_t question = row(example);
    const SampleBound bound =
        bound_from(0, tables().types->asked, static_cast<int32_t>(asked().questions.row(question)),
                   std::min(time_of(question), tables().history_until));
    const auto at_most = [](double count, int64_t all) {
      return static_cast<int64_t>(std::min(count, static_cast<double>(all)));
    };
    return QuestionExamples::size(example) +
           PackSize{.nodes = at_most(bound.edges, all_.nodes - 1),
                    .edges = at_most(bound.in_blocks, all_.edges * std::ssize(options_.fanout)),
                    .tokens = at_most(bound.tokens, all_.tokens),
                    .longest = all_.longest};
  }

  std::future<Pack> collate(std::span<const Draw> draws, const StepKey& step, std::launch policy) const override {
    std::vector<int64_t> examples;
    std::vector<int64_t> rows;
    std::vector<Forest::Question> questions;
    for (const auto& [example, position] : draws) {
      examples.push_back(example);
      const double time = time_of(rows.emplace_back(row(example)));
      // An answer must not depend on which other questions there are, so only training draws by the step.
      const RandomKey key =
          part() == train_part ? step.key.with("neighbors").with(position) : RandomKey(std::bit_cast<uint64_t>(time));
      questions.push_back(
          {static_cast<int32_t>(asked().questions.row(rows.back())), time, part(), key, detail::mix_bits(position)});
    }
    auto forest = std::async(policy, [self = shared_from_this(), questions = std::move(questions), policy] {
      const BackgroundWork beside(policy == std::launch::async);
      Forest own(self->tables(), self->pasts_, self->options_);
      for (const Forest::Question& question : questions) own.grow(question);
      return own;
    });
    return std::async(std::launch::deferred, [self = shared_from_this(), forest = std::move(forest),
                                              examples = std::move(examples), rows = std::move(rows)]() mutable {
      TensorMap carried;
      for (const auto& [name, values] : self->asked().carried) carried[name] = values.index_select(0, to_tensor(rows));
      const std::vector<Graph> pieces = forest.get().pieces(carried);
      return Pack{pieces[0],
                  {.rows = at::arange(std::ssize(rows)), .hops = {pieces.begin() + 1, pieces.end()}},
                  self->targets().index_select(0, to_tensor(examples))};
    });
  }

 private:
  const EncodedTables& tables() const { return asked().tables; }

  double time_of(int64_t question) const {
    const Tensor& times = asked().questions.times.utc;
    return times.defined() ? times.const_data_ptr<double>()[question] : 0;
  }

  /// Links are followed, and the first list on each way is counted.
  SampleBound bound_from(size_t hop, int32_t type, int32_t row, double moment) const {
    SampleBound bound = bounds_.back()[type];
    for (const Pasts::Way& way : hop < options_.fanout.size() ? pasts_.into(type) : std::span<const Pasts::Way>()) {
      const int64_t count = most_drawn(way.before(row, moment).count, options_.fanout[hop], /*replacement=*/false);
      const bool is_link = way.offsets == nullptr && count == 1;
      bound.add(
          count, options_.fanout.size() - hop,
          is_link ? bound_from(hop + 1, way.source_type, way.sources[row], moment) : bounds_[hop + 1][way.source_type]);
    }
    return bound;
  }

  NeighborOptions options_;
  Pasts pasts_{tables()};
  std::vector<std::vector<SampleBound>> bounds_;  // by hop and type, for any row
  PackSize all_;
};

}  // namespace

std::shared_ptr<const Examples> sample_questions(const QuestionExamples& questions, NeighborOptions options) {
  if (options.weighted || options.replacement)
    fail("sampler.{}: does not go with related tables. Remove it.", options.weighted ? "weighted" : "replacement");
  return std::make_shared<SampledQuestions>(questions, std::move(options));
}

}  // namespace graphfit
