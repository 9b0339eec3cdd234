#include "app/resumable.h"

#include "app/yaml.h"
#include "core/fail.h"
#include "graphfit/app/config_file.h"
#include "io/byte_stream.h"
#include "train/run_files.h"

namespace graphfit {
namespace {

constexpr std::array free_on_resume{"device",          "memory",           "checkpoint",        "batch.max_nodes",
                                    "batch.max_edges", "batch.max_tokens", "batch.oversize",    "batch.prefetch",
                                    "train.epochs",    "train.patience",   "train.start_from",  "data.path",
                                    "output",          "threshold",        "data.nodes",        "data.edges",
                                    "data.labels",     "data.encoding",    "data.examples.file"};

bool is_free_on_resume(const std::string& key) {
  // An encoder's warm-up is by default a share of the epochs.
  return std::ranges::count(free_on_resume, key) > 0 || (key.starts_with("model.encoder") && key.ends_with(".warmup"));
}

std::string first_difference(const Setting& now, const Setting& before, const std::string& key) {
  const auto spelt = [](const Setting& value) {
    return value.shape == Setting::Shape::null ? "not set" : write_yaml(value, /*one_line=*/true);
  };
  const std::string text = spelt(now);
  const std::string earlier_text = spelt(before);
  if (is_free_on_resume(key) || text == earlier_text) return "";
  const bool are_maps = now.shape == Setting::Shape::map && before.shape == now.shape;
  if (!are_maps &&
      (now.shape != Setting::Shape::list || before.shape != now.shape || now.items.size() != before.items.size()))
    return fmt::format("{} is {}, but was {}", key, text, earlier_text);
  const Setting unset;
  for (const Setting* side : {&before, &now}) {
    for (size_t i = 0; i < side->items.size(); ++i) {
      const std::string name = are_maps ? side->items[i].key : std::to_string(i);
      const auto item_of = [&](const Setting& whole) -> const Setting& {
        const Setting* item = are_maps ? whole.find(name) : &whole.items[i];
        return item == nullptr ? unset : *item;
      };
      std::string found =
          first_difference(item_of(now), item_of(before), key.empty() ? name : fmt::format("{}.{}", key, name));
      if (!found.empty()) return found;
    }
  }
  return "";
}

}  // namespace

std::string why_not_resumable(const Config& config, const std::filesystem::path& directory) {
  const std::filesystem::path file = directory / run_file::config;
  const Setting before = parse_yaml(open_file(file)->read_all(), {file.string(), {}}, /*with_lines=*/true);
  // Every run writes this section, near the end.
  if (before.find("train") == nullptr) {
    fail(
        "--resume: {} is {}, so nothing tells how that run was set up. Put it back, or start a new run from its "
        "weights with train.start_from={} and without --resume.",
        file.string(), before.shape == Setting::Shape::null ? "empty" : "cut short or damaged", directory.string());
  }
  return first_difference(parse_yaml(to_yaml(config), {}, /*with_lines=*/false), before, "");
}

std::string keys_free_on_resume() { return fmt::to_string(fmt::join(free_on_resume, ", ")); }

}  // namespace graphfit
