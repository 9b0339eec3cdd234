#include "train/outside_budget.h"

#include "core/fail.h"
#include "graph/on_gpu.h"
#include "graph/storage.h"
#include "graphfit/core/bytes.h"
#include "io/scratch.h"
#include "memory/device_memory.h"
#include "memory/host.h"
#include "nn/pretrained/frozen_weights.h"
#include "nn/stage_precision.h"
#include "train/evaluation.h"
#include "train/yardsticks/decision.h"
#include "train/yardsticks/kept_rows.h"

namespace graphfit {
namespace {

int64_t rows_scored_in(const Examples& examples) {
  int64_t rows = 0;
  for (int64_t example = 0; example < examples.count(); ++example) rows += examples.size(example).targets;
  return rows;
}

/// A metric that ranks keeps each output, for the model and for its yardstick. Intervals need a sample of the rows.
int64_t bytes_for_scores(const Job& job) {
  const int64_t rows = rows_scored_in(*job.data.val) + rows_scored_in(*job.data.test);
  const auto heads = heads_of(job.data.schema);
  const auto width_of_head = [&](size_t head) { return job.data.shape.decodes ? 2 : heads.at(head)->outputs(); };
  int64_t cells = 0;
  for (const NamedMetric& named : metrics_of(job.config)) {
    if (dynamic_cast<const RankingMetric*>(named.metric.make().get()) != nullptr)
      cells += 3 * rows * width_of_head(named.head);
  }
  // For two parts, and a copy while one is thinned out.
  for (size_t head = 0; head < heads.size(); ++head) cells += 3 * KeptRows::most_cells(rows, width_of_head(head));
  return cells * static_cast<int64_t>(sizeof(double));
}

int64_t frozen_bytes(const Model& model) {
  int64_t bytes = 0;
  for (const auto& module : model.modules(/*include_self=*/false)) {
    const auto* frozen = dynamic_cast<const FrozenWeights*>(module.get());
    if (frozen == nullptr) continue;
    for (const auto& weight : frozen->weights) bytes += weight->stored.bytes().numel();
  }
  return bytes;
}

int64_t bytes_in_files(const TensorMap& tensors) {
  int64_t bytes = 0;
  for (const auto& [name, tensor] : tensors)
    bytes += is_outside_budget(tensor) ? static_cast<int64_t>(tensor.nbytes()) : 0;
  return bytes;
}

int64_t changing_bytes_in_files(const Job& job) {
  return job.data.shape.ranking
             ? bytes_in_files(weights_of(job.executor.model())) + bytes_in_files(job.optimizer->state())
             : 0;
}

}  // namespace

HostWatch::HostWatch()
    : heap_before_(heap_bytes()), anonymous_before_(anonymous_bytes()), thread_([this](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          look();
          std::this_thread::sleep_for(std::chrono::milliseconds(3));
        }
      }) {}

void HostWatch::look() {
  most_heap_ = std::max(most_heap_.load(), heap_bytes() - heap_before_);
  most_anonymous_ = std::max(most_anonymous_.load(), anonymous_bytes() - anonymous_before_);
}

void HostWatch::note_lasting_heap() { lasting_heap_ = std::max<int64_t>(heap_bytes() - heap_before_, 0); }

void HostWatch::list_in(Plan& plan, const Job& job) {
  constexpr int64_t compiled_kernels = 48 << 20;  // oneDNN keeps 32, which came to 35 MiB on DD
  const bool is_on_cpu = job.executor.device().is_cpu();
  const int64_t heap = std::max(most_heap_.load(), lasting_heap_);
  const int64_t off_device = plan.streaming ? plan.streaming->off_device_bytes : 0;
  const DeviceMemory* host = memory_of(at::kCPU);
  const bool waits_on_host = !is_on_cpu && host_can_spare(off_device);
  const int64_t on_host = is_on_cpu || host == nullptr ? 0 : host->used() + (waits_on_host ? off_device : 0);
  plan.outside = {{"ids_and_names", lasting_heap_},
                  {"working_lists", heap - lasting_heap_},
                  {"loading", most_anonymous_ - heap - (is_on_cpu ? plan.budget_bytes : on_host)},
                  {"scores", bytes_for_scores(job)},
                  {"bfloat16_kernels",
                   is_on_cpu && detail::StagePrecision(job.executor.model()).has_autocast() ? compiled_kernels : 0},
                  {"host_tensors", on_host}};
  // They are measured by sampling, so more digits would be noise.
  for (NamedBytes& part : plan.outside) part.bytes = (std::max<int64_t>(part.bytes, 0) + (1 << 20) - 1) >> 20 << 20;
  plan.mapped = {{"converted_data", job.data.graph.storage().is_mapped ? bytes_on_gpu({job.data.graph}) : 0},
                 {"frozen_weights", frozen_bytes(job.executor.model())},
                 {"between_layers", waits_on_host ? 0 : off_device}};
  if (const int64_t of_vectors = changing_bytes_in_files(job) + bytes_in_files(job.best->weights()); of_vectors > 0)
    plan.mapped.push_back({"id_vectors", of_vectors});
}

void warn_of_vectors_that_wait_for_the_disk(const Job& job) {
  // By default, Linux starts to write once a tenth of the available memory has changed.
  const int64_t bytes = changing_bytes_in_files(job);
  if (bytes == 0 || bytes < host_memory().capacity.free / 10) return;
  warn(fmt::format(
      "{} of vectors and their optimizer state lie in files, which is more than the system leaves unwritten, so steps "
      "will wait for the disk. Raise memory.budget{}.",
      format_bytes(bytes),
      job.config.data.ranking.copies > 1 ? ", or use optimizer=adagrad, which changes a third as much" : ""));
}

}  // namespace graphfit
