#include "nn/pretrained/architecture.h"

#include "core/fail.h"

namespace graphfit {
namespace {

constexpr LayerNames bert_names{"encoder.layer.{}.attention.self.query",
                                "encoder.layer.{}.attention.self.key",
                                "encoder.layer.{}.attention.self.value",
                                "encoder.layer.{}.attention.output.dense",
                                "encoder.layer.{}.attention.output.LayerNorm",
                                nullptr,
                                "encoder.layer.{}.intermediate.dense",
                                "encoder.layer.{}.output.dense",
                                "encoder.layer.{}.output.LayerNorm"};
constexpr LayerNames distilbert_names{"transformer.layer.{}.attention.q_lin",  "transformer.layer.{}.attention.k_lin",
                                      "transformer.layer.{}.attention.v_lin",  "transformer.layer.{}.attention.out_lin",
                                      "transformer.layer.{}.sa_layer_norm",    nullptr,
                                      "transformer.layer.{}.ffn.lin1",         "transformer.layer.{}.ffn.lin2",
                                      "transformer.layer.{}.output_layer_norm"};
constexpr LayerNames t5_names{
    "encoder.block.{}.layer.0.SelfAttention.q",   "encoder.block.{}.layer.0.SelfAttention.k",
    "encoder.block.{}.layer.0.SelfAttention.v",   "encoder.block.{}.layer.0.SelfAttention.o",
    "encoder.block.{}.layer.0.layer_norm",        nullptr,
    "encoder.block.{}.layer.1.DenseReluDense.wi", "encoder.block.{}.layer.1.DenseReluDense.wo",
    "encoder.block.{}.layer.1.layer_norm"};

/// A config.json, whose missing keys have Hugging Face's defaults.
class ModelConfig {
 public:
  explicit ModelConfig(const ModelFiles& files)
      : name_(files.name()), json_(read_json(files.first_of({"config.json"}))) {}

  template <class T>
  T get(const char* key, const T& otherwise) const try {
    return json_.contains(key) && !json_[key].is_null() ? json_[key].get<T>() : otherwise;
  } catch (const nlohmann::json::exception&) {
    refuse(key);
  }

  int64_t count(const char* key, int64_t otherwise) const {
    const int64_t value = get(key, otherwise);
    return value > 0 && value < int64_t{1} << 30 ? value : (refuse(key), 0);
  }

  double rate(const char* key) const {
    const double value = get(key, 0.1);
    return value >= 0 && value < 1 ? value : (refuse(key), 0);
  }

  HiddenActivation activation(const char* key, const std::string& name) const {
    if (name == "gelu") return HiddenActivation::gelu;
    if (name == "gelu_new" || name == "gelu_fast" || name == "gelu_pytorch_tanh") return HiddenActivation::gelu_tanh;
    if (name == "silu" || name == "swish") return HiddenActivation::silu;
    return name == "relu" ? HiddenActivation::relu : (refuse(key), HiddenActivation{});
  }

  [[noreturn]] void refuse(const char* key) const {
    fail("{}: config.json has {}: {}, which graphfit does not support.", name_, key,
         json_.value(key, nlohmann::json()).dump());
  }

 private:
  std::string name_;
  nlohmann::json json_;
};

Architecture read_bert(const ModelConfig& config, bool is_roberta) {
  if (config.get<std::string>("position_embedding_type", "absolute") != "absolute")
    config.refuse("position_embedding_type");
  if (config.get("is_decoder", false)) config.refuse("is_decoder");
  return {.names = bert_names,
          .vocabulary = config.count("vocab_size", is_roberta ? 50265 : 30522),
          .width = config.count("hidden_size", 768),
          .layers = config.count("num_hidden_layers", 12),
          .heads = config.count("num_attention_heads", 12),
          .hidden = config.count("intermediate_size", 3072),
          .activation = config.activation("hidden_act", config.get<std::string>("hidden_act", "gelu")),
          .epsilon = config.get("layer_norm_eps", 1e-12),
          .dropout = config.rate("hidden_dropout_prob"),
          .attention_dropout = config.rate("attention_probs_dropout_prob"),
          .attention_branch_dropout = config.rate("hidden_dropout_prob"),
          .positions = config.count("max_position_embeddings", 512),
          .token_types = config.count("type_vocab_size", 2),
          .padding = is_roberta ? std::optional(config.get("pad_token_id", int64_t{1})) : std::nullopt};
}

Architecture read_distilbert(const ModelConfig& config) {
  return {.names = distilbert_names,
          .vocabulary = config.count("vocab_size", 30522),
          .width = config.count("dim", 768),
          .layers = config.count("n_layers", 6),
          .heads = config.count("n_heads", 12),
          .hidden = config.count("hidden_dim", 3072),
          .activation = config.activation("activation", config.get<std::string>("activation", "gelu")),
          .epsilon = 1e-12,
          .dropout = config.rate("dropout"),
          .attention_dropout = config.rate("attention_dropout"),
          .positions = config.count("max_position_embeddings", 512)};
}

Architecture read_t5(const ModelConfig& config, bool is_mt5) {
  auto activation = config.get<std::string>("feed_forward_proj", is_mt5 ? "gated-gelu" : "relu");
  LayerNames names = t5_names;
  if (activation.starts_with("gated-")) {
    names.gate = "encoder.block.{}.layer.1.DenseReluDense.wi_0";
    names.widen = "encoder.block.{}.layer.1.DenseReluDense.wi_1";
    activation = activation == "gated-gelu" ? "gelu_new" : activation.substr(6);
  }
  return {.is_t5 = true,
          .names = names,
          .vocabulary = config.count("vocab_size", is_mt5 ? 250112 : 32128),
          .width = config.count("d_model", 512),
          .layers = config.count("num_layers", is_mt5 ? 8 : 6),
          .heads = config.count("num_heads", is_mt5 ? 6 : 8),
          .head_width = config.count("d_kv", 64),
          .hidden = config.count("d_ff", is_mt5 ? 1024 : 2048),
          .activation = config.activation("feed_forward_proj", activation),
          .epsilon = config.get("layer_norm_epsilon", 1e-6),
          .dropout = config.rate("dropout_rate"),
          .attention_dropout = config.rate("dropout_rate"),
          .attention_branch_dropout = config.rate("dropout_rate"),
          .positions = config.count("relative_attention_num_buckets", 32),
          .max_distance = config.count("relative_attention_max_distance", 128)};
}

Pooling read_pooling(const ModelFiles& files, const std::string& folder) {
  const nlohmann::json config = files.json(folder + "/config.json");
  std::vector<std::string> modes;
  for (const auto& [key, value] : config.items()) {
    if (key.starts_with("pooling_mode_") && value == true) modes.push_back(key.substr(13));
    if (key == "pooling_mode" && value.is_string()) modes.push_back(value);
  }
  const std::string mode = fmt::to_string(fmt::join(modes, " and "));
  if (mode == "cls_token" || mode == "cls") return Pooling::first;
  if (mode == "max_tokens" || mode == "max") return Pooling::max;
  if (mode == "mean_tokens" || mode == "mean" || mode.empty()) return Pooling::mean;
  fail("{}: pools by {}, which is not built in. Set pooling to mean, first or max.", files.name(), mode);
}

}  // namespace

Architecture read_architecture(const ModelFiles& files) {
  const ModelConfig config(files);
  const auto type = config.get<std::string>("model_type", "");
  if (type == "t5" || type == "mt5") return read_t5(config, type == "mt5");
  const bool is_roberta = type == "roberta" || type == "xlm-roberta" || type == "camembert";
  if (type != "bert" && type != "distilbert" && !is_roberta) {
    const auto classes = config.get<std::vector<std::string>>("architectures", {});
    fail(
        "{}: has the architecture {}{}, which graphfit does not have. Choose a model of the type bert, distilbert, "
        "roberta, xlm-roberta, camembert, t5 or mt5.",
        files.name(), type.empty() ? "of no model_type" : type, classes.empty() ? "" : " (" + classes[0] + ")");
  }
  Architecture found = type == "distilbert" ? read_distilbert(config) : read_bert(config, is_roberta);
  if (found.width % found.heads != 0) config.refuse(type == "distilbert" ? "n_heads" : "num_attention_heads");
  found.head_width = found.width / found.heads;
  return found;
}

Ending read_ending(const ModelFiles& files, const PretrainedEncoder::Options& options) {
  if (options.pooling && options.normalize) return {*options.pooling, *options.normalize};
  if (!files.find("modules.json") && files.may_have("modules.json")) {
    warn(
        fmt::format("the hub cannot be asked whether {} is a sentence-transformer with a pooling of its own. To settle "
                    "it, set pooling and normalize.",
                    files.name()));
  }
  Ending ending;
  for (const nlohmann::json& module : files.json("modules.json")) {
    const auto text_at = [&](const char* key) {
      return module.contains(key) && module[key].is_string() ? module[key].get<std::string>() : "";
    };
    const std::string type = text_at("type").substr(text_at("type").rfind('.') + 1);
    if (type == "Pooling") {
      if (!options.pooling) ending.pooling = read_pooling(files, text_at("path"));
    } else if (type == "Normalize") {
      ending.normalizes = true;
    } else if (type != "Transformer") {
      warn(fmt::format("{}: its {} module is left out, so its vectors differ from sentence-transformers'.",
                       files.name(), type));
    }
  }
  return {options.pooling.value_or(ending.pooling), options.normalize.value_or(ending.normalizes)};
}

}  // namespace graphfit
