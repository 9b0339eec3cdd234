#include "graphfit/data/options.h"

#include <array>
#include <cmath>

#include "core/fail.h"
#include "graphfit/core/registry.h"

namespace graphfit {

void SplitOptions::describe(Fields& f) {
  f("train", train, between(0, 1));
  f("val", val, between(0, 1));
  f("test", test, between(0, 1));
  f("seed", seed, at_least(0));
  // The parts that a config leaves out share what the others leave, in the ratio of their defaults.
  const std::array parts{std::pair("train", &train), std::pair("val", &val), std::pair("test", &test)};
  double given = 0;
  double defaults = 0;
  for (const auto& [name, part] : parts) (f.has(name) ? given : defaults) += *part;
  const bool any_given = f.has("train") || f.has("val") || f.has("test");
  for (const auto& [name, part] : parts) {
    if (!any_given || f.has(name) || defaults == 0) continue;
    *part = std::round(std::max(1 - given, 0.0) * *part / defaults * 1e12) / 1e12;
    f.record(name, Setting::scalar(fmt::to_string(*part)));
  }
  f.check(train + val + test <= 1 + 1e-9, {},
          fmt::format("the parts must sum to at most 1, but sum to {:g}.", train + val + test));
}

void DataOptions::describe(Fields& f) {
  f("path", path);
  f("generate", generate);
  f("format", format);
  f("types", types);
  f("split", split);
  f("target", target);
  f("features", features);
  f("undirected", undirected);
  f("transforms", transforms);
  if (const Registry* registry = f.field().registry()) readers = registry->all<Reader>();
  f.check(f.field().given() == nullptr || !path.empty() || generate, {}, "needs the key \"path\".");
  f.check(path.empty() || !generate, "path", "cannot be combined with data.generate. Remove one, or set it to null.");
}

Dataset load_dataset(const DataOptions& options) {
  if (!options.generate) {
    if (options.path.empty()) fail("data.path is empty. Name a file or a folder.");
    return read_dataset(options.path, options.types, options.format ? std::vector{*options.format} : options.readers);
  }
  Dataset dataset = options.generate->make()->generate();
  dataset.name = "the generated data";
  dataset.format = options.generate->name();
  return dataset;
}

}  // namespace graphfit
