#include "graphfit/app/builtins.h"

#include <set>

#include "data/readers/readers.h"
#include "graphfit/data/mixing_generator.h"
#include "graphfit/data/sequence_generators.h"
#include "graphfit/nn/layers.h"
#include "graphfit/nn/pretrained_encoder.h"
#include "graphfit/sampling/neighbor_sampler.h"
#include "graphfit/sampling/weighted_sampler.h"
#include "graphfit/train/config.h"
#include "tasks/builtin_tasks.h"

namespace graphfit {
namespace {

void add_model_parts(Registry& registry) {
  registry.add<Gcn>("gcn");
  registry.add<Sage>("sage");
  registry.add<Gin>("gin");
  registry.add<Gine>("gine");
  registry.add<Gat>("gat");
  registry.add<GatV2>("gatv2");
  registry.add<GraphTransformer>("transformer");
  registry.add<GatedGcn>("gated_gcn");
  registry.add<ResGatedGcn>("res_gated_gcn");
  registry.add<Pna>("pna");
  registry.add<Appnp>("appnp");
  registry.add<GcnII>("gcnii");
  registry.add<Sgc>("sgc");
  registry.add<LightGcn>("lightgcn");
  registry.add<Cheb>("cheb");
  registry.add<Rgcn>("rgcn");
  registry.add<Hgt>("hgt");
  registry.add<SimpleHgn>("simple_hgn");
  registry.add<EdgeConditioned>("edge_conditioned");
  registry.add<Gps>("gps");
  registry.add<LinearLayer>("linear");

  registry.add<RnnEncoder>("rnn");
  registry.add<GruEncoder>("gru");
  registry.add<LstmEncoder>("lstm");
  registry.add<TransformerEncoder>("transformer");
  registry.add<MeanEncoder>("mean");
  registry.add<PretrainedEncoder>("pretrained");

  registry.add<SumReadout>("sum");
  registry.add<MeanReadout>("mean");
  registry.add<MaxReadout>("max");
  registry.add<AttentionReadout>("attention");
  registry.add<Set2SetReadout>("set2set");
}

void add_training_parts(Registry& registry) {
  registry.add<ShuffleSampler>("shuffle");
  registry.add<WeightedSampler>("weighted");
  registry.add<NeighborSampler>("neighbor");

  registry.add<Adam>("adam");
  registry.add<AdamW>("adamw");
  registry.add<Adagrad>("adagrad");
  registry.add<Sgd>("sgd");

  registry.add<RateSchedule>("constant");
  registry.add<LinearSchedule>("linear");
  registry.add<CosineSchedule>("cosine");
  registry.add<PlateauSchedule>("plateau");

  registry.add<CrossEntropyLoss>("cross_entropy");
  registry.add<FocalLoss>("focal");
  registry.add<BceLoss>("bce");
  registry.add<BprLoss>("bpr");
  registry.add<SoftmaxLoss>("softmax");
  registry.add<MseLoss>("mse");
  registry.add<MaeLoss>("mae");
  registry.add<HuberLoss>("huber");
  registry.add<TokenCrossEntropyLoss>("token_cross_entropy");
  registry.add<ContrastiveLoss>("contrastive");

  registry.add<Accuracy>("accuracy");
  registry.add<MacroF1>("macro_f1");
  registry.add<MacroRecall>("macro_recall");
  registry.add<PrecisionScore>("precision");
  registry.add<RecallScore>("recall");
  registry.add<F1Score>("f1");
  registry.add<RocAuc>("roc_auc");
  registry.add<AveragePrecision>("average_precision");
  registry.add<Hits>("hits");
  registry.add<Mrr>("mrr");
  registry.add<Ndcg>("ndcg");
  registry.add<Rmse>("rmse");
  registry.add<Mae>("mae");
  registry.add<Perplexity>("perplexity");
  registry.add<TokenAccuracy>("token_accuracy");
  registry.add<ExactMatch>("exact_match");
}

void add_data_parts(Registry& registry) {
  registry.add<PlainTransform<make_undirected>>("undirected");
  registry.add<PlainTransform<with_loops>>("add_loops");
  registry.add<PlainTransform<without_loops>>("remove_loops");
  registry.add<PlainTransform<without_duplicates>>("deduplicate");
  registry.add<PlainTransform<without_edges>>("remove_edges");
  registry.add<PlainTransform<largest_component>>("largest_component");
  registry.add<PlainTransform<reverse_cuthill_mckee>>("reverse_cuthill_mckee");
  registry.add<PlainTransform<normalize_rows>>("normalize_rows");
  registry.add<ScaleFeatures>("scale");
  registry.add<DegreeFeatures>("degree");
  registry.add<PlainTransform<with_core_numbers>>("core_number");
  registry.add<RandomWalkFeatures>("random_walk");

  registry.add<MixingGenerator>("mixing");
  registry.add<WavesGenerator>("waves");
  registry.add<PhrasesGenerator>("phrases");
  add_readers(registry);
}

}  // namespace

Registry builtins() {
  Registry registry;
  add_tasks(registry);
  add_model_parts(registry);
  add_training_parts(registry);
  add_data_parts(registry);
  // These came after the first release, so a program may already have given their names to parts of its own.
  const std::set<std::string_view> later{
      "adagrad",   "contrastive", "focal",   "gexf", "pajek",          "content_cites",
      "precision", "recall",      "f1",      "hgt",  "simple_hgn",     "hgb",
      "lightgcn",  "bpr",         "softmax", "ndcg", "recommendation", "triple_completion"};
  for (Registry::Entry& entry : registry.entries_) entry.gives_way = later.contains(entry.name);
  return registry;
}

}  // namespace graphfit
