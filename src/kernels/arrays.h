#pragma once

// `visit_arrays(args, visit)` calls `visit(pointer, bytes)` for each array of a kernel, null ones too. The bytes are
// the least that the kernel must move, against which its time is judged. Other kernels have theirs beside their
// arguments.

#include "kernels/arguments.h"

namespace graphfit::kernels {

template <class Visit>
void visit_arrays(Pattern& pattern, Types types, const Visit& visit) {
  visit(pattern.offsets, types.indices(pattern.rows + 1));
  visit(pattern.columns, types.indices(pattern.entries));
  visit(pattern.ids, types.indices(pattern.entries));
}

template <class Visit>
void visit_arrays(Spmm& args, const Visit& visit) {
  const Types types = args.types;
  visit_arrays(args.pattern, types, visit);
  visit(args.weight, types.reals(args.pattern.entries));
  visit(args.row_scale, types.reals(args.pattern.rows));
  visit(args.column_scale, types.reals(args.pattern.column_count));
  visit(args.diagonal, types.reals(args.diagonal_size));
  visit(args.x, types.features(args.pattern.column_count * args.width));
  visit(args.y, types.features(args.pattern.rows * args.width));
}

template <class Visit>
void visit_arrays(EntryDots& args, const Visit& visit) {
  const Types types = args.types;
  visit_arrays(args.pattern, types, visit);
  visit(args.row_scale, types.reals(args.pattern.rows));
  visit(args.column_scale, types.reals(args.pattern.column_count));
  visit(args.left, types.reals(args.pattern.rows * args.width));
  visit(args.right, types.reals(args.pattern.column_count * args.width));
  visit(args.dots, types.reals(args.pattern.entries));
}

template <class Visit>
void visit_arrays(Extreme& args, const Visit& visit) {
  visit_arrays(args.pattern, args.types, visit);
  visit(args.x, args.types.reals(args.pattern.column_count * args.width));
  visit(args.y, args.types.reals(args.pattern.rows * args.width));
  visit(args.winner, args.types.indices(args.pattern.rows * args.width));
}

template <class Visit>
void visit_arrays(ExtremeGradient& args, const Visit& visit) {
  visit_arrays(args.transposed, args.types, visit);
  visit(args.winner, args.types.indices(args.transposed.column_count * args.width));
  visit(args.y_grad, args.types.reals(args.transposed.column_count * args.width));
  visit(args.x_grad, args.types.reals(args.transposed.rows * args.width));
}

template <class Visit>
void visit_arrays(EdgeTerms& args, const Visit& visit) {
  const Pattern& pattern = args.pattern;
  const auto wide = [&](int64_t rows) { return args.types.reals(rows * args.width); };
  const int64_t by_head = args.types.reals(pattern.entries * args.heads);
  visit_arrays(args.pattern, args.types, visit);
  for (const void** of_targets : {&args.target, &args.second_target})
    visit(*of_targets, wide(args.rows_are_sources ? pattern.column_count : pattern.rows));
  visit(args.source, wide(args.rows_are_sources ? pattern.rows : pattern.column_count));
  visit(args.edge, wide(pattern.entries));
  visit(args.weight, by_head);
  visit(args.second_weight, by_head);
  visit(args.channel, wide(1));
  visit(args.y, args.output == EdgeOutput::head_sum
                    ? by_head
                    : wide(args.output == EdgeOutput::row_sum ? pattern.rows : pattern.entries));
}

template <class Visit>
void visit_arrays(SoftmaxStatistics& args, const Visit& visit) {
  visit_arrays(args.pattern, args.types, visit);
  visit(args.scores, args.types.reals(args.pattern.entries * args.width));
  for (void** of_rows : {&args.largest, &args.inverse_sum})
    visit(*of_rows, args.types.reals(args.pattern.rows * args.width));
}

template <class Visit>
void visit_arrays(Epilogue& args, const Visit& visit) {
  const int64_t row = args.types.reals(args.width);
  for (const void** table : {&args.x, &args.grad}) visit(*table, args.types.features(args.rows * args.width));
  for (const void** vector : {&args.offset, &args.scale, &args.shift}) visit(*vector, row);
  visit(args.corrections, 2 * row);
  visit(args.row_statistics, args.types.reals(2 * args.rows));
  visit(args.row_keys, 8 * args.rows);
  visit(args.y, args.sums_columns() ? 2 * args.tasks() * row : args.types.features(args.rows * args.width));
}

template <class Visit>
void visit_arrays(Dropout& args, const Visit& visit) {
  visit(args.row_keys, 8 * args.rows);
  visit(args.x, args.types.reals(args.rows * args.width));
  visit(args.y, args.types.reals(args.rows * args.width));
}

template <class Visit>
void visit_arrays(CellStep& args, const Visit& visit) {
  const int64_t states = args.types.reals(args.rows * args.width);
  for (void** gates : {&args.input, &args.gates, &args.input_grad, &args.product_grad})
    visit(*gates, states * gate_count(args.cell));
  for (void** state : {&args.memory_before, &args.memory, &args.state_before, &args.state, &args.output_grad,
                       &args.state_grad, &args.memory_grad})
    visit(*state, states);
}

template <class Args>
int64_t bytes_of_arrays(Args args) {
  int64_t total = 0;
  visit_arrays(args, [&](const void* pointer, int64_t bytes) { total += pointer == nullptr ? 0 : bytes; });
  return total;
}

}  // namespace graphfit::kernels
