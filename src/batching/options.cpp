#include "graphfit/batching/options.h"

#include "core/fail.h"
#include "core/text.h"
#include "graphfit/data/examples.h"

namespace graphfit {

int64_t BatchSize::limit(int64_t draws, const Examples& examples) const {
  constexpr int64_t default_graphs = 32;
  constexpr int64_t default_seeds = 1024;
  if (mode_ != Mode::automatic) return mode_ == Mode::count ? std::min(count_, draws) : draws;
  if (examples.samples_neighbors() || examples.trains_a_ranking()) return std::min(default_seeds, draws);
  return examples.level() == Level::graph ? std::min(default_graphs, draws) : draws;
}

Setting BatchSize::bind(const Field& field) {
  const std::vector<std::string> words{"auto", "all", "fill"};
  const std::vector<Mode> modes{Mode::automatic, Mode::all, Mode::fill};
  if (field.given() != nullptr) {
    const bool is_number = field.text().find_first_of("0123456789") != std::string::npos;
    *this = is_number ? BatchSize(field.integer()) : BatchSize(modes[field.choice(words, "number or word")]);
  }
  if (mode_ != Mode::count) return Setting::scalar(words[std::ranges::find(modes, mode_) - modes.begin()]);
  field.check(static_cast<double>(count_), at_least(1));
  return Setting::scalar(std::to_string(count_));
}

std::vector<std::string> enum_names(Oversize /*oversize*/) { return {"error", "skip", "stream"}; }

void BatchOptions::describe(Fields& f) {
  f("size", size);
  f("max_nodes", max_nodes, at_least(1));
  f("max_edges", max_edges, at_least(0));
  f("max_tokens", max_tokens, at_least(1));
  f("oversize", oversize);
  f("prefetch", prefetch);
}

}  // namespace graphfit
