#include "train/warm_start.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/encoding/ranking_schema.h"
#include "io/stored_tensor.h"
#include "train/assembly.h"
#include "train/run_files.h"

namespace graphfit {
namespace {

std::filesystem::path first_weights_file(const std::filesystem::path& source) {
  if (std::filesystem::is_regular_file(source)) return source;
  if (std::filesystem::exists(source / run_file::weights)) return source / run_file::weights;
  fail("train.start_from: {} is neither a safetensors file nor a folder with {}. Of several seeds or folds, name one.",
       source.string(), run_file::weights);
}

std::optional<Schema> first_schema(const std::filesystem::path& source) {
  if (source.empty()) return std::nullopt;
  const std::filesystem::path file = first_weights_file(source).parent_path() / run_file::schema;
  return std::filesystem::exists(file) ? std::optional(Schema::load(file)) : std::nullopt;
}

std::string describe_inputs(const Schema& schema) {
  std::vector<std::string> features;
  std::vector<std::string> encoded;
  std::ranges::transform(schema.features, std::back_inserter(features),
                         [](const Schema::Feature& feature) { return feature.column.name; });
  for (const Schema::Sequence& sequence : schema.sequences)
    std::ranges::copy(sequence.columns, std::back_inserter(encoded));
  return fmt::format("the features [{}], encoders on [{}] and {}", fmt::join(features, ", "), fmt::join(encoded, ", "),
                     counted(std::ssize(schema.transforms), "transform"));
}

bool have_same_targets(const Schema& a, const Schema& b) {
  const auto meaning = [](const Schema::Feature& target) {
    return std::pair(target.column.name, target.column.categories);
  };
  return a.task == b.task && std::ranges::equal(a.targets, b.targets, {}, meaning, meaning) &&
         std::ranges::equal(a.heads, b.heads, have_same_targets);
}

/// Ids are numbered as their data mentions them, so each vector goes by its id. One that was never learnt stays new.
void copy_by_id(const RankingSchema& earlier, const Tensor& learnt, const RankingSchema& own, const Tensor& table) {
  const Tensor rows = earlier.rows_of(own.ids).to(at::kLong);
  const Tensor known = (rows.ge(0) & ~at::isin(rows, to_tensor(earlier.unlinked))).nonzero().flatten();
  if (known.numel() == 0)
    warn("train.start_from: that run had none of this data's ids, so all their vectors start anew.");
  for (const Tensor& some : known.split(1 << 12))
    table.index_copy_(0, some.to(table.device()), learnt.index_select(0, rows.take(some)).to(table.options()));
}

}  // namespace

PreparedData prepare_for(const Config& config, const Dataset& dataset) {
  PreparedData data = prepare(dataset, config.data, config.task, config.seed[0]);
  // A loss is made from a schema, so only now can it name its columns.
  const DataOptions options = data.train->count() > 0 ? with_columns_of_losses(config, data.schema) : config.data;
  if (options.columns != config.data.columns) {
    data = {};
    data = prepare(dataset, options, config.task, config.seed[0]);
  }
  const std::optional<Schema> earlier = first_schema(config.train.start_from);
  if (!earlier) return data;
  Schema schema = std::exchange(data, {}).schema;
  const auto name_of_column = [](const Schema::Feature& feature) { return feature.column.name; };
  const bool reads_the_same =
      std::ranges::is_permutation(schema.features, earlier->features, {}, name_of_column, name_of_column) &&
      std::ranges::equal(schema.sequences, earlier->sequences, {}, &Schema::Sequence::columns,
                         &Schema::Sequence::columns) &&
      schema.transforms.size() == earlier->transforms.size() &&
      (schema.related == nullptr) == (earlier->related == nullptr);
  if (!reads_the_same) {
    fail(
        "train.start_from: {} had {}, but this run has {}. Set data.features, data.transforms and model.encoder to "
        "match.",
        config.train.start_from.string(), describe_inputs(*earlier), describe_inputs(schema));
  }
  schema.features = earlier->features;
  schema.transforms = earlier->transforms;
  schema.sequences = earlier->sequences;
  schema.related = earlier->related;
  if (have_same_targets(schema, *earlier)) {
    if (schema.ranking)
      schema.ranking = std::make_shared<RankingSchema>(
          RankingSchema{schema.ranking->ids, schema.ranking->unlinked, earlier->ranking->relations});
    schema.targets = earlier->targets;
    schema.target_sequence = earlier->target_sequence;
    for (size_t i = 0; i < schema.heads.size(); ++i) schema.heads[i].targets = earlier->heads[i].targets;
  }
  return prepare(dataset, options, std::move(schema), config.seed[0]);
}

void load_first_weights(const Config& config, const Schema& schema, Model& model) {
  const std::filesystem::path file = first_weights_file(config.train.start_from);
  const StoredTensors stored = map_safetensors(file);
  const std::optional<Schema> earlier = first_schema(config.train.start_from);
  const bool keeps_head = !earlier || have_same_targets(schema, *earlier);
  const TensorMap own = weights_of(model);
  std::vector<std::string> left;
  for (const auto& [name, tensor] : own) {
    const auto found = stored.find(stored.contains(name) ? name : "model/" + name);  // as in a checkpoint
    const bool is_of_ids = schema.ranking && name == "input.vectors";
    if (is_of_ids && earlier && earlier->ranking && found != stored.end() &&
        found->second.shape().back() == tensor.size(1)) {
      copy_by_id(*earlier->ranking, found->second.view_or_copy(), *schema.ranking, tensor.detach());
    } else if (is_of_ids || found == stored.end() || found->second.shape() != tensor.sizes() ||
               (!keeps_head && (name.starts_with("head.") || name.starts_with("heads.")))) {
      left.push_back(name);
    } else {
      tensor.detach().copy_(found->second.view_or_copy());
    }
  }
  if (left.size() == own.size())
    fail("train.start_from: no weight in {} has the name and shape of one in this model.", file.string());
  if (left.empty()) return;
  const size_t named = std::min<size_t>(left.size(), 6);
  warn(fmt::format("train.start_from: {} of the {} weights start anew, since their shapes or the targets differ: {}{}.",
                   left.size(), own.size(), fmt::join(std::span(left).first(named), ", "),
                   named < left.size() ? " and more" : ""));
}

}  // namespace graphfit
