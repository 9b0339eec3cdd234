#include "graphfit/data/options.h"

#include "core/fail.h"
#include "graphfit/core/registry.h"

namespace graphfit {

void SplitOptions::describe(Fields& f) {
  const bool any_given = f.has("train") || f.has("val") || f.has("test");
  if (any_given) train = val = test = 0;
  f("train", train, between(0, 1));
  f("val", val, between(0, 1));
  f("test", test, between(0, 1));
  f("seed", seed, at_least(0));
  if (any_given && !f.has("train")) {
    train = 1 - val - test;
    f.record("train", Setting::scalar(fmt::to_string(train)));
  }
  f.check(train >= 0 && train + val + test <= 1 + 1e-9, {},
          fmt::format("the parts must sum to at most 1, but sum to {:g}.", std::max(train, 0.0) + val + test));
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
