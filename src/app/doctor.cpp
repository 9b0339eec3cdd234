#include "app/doctor.h"

#include <ATen/Parallel.h>
#include <torch/version.h>

#include "core/build_info.h"
#include "core/fail.h"
#include "graphfit/core/bytes.h"
#include "kernels/cpu/kernels.h"
#include "memory/host.h"

namespace graphfit {
namespace {

Json describe_memory(const std::string& device, const Capacity& capacity, std::vector<Holder> holders) {
  Json json = {
      {"device", device}, {"total_bytes", capacity.total}, {"free_bytes", capacity.free}, {"holders", Json::array()}};
  std::ranges::stable_sort(holders, std::greater{}, &Holder::bytes);
  for (const Holder& holder : holders) {
    json["holders"].push_back(
        {{"pid", holder.pid}, {"name", holder.name}, {"bytes", holder.bytes ? Json(*holder.bytes) : Json()}});
  }
  return json;
}

std::string format_device(const Json& device) {
  std::string text = fmt::format("{:<10}", device.at("device").get<std::string>());
  if (device.contains("error")) return fmt::format("{}{}\n", text, device.at("error").get<std::string>());
  if (device.contains("model")) text += device.at("model").get<std::string>() + "; ";
  text +=
      fmt::format("{} free of {}{}\n", format_bytes(device.at("free_bytes")), format_bytes(device.at("total_bytes")),
                  device.contains("cgroup_limit_bytes") ? ", the limit of this process's control group" : "");
  for (const Json& holder : device.at("holders")) {
    const Json& bytes = holder.at("bytes");
    text += fmt::format("{:<10}{}\n", "",
                        describe_holders({{holder.at("pid"), holder.at("name"),
                                           bytes.is_null() ? std::nullopt : std::optional(bytes.get<int64_t>())}}));
  }
  return text;
}

}  // namespace

Json examine(const Gpus& gpus) {
  Json report = {{"graphfit", build_info::version},
                 {"compiler", build_info::compiler},
                 {"libtorch", TORCH_VERSION},
                 {"simd", kernels::cpu::simd_targets().front()},
                 {"simd_targets", kernels::cpu::simd_targets()},
                 {"threads", at::get_num_threads()},
                 {"ranks", build_info::ranks},
                 {"cuda", {{"built", !gpus.built_with.empty()}, {"usable", !gpus.devices.empty()}}}};
  if (!gpus.built_with.empty()) report["cuda"]["version"] = gpus.built_with;
  if (gpus.devices.empty()) report["cuda"]["reason"] = gpus.why_none;

  const HostMemory host = host_memory();
  report["devices"].push_back(describe_memory("cpu", host.capacity, host_holders()));
  if (host.cgroup_limit) report["devices"][0]["cgroup_limit_bytes"] = *host.cgroup_limit;
  for (const auto& gpu : gpus.devices) {
    const std::string device = fmt::format("cuda:{}", gpu->index());
    try {
      Json entry = describe_memory(device, gpu->capacity(), gpu->other_holders());
      entry["model"] = gpu->model();
      report["devices"].push_back(entry);
    } catch (const std::exception& error) {  // a broken card is a finding, and the others still count
      report["devices"].push_back({{"device", device}, {"error", error.what()}});
    }
  }
  return report;
}

std::string format_examination(const Json& report) {
  const auto word = [](const Json& json, const char* key) { return json.at(key).get<std::string>(); };
  const Json& cuda = report.at("cuda");
  std::string text = fmt::format("graphfit  {}, built by {}\nLibTorch  {}\n", word(report, "graphfit"),
                                 word(report, "compiler"), word(report, "libtorch"));
  text += fmt::format("kernels   {}; threads: {}\n", word(report, "simd"), report.at("threads").get<int>());
  text += fmt::format("CUDA      {}{}\n", cuda.contains("version") ? "built with " + word(cuda, "version") + "; " : "",
                      cuda.contains("reason") ? "not usable: " + word(cuda, "reason") : "usable");
  text += fmt::format("ranks     {}\n", word(report, "ranks") == "none" ? "one; built without MPI"
                                                                        : "built with " + word(report, "ranks"));
  for (const Json& device : report.at("devices")) text += format_device(device);
  return text;
}

}  // namespace graphfit
