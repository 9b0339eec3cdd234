#include "sampling/pasts.h"

#include "graph/storage.h"

namespace graphfit {
namespace {

template <class T>
const T* values_if_any(const Tensor& values) {
  return values.defined() ? values.const_data_ptr<T>() : nullptr;
}

}  // namespace

Pasts::Pasts(const EncodedTables& tables) : ways_(tables.tables.size()) {
  for (int32_t relation = 0; relation < std::ssize(tables.relations); ++relation) {
    const auto& [offsets, sources, times] = tables.relations[relation];
    const GraphTypes::Relation& ends = tables.types->relations[relation];
    ways_[ends.target].push_back({relation, ends.source, values_if_any<int32_t>(offsets),
                                  values_if_any<int32_t>(sources), values_if_any<double>(times),
                                  values_if_any<double>(tables.tables[ends.source].times),
                                  offsets.defined() ? longest_row(offsets) : 1});
  }
}

}  // namespace graphfit
