#pragma once

/// The names in a run directory.
namespace graphfit::run_file {

inline constexpr const char* config = "config.yaml";
inline constexpr const char* schema = "schema.json";
inline constexpr const char* weights = "weights.safetensors";
inline constexpr const char* checkpoint = "checkpoint.safetensors";
inline constexpr const char* previous_checkpoint = "checkpoint.previous.safetensors";
inline constexpr const char* damaged_checkpoint = "checkpoint.damaged";
inline constexpr const char* metrics = "metrics.jsonl";
inline constexpr const char* summary = "summary.json";
inline constexpr const char* memory_trace = "memory.csv";
inline constexpr const char* report = "report.html";
inline constexpr const char* events = "events.out.tfevents.graphfit";
inline constexpr const char* lock = ".lock";

}  // namespace graphfit::run_file
