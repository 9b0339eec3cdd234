#pragma once

// The few calls to MPI and NCCL that ranks need. The build picks ranks/mpi or ranks/no_mpi.

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graphfit/core/tensor.h"

namespace graphfit {

/// Every call is made by all ranks, and waits for them.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int64_t own() const = 0;
  virtual int64_t count() const = 0;

  /// Each rank's bytes, in the order of the ranks. With `to_all` off, only rank 0 gets them.
  virtual std::vector<std::string> gather(std::string_view bytes, bool to_all) = 0;
  /// From rank 0, into as many bytes on the others.
  virtual void broadcast(void* bytes, int64_t size) = 0;
  /// In place, for a contiguous tensor of float32 or float64 on the CPU.
  virtual void sum(const Tensor& values) = 0;

  /// Whether every rank makes this call within `patience`. It does not disturb a call above that others wait in.
  virtual bool meet_after_error(std::chrono::milliseconds patience) = 0;
  /// Made by one rank alone.
  virtual void abort(int status) = 0;
};

std::unique_ptr<Transport> connect_ranks();

/// Sums in place on the GPUs, in the order of the current stream.
class GpuTransport {
 public:
  virtual ~GpuTransport() = default;
  virtual void sum(const Tensor& values) = 0;
};

/// Each rank needs a GPU of its own. Null in a build without NCCL.
std::unique_ptr<GpuTransport> connect_gpus(Transport& ranks, at::Device device);

}  // namespace graphfit
