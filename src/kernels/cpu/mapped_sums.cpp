#include "kernels/cpu/mapped_sums.h"

#include "kernels/cpu/kernels.h"
#include "kernels/cpu/product.h"

namespace graphfit::kernels::cpu {
namespace {

constexpr int64_t most_fetched_floats = 1 << 17;  // half of a usual L2 cache

struct alignas(64) BlockBuffer {  // NOLINT(cppcoreguidelines-pro-type-member-init): what is read has been written
  std::array<float, 24 * widest_mapped_row> floats;
};

template <class Float>
Float* from_row(Float* rows, int64_t row, int64_t width) {
  return rows == nullptr ? nullptr : rows + row * width;
}

/// [rows, width], or null.
struct Stream {
  const float* rows;
  int64_t width;
};

/// The rows of x that the rows [begin, end) of a sum read.
void fetch_sources(const Spmm& sums, int64_t begin, int64_t end, Lookahead& ahead) {
  visit_types(sums.types, [&]<class Index>(auto /*real*/, Index) {
    const TypedPattern<Index> pattern(sums.pattern);
    const int64_t first = pattern.start(begin);
    const int64_t last = std::min(pattern.start(end), first + most_fetched_floats / sums.width);
    for (int64_t entry = first; entry < last; ++entry)
      ahead.add(static_cast<const float*>(sums.x) + pattern.column(entry) * sums.width, sums.width);
  });
}

/// Calls `use(first, count, ahead)` on blocks of about equal size, in whole tiles of a product. A row takes
/// `multiplications`, and reads or writes its row of each stream. With `scattered`, it also reads its sources.
template <class Use>
void for_each_block(int64_t begin, int64_t end, int64_t widest, int64_t multiplications,
                    std::initializer_list<Stream> streams, const Use& use, const Spmm* scattered = nullptr) {
  if (begin == end) return;
  const int64_t most = std::min<int64_t>(24 * widest_mapped_row / widest / 6 * 6, 126);
  const int64_t blocks = (end - begin + most - 1) / most;
  const int64_t rows = ((end - begin + blocks - 1) / blocks + 5) / 6 * 6;
  Lookahead ahead;
  for (int64_t first = begin; first < end; first += rows) {
    const int64_t next = std::min(first + rows, end);
    ahead.clear();
    for (const auto& [all, width] : streams) ahead.add(from_row(all, next, width), std::min(rows, end - next) * width);
    if (scattered != nullptr) fetch_sources(*scattered, next, std::min(next + rows, end), ahead);
    ahead.pace((next - first) * multiplications);
    use(first, next - first, ahead);
  }
}

int64_t multiplications_of(const MapGradient& map) {
  return map.in * map.out * ((map.input_grad != nullptr ? 1 : 0) + (map.weight_grad != nullptr ? 1 : 0));
}

/// `grad` and `input_grad` start with the row `first`.
void pass_back(const MapGradient& map, int64_t first, int64_t count, const float* grad, float* input_grad, bool gates,
               Lookahead& ahead) {
  const float* input = from_row(map.input, first, map.in);
  if (map.weight_grad != nullptr)
    run(Product::weight_gradient(grad, input, map.weight_grad, map.bias_grad, count, map.in, map.out, map.rounds),
        ahead);
  if (input_grad == nullptr) return;
  Product product = Product::of_rows(grad, map.weight, input_grad, count, map.out, map.in, map.rounds);
  if (gates) product.gate = input;
  run(product, ahead);
}

}  // namespace

void run(const MappedSums& args, int64_t begin, int64_t end) {
  const int64_t in = args.sums.width;
  const bool has_second = args.second_weight != nullptr;
  const int64_t out = has_second ? args.second_width : args.width;
  auto* kept = static_cast<float*>(args.sums.y);
  // In a pack of small graphs, a row's sources lie near its own row.
  const auto* near = args.sums.diagonal_size >= end ? static_cast<const float*>(args.sums.x) : nullptr;
  const bool is_far = args.sums.pattern.column_count * in > 16 * most_fetched_floats;
  BlockBuffer for_sums;
  BlockBuffer for_hidden;
  const auto map_block = [&](int64_t first, int64_t count, Lookahead& ahead) {
    float* sums = kept != nullptr ? kept + first * in : for_sums.floats.data();
    float* y = args.y + first * out;
    float* hidden = !has_second              ? y
                    : args.hidden != nullptr ? args.hidden + first * args.width
                                             : for_hidden.floats.data();
    run(args.sums, first, first + count, sums);
    if (args.own != nullptr)
      run(Product::of_rows(args.own + first * in, args.own_weight, hidden, count, in, args.width, args.rounds), ahead);
    Product product = Product::of_rows(sums, args.weight, hidden, count, in, args.width, args.rounds);
    product.bias = args.bias;
    product.adds = args.own != nullptr;
    product.relu = has_second;
    run(product, ahead);
    if (args.passes != nullptr) {
      Dropout own = args.dropout;
      own.row_keys += first;
      own.x = own.y = y;
      own.rows = count;
      rectify_and_drop(own, args.passes + first * out);
    }
    if (!has_second) return;
    product = Product::of_rows(hidden, args.second_weight, y, count, args.width, out, args.rounds);
    product.bias = args.second_bias;
    run(product, ahead);
  };
  for_each_block(begin, end, std::max(in, args.width),
                 args.width * ((args.own != nullptr ? 2 : 1) * in + args.second_width),
                 {{near, in}, {kept, in}, {args.own, in}, {args.hidden, args.width}, {args.y, out}}, map_block,
                 is_far ? &args.sums : nullptr);
}

void run(const MapGradients& args, int64_t begin, int64_t end) {
  const MapGradient& map = args.first;
  const MapGradient& second = args.second;
  const int64_t out = second.weight != nullptr ? second.out : map.out;
  BlockBuffer for_hidden;
  const auto pass_block = [&](int64_t first, int64_t count, Lookahead& ahead) {
    const float* grad = args.y_grad + first * out;
    if (second.weight != nullptr) {
      pass_back(second, first, count, grad, for_hidden.floats.data(), /*gates=*/true, ahead);
      grad = for_hidden.floats.data();
    } else if (args.passes != nullptr) {
      scale_passed({.types = {},
                    .scale = args.kept_scale,
                    .x = grad,
                    .y = for_hidden.floats.data(),
                    .rows = count,
                    .width = out},
                   args.passes + first * out);
      grad = for_hidden.floats.data();
    }
    for (const MapGradient* own : {&map, &args.own})
      pass_back(*own, first, count, grad, from_row(own->input_grad, first, own->in), /*gates=*/false, ahead);
  };
  for_each_block(
      begin, end, std::max(map.in, map.out),
      multiplications_of(map) + multiplications_of(args.own) + multiplications_of(second) + second.in * second.out,
      {{args.y_grad, out},
       {second.input, second.in},
       {map.input, map.in},
       {map.input_grad == map.input ? nullptr : map.input_grad, map.in},
       {args.own.input, map.in},
       {args.own.input_grad, map.in}},
      pass_block);
}

}  // namespace graphfit::kernels::cpu
