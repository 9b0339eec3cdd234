#pragma once

#include <cstdint>
#include <string_view>

namespace graphfit {

/// The comma, semicolon, tab or bar that a header uses most.
char likeliest_separator(std::string_view header);

/// For a row of numbers, which may have more decimal commas than separators, or only the spaces that NumPy writes.
char separator_of_numbers(std::string_view line);

/// Whether a line is numbers between double colons, as MovieLens writes its ratings.
bool has_double_colons(std::string_view line);

/// How many of the filled lines at the start of a file are titles or comments above its header.
int64_t count_titles(std::string_view start);

}  // namespace graphfit
