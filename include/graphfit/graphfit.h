#pragma once

// The whole public interface, but for the headers that need Boost, and testing/.

#include "graphfit/app/cli.h"
#include "graphfit/app/config_file.h"
#include "graphfit/app/run.h"
#include "graphfit/core/bytes.h"
#include "graphfit/data/mixing_generator.h"
#include "graphfit/data/sequence_generators.h"
#include "graphfit/io/safetensors.h"
#include "graphfit/memory/arena.h"
#include "graphfit/memory/device.h"
#include "graphfit/nn/dropout.h"
#include "graphfit/nn/layers.h"
#include "graphfit/nn/mlp.h"
#include "graphfit/nn/norms.h"
#include "graphfit/ops/attention.h"
#include "graphfit/ops/edge_messages.h"
#include "graphfit/ops/linear_cross_entropy.h"
#include "graphfit/sampling/weighted_sampler.h"
#include "graphfit/train/plan.h"
