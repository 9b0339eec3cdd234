#include "train/checkpoint.h"

#include <nlohmann/json.hpp>

#include "core/digest.h"
#include "core/fail.h"
#include "data/encoding/ranking_schema.h"
#include "data/encoding/schema_text.h"
#include "exec/budget/ledger.h"
#include "gpu/downloads.h"
#include "io/mapped_file.h"
#include "io/safetensors_file.h"
#include "ranks/collectives.h"

// Numbers are written as text, since JSON has no NaN and no infinity.
namespace graphfit {
namespace {

namespace fs = std::filesystem;
using Record = nlohmann::json;

constexpr int64_t checkpoint_version = 1;
constexpr std::string_view user_folder = "user/";

std::string ids_name(size_t side) { return side == 0 ? "ids/sources" : "ids/targets"; }

/// `fields` lists a struct's members once, for writing and for reading.
class RecordWriter {
 public:
  template <class Value>
  void operator()(const char* name, const Value& value) {
    record[name] = of(value);
  }
  Record record = Record::object();

 private:
  static Record of(double value) { return fmt::to_string(value); }
  template <class Value>
  static Record of(const std::optional<Value>& value) {
    return value ? of(*value) : Record();
  }
  template <class First, class Second>
  static Record of(const std::pair<First, Second>& pair) {
    return Record::array({of(pair.first), of(pair.second)});
  }
  template <class Value>
  static Record of(const Value& value) {
    if constexpr (std::is_integral_v<Value> || std::is_same_v<Value, std::string>) {
      return value;
    } else if constexpr (std::ranges::range<Value>) {
      Record items = Record::array();
      for (const auto& item : value) items.push_back(of(item));
      return items;
    } else {
      RecordWriter inner;
      Value copy = value;  // `fields` also serves for reading
      fields(inner, copy);
      return inner.record;
    }
  }
};

class RecordReader {
 public:
  explicit RecordReader(const Record& record) : record_(record) {}
  template <class Value>
  void operator()(const char* name, Value& value) const {
    read(record_.at(name), value);
  }

 private:
  static void read(const Record& record, double& value) {
    value = std::strtod(record.get_ref<const std::string&>().c_str(), nullptr);
  }
  template <class Value>
  static void read(const Record& record, std::optional<Value>& value) {
    if (!record.is_null()) read(record, value.emplace());
  }
  template <class First, class Second>
  static void read(const Record& record, std::pair<First, Second>& pair) {
    read(record.at(0), pair.first);
    read(record.at(1), pair.second);
  }
  template <class Key, class Value>
  static void read(const Record& record, std::map<Key, Value>& map) {
    for (const Record& item : record) read(item.at(1), map[item.at(0).get<Key>()]);
  }
  template <class Value>
  static void read(const Record& record, Value& value) {
    if constexpr (std::is_integral_v<Value> || std::is_same_v<Value, std::string>) {
      record.get_to(value);
    } else if constexpr (std::ranges::range<Value>) {
      if constexpr (requires { value.resize(0); }) value.resize(record.size());
      for (size_t i = 0; i < value.size(); ++i) read(record.at(i), value[i]);
    } else {
      RecordReader inner(record);
      fields(inner, value);
    }
  }

  const Record& record_;
};

/// What differs between ranks.
struct RankState {
  std::optional<Adaptation> now;
  std::optional<Adaptation> when_planned;
  int64_t budget_bytes = 0;
};

template <class Archive>
void fields(Archive& field, RankState& state) {
  field("now", state.now);
  field("when_planned", state.when_planned);
  field("budget_bytes", state.budget_bytes);
}

template <class Archive>
void fields(Archive& field, Adaptation& adaptation) {
  field("corrections", adaptation.corrections);
  field("ceilings", adaptation.ceilings);
  field("used", adaptation.used);
}

template <class Archive>
void fields(Archive& field, Score& score) {
  field("name", score.name);
  field("value", score.value);
}

template <class Archive>
void fields(Archive& field, EpochReport& report) {
  field("epoch", report.epoch);
  field("train_loss", report.train_loss);
  field("lr_factor", report.lr_factor);
  field("val", report.val);
  field("train_seconds", report.train_seconds);
  field("steps", report.steps);
  field("packs", report.packs);
  field("max_pack_nodes", report.max_pack_nodes);
  field("max_pack_edges", report.max_pack_edges);
  field("retries", report.retries);
}

template <class Archive>
void fields(Archive& field, Position& position) {
  field("epoch", position.epoch);
  field("weight", position.weight);
  field("draws", position.draws);
  field("observed", position.observed);
  field("peak_bytes", position.summary.peak_bytes);
  field("packs_by_nodes", position.summary.packs_by_nodes);
  field("packs_by_edges", position.summary.packs_by_edges);
  field("exact", position.summary.exact);
}

void add_under(TensorMap& all, const std::string& folder, const TensorMap& tensors) {
  for (const auto& [name, tensor] : tensors) all[folder + name] = tensor;
}

/// The job's own tensors, not copies.
TensorMap tensors_of(const Job& job, bool with_best) {
  TensorMap all;
  add_under(all, "model/", weights_of(job.executor.model()));
  add_under(all, "optimizer/", job.optimizer->state());
  if (with_best) add_under(all, "best/", job.best->weights());
  return all;
}

/// Millions of ids would swell the header, so they become tensors, which are no copies.
Schema without_ids(Schema schema, TensorMap& tensors) {
  if (!schema.ranking) return schema;
  for (size_t side = 0; const std::string& ids : schema.ranking->ids) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it is only read
    tensors[ids_name(side++)] = at::from_blob(const_cast<char*>(ids.data()), {std::ssize(ids)}, at::kByte);
  }
  schema.ranking =
      std::make_shared<RankingSchema>(RankingSchema{{}, schema.ranking->unlinked, schema.ranking->relations});
  return schema;
}

Schema with_ids(Schema schema, const fs::path& path) {
  if (!schema.ranking) return schema;
  const StoredTensors stored = map_safetensors(path);
  auto ranking = std::make_shared<RankingSchema>(*schema.ranking);
  for (size_t side = 0; std::string& ids : ranking->ids) ids = bytes_of(stored.at(ids_name(side++)).bytes());
  schema.ranking = std::move(ranking);
  return schema;
}

Digest with_tensor(const Digest& digest, const std::string& name, at::IntArrayRef shape, const Tensor& dense) {
  return digest.with(fmt::format("{} {}", name, fmt::join(shape, " ")))
      .with({static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()});
}

Record record_in(const fs::path& path) {
  Record record = Record::parse(read_safetensors_metadata(path).at("graphfit"));
  if (record.at("version") > checkpoint_version)
    fail("{}: was written by a newer graphfit. Upgrade to resume it.", path.string());
  return record;
}

void read_tensors(const fs::path& path, Job& job) {
  StoredTensors stored = map_safetensors(path);
  for (const size_t side : {0, 1}) stored.erase(ids_name(side));
  std::erase_if(stored, [&](const auto& named) {
    if (!named.first.starts_with(user_folder)) return false;
    job.user_state[named.first.substr(user_folder.size())] = named.second.copy();
    return true;
  });
  const bool has_best = std::ranges::any_of(stored, [](const auto& named) { return named.first.starts_with("best/"); });
  const TensorMap own = tensors_of(job, has_best);
  for (const auto& [name, tensor] : own) {
    const auto found = stored.find(name);
    if (found == stored.end() || found->second.shape() != tensor.sizes() || own.size() != stored.size())
      fail("{}: is of another model or optimizer, so the run cannot go on from it.", path.string());
    tensor.detach().copy_(found->second.view_or_copy());
  }
  if (has_best) return;
  for (const auto& [name, tensor] : weights_of(job.executor.model()))
    job.best->weights().at(name).copy_(tensor.detach());
}

}  // namespace

void write_checkpoint(const fs::path& path, const Job& job, const fs::path& previous) {
  if (job.settle) job.settle();
  RecordWriter own;
  own("rank", job.budget
                  ? RankState{ledger_of(*job.budget).adaptation(), job.position.when_planned, job.budget->bytes()}
                  : RankState());
  std::vector<Message> ranks = gather_to_first(Message().put_text(own.record["rank"].dump()));
  if (Ranks::own() != 0) return;

  const int64_t best = job.best->report().epoch;
  const bool is_latest_best = best + 1 == job.position.epoch.epoch && job.position.epoch.steps == 0;
  TensorMap tensors = tensors_of(job, best > 0 && !is_latest_best);

  RecordWriter field;
  field("version", checkpoint_version);
  field("data", job.fingerprint);
  field("schema", schema_to_text(without_ids(job.data.schema, tensors)));
  field("budget", job.config.memory.budget.text());
  field("position", job.position);
  field("best", job.best->report());
  for (Message& rank : ranks) field.record["ranks"].push_back(Record::parse(rank.take_text()));
  const std::string text = field.record.dump();

  for (const auto& [name, tensor] : job.user_state) {
    if (!tensor.defined()) fail<Error>("the trainer's state \"{}\" is an undefined tensor. Set it or erase it.", name);
    tensors[std::string(user_folder) + name] = tensor.detach();
  }
  tensors = downloaded(tensors);
  Digest digest = Digest().with(text);
  for (auto& [name, tensor] : tensors) {
    tensor = tensor.contiguous();
    digest = with_tensor(digest, name, tensor.sizes(), tensor);
  }
  write_safetensors(path, tensors, {{"graphfit", text}, {"checksum", digest.hex()}}, previous);
}

std::string find_damage(const fs::path& path) try {
  SafetensorsMetadata metadata = read_safetensors_metadata(path);
  Digest digest = Digest().with(metadata["graphfit"]);
  for (const auto& [name, stored] : map_safetensors(path))
    digest = with_tensor(digest, name, stored.shape(), stored.bytes());
  return digest.hex() == metadata["checksum"] ? "" : path.string() + ": does not match its checksum.";
} catch (const InputError& error) {
  return error.what();
}

Resumption read_resumption(const fs::path& path, const BudgetSize& budget) {
  if (const std::string damage = find_damage(path); !damage.empty()) fail("{}", damage);
  const Record record = record_in(path);
  const bool is_alike = record.at("budget") == budget.text() && std::ssize(record.at("ranks")) == Ranks::count();
  const int64_t bytes = is_alike ? record.at("ranks").at(Ranks::own()).at("budget_bytes").get<int64_t>() : 0;
  return {path, record.at("data"),
          with_ids(schema_from_text(record.at("schema").get_ref<const std::string&>(), path), path),
          bytes > 0 ? std::optional(bytes) : std::nullopt};
}

void read_checkpoint(const fs::path& path, Job& job) {
  const Record record = record_in(path);
  read_tensors(path, job);
  const RecordReader field(record);
  EpochReport best;
  std::vector<RankState> ranks;
  field("position", job.position);
  field("best", best);
  field("ranks", ranks);
  const EpochReport& reached = job.position.epoch;
  // The last epoch is always scored, so there is then a best one.
  const int64_t least = reached.epoch - (reached.steps == 0 && best.epoch > 0 ? 1 : 0);
  if (job.config.train.epochs < least)
    fail("train.epochs: the run has come too far to end after {}. Set it to at least {}.", job.config.train.epochs,
         least);
  job.best->set_report(best);
  for (const auto& [epoch, since_best] : job.position.observed) job.schedule->observe(epoch, since_best);

  // Under another budget the packs differ anyway, and a shortage that the run met need not hold.
  if (!job.budget || std::ssize(ranks) != Ranks::count()) return;
  const RankState& own = ranks[Ranks::own()];
  if (!own.now || own.budget_bytes != job.budget->bytes()) return;
  ledger_of(*job.budget).adapt(*own.now);
  job.position.when_planned = job.position.draws > 0 ? own.when_planned : own.now;
}

}  // namespace graphfit
