#include "graphfit/ranks/ranks.h"

#include <ATen/ATen.h>
#include <sched.h>
#include <unistd.h>

#include <iostream>
#include <set>

#include "core/cores.h"
#include "core/environment.h"
#include "core/fail.h"
#include "core/text.h"
#include "ranks/collectives.h"
#include "ranks/transport.h"

namespace graphfit {
namespace {

struct Team {
  std::unique_ptr<Transport> transport;
  std::unique_ptr<GpuTransport> gpus;
  bool has_tried_gpus = false;
  int64_t on_host = 0;
};

/// Never destroyed: a rank that leaves through `exit` must not wait there for the others.
Team& team() {
  static auto* const only = new Team;
  return *only;
}

int64_t launched(const char* variable) { return parse_integer(environment(variable).value_or("")).value_or(0); }

/// How many processes the launcher has started to work as one.
int64_t launched_peers() {
  if (environment("OMPI_COMM_WORLD_SIZE")) return launched("OMPI_COMM_WORLD_SIZE");
  if (launched("PMI_SIZE") > 1) return launched("PMI_SIZE");
  const int64_t tasks = launched("SLURM_STEP_NUM_TASKS");
  if (tasks > 1 && environment("PMIX_RANK")) return tasks;
  if (tasks > 1) warn("srun started several tasks without MPI, so each trains alone. To train as one, add --mpi=pmix.");
  return 1;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::vector<int64_t> ranks_with(std::string_view place) {
  std::vector<int64_t> found;
  for (int64_t rank = 0; Message& other : gather_to_all(Message().put_text(place))) {
    if (other.take_text() == place) found.push_back(rank);
    ++rank;
  }
  return found;
}

/// Ranks that may run on the same cores would otherwise each start a thread for all of them.
void share_cores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  fit_threads_to_cores(std::ssize(ranks_with(host_name() + Message().put(cores).bytes())));
}

std::vector<Message> gather(const Message& own, bool to_all) {
  if (Ranks::count() == 1) return {own};
  std::vector<Message> messages;
  for (std::string& bytes : team().transport->gather(own.bytes(), to_all)) messages.emplace_back(std::move(bytes));
  return messages;
}

}  // namespace

Ranks::Ranks() {
  if (team().transport) fail<Error>("there is a graphfit::Ranks already. Make one, first in main.");
  const int64_t peers = launched_peers();
  if (peers <= 1) return;
  std::unique_ptr<Transport> transport = connect_ranks();
  if (transport->count() != peers) {
    fail(
        "the launcher started {} processes, but MPI connects {}, so each would train alone. The launcher belongs to "
        "another MPI than graphfit was built with. Use that one's mpirun, such as mpirun.openmpi.",
        peers, transport->count());
  }
  team().transport = std::move(transport);
  team().on_host = std::ranges::count_if(ranks_with(host_name()), [](int64_t rank) { return rank < own(); });
  share_cores();
}

Ranks::~Ranks() {
  // The others may be waiting for this one. Without MPI's goodbye, the launcher ends them when this process does.
  if (std::uncaught_exceptions() > 0) return;
  team().gpus.reset();
  team() = {};
}

int64_t Ranks::own() { return team().transport ? team().transport->own() : 0; }
int64_t Ranks::count() { return team().transport ? team().transport->count() : 1; }

void Ranks::report_error(std::string_view message, int status) {
  const auto print = [](std::string_view text, std::optional<int64_t> rank) {
    std::cerr << fmt::format("error: {}{}\n", rank ? fmt::format("on rank {}: ", *rank) : "", printable(text))
              << std::flush;
  };
  if (count() > 1 && !team().transport->meet_after_error(std::chrono::seconds(own() == 0 ? 3 : 5))) {
    print(message, own());
    return team().transport->abort(status);
  }
  std::vector<std::string> texts;
  for (Message& other : gather_to_first(Message().put_text(message))) texts.push_back(other.take_text());
  const bool agree = std::ranges::count(texts, message) == count();
  std::set<std::string> printed;
  for (int64_t rank = 0; rank < std::ssize(texts) && printed.size() < 3; ++rank) {
    if (printed.insert(texts[rank]).second) print(texts[rank], agree ? std::nullopt : std::optional(rank));
  }
}

std::vector<Message> gather_to_all(const Message& own) { return gather(own, /*to_all=*/true); }
std::vector<Message> gather_to_first(const Message& own) { return gather(own, /*to_all=*/false); }

Message first_ranks(const Message& own) {
  if (Ranks::count() == 1) return own;
  std::string bytes = own.bytes();
  int64_t size = std::ssize(bytes);
  team().transport->broadcast(&size, sizeof size);
  bytes.resize(size);
  team().transport->broadcast(bytes.data(), size);
  return Message(std::move(bytes));
}

std::vector<int64_t> of_all_ranks(const std::vector<int64_t>& own) {
  std::vector<int64_t> all;
  for (Message& rank : gather_to_all(Message().put_all(own)))
    std::ranges::copy(rank.take_all<int64_t>(), std::back_inserter(all));
  return all;
}

int64_t most_of_any_rank(int64_t own) { return std::ranges::max(of_all_ranks({own})); }

std::optional<int64_t> rank_that_differs(std::string_view own) {
  const std::vector<Message> all = gather_to_all(Message().put_text(own));
  const auto other = std::ranges::find_if(all, [&](const Message& rank) { return rank.bytes() != all[0].bytes(); });
  return other == all.end() ? std::nullopt : std::optional(other - all.begin());
}

int64_t any_ranks(int64_t flags) {
  for (const int64_t other : of_all_ranks({flags})) flags |= other;
  return flags;
}

bool gpus_are_connected() { return team().gpus != nullptr; }

void connect_device(at::Device device, std::string_view identity) {
  if (Ranks::count() == 1 || std::exchange(team().has_tried_gpus, true)) return;
  if (any_ranks(ranks_sharing(identity).size() > 1 || !device.is_cuda() ? 1 : 0) == 0)
    team().gpus = connect_gpus(*team().transport, device);
  if (team().gpus) {
    team().gpus->sum(at::zeros({1}, device));  // NCCL makes its buffers on first use
  } else if (device.is_cuda()) {
    warn("gradients pass through host memory, since NCCL needs a build with it, and a GPU for each rank.");
  }
}

void sum_over_ranks(const Tensor& values) {
  if (Ranks::count() == 1) return;
  if (values.is_cpu()) return team().transport->sum(values);
  if (team().gpus) return team().gpus->sum(values);
  const Tensor on_host = values.cpu();
  team().transport->sum(on_host);
  values.copy_(on_host);
}

std::vector<int64_t> ranks_sharing(std::string_view identity) {
  return ranks_with(fmt::format("{} {}", host_name(), identity));
}

int64_t rank_on_host() { return team().on_host; }

}  // namespace graphfit
