#pragma once

#include "graphfit/core/tensor.h"
#include "io/byte_stream.h"
#include "io/pickle.h"

namespace graphfit {

/// A NumPy array of numbers.
Tensor pickled_array(const Pickle& pickle, const Pickle::Value& array);

/// A dictionary of NumPy arrays from `torch.save`, as a zip file or in the format before it. Nothing in it is run.
TensorMap read_saved_arrays(ByteStream& stream);

}  // namespace graphfit
