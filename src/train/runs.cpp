#include "train/runs.h"

#include "core/fail.h"
#include "core/text.h"
#include "data/split_file.h"

namespace graphfit {

void share_sequences(Config& config) {
  DataOptions& data = config.data;
  data.sequences.clear();
  for (const EncoderOptions& encoder : config.model.encoder) {
    data.sequences.push_back(encoder.sequence);
    if (config.task == Task::forecasting) continue;
    for (const std::string& column : encoder.sequence.input) data.types.try_emplace(column, ColumnType::text);
  }
  if (target_kind(config.task) != TargetKind::sequence) return;
  config.model.decoder = config.model.decoder.value_or(DecoderOptions());
  data.target_sequence = config.model.decoder->sequence;
  for (const std::string& column : data.target) data.types.try_emplace(column, ColumnType::text);
}

Config completed(Config config) {
  check_options(config);
  share_sequences(config);
  if (!config.loss) config.loss = default_loss(config.task);
  if (config.metrics.empty()) config.metrics = default_metrics(config.task);
  if (auto& split = config.data.split; split && !split->file.empty() && !split->folds && !split->fold) {
    if (const int64_t folds = count_splits(split->file); folds > 1) split->folds = folds;
  }
  return config;
}

std::vector<SingleRun> runs_of(const Config& config) {
  const std::optional<SplitOptions>& split = config.data.split;
  const int64_t folds = split && !split->fold ? split->folds.value_or(1) : 1;
  std::vector<SingleRun> runs;
  for (const int64_t seed : config.seed) {
    for (int64_t fold = 0; fold < folds; ++fold) {
      SingleRun& run = runs.emplace_back(config.seed.size() > 1 ? fmt::format("seed-{}", seed) : "", config);
      run.config.seed = {seed};
      if (folds == 1) continue;
      run.config.data.split->fold = fold;
      run.name += fmt::format("{}fold-{}", run.name.empty() ? "" : "-", fold);
    }
  }
  return runs;
}

bool is_run_name(const std::string& name) {
  const std::vector<std::string> words = split_text(name, '-');
  if (words.size() == 4)
    return words[0] == "seed" && parse_integer(words[1]) && words[2] == "fold" && parse_integer(words[3]);
  return words.size() == 2 && (words[0] == "seed" || words[0] == "fold") && parse_integer(words[1]);
}

}  // namespace graphfit
