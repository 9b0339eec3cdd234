// How fast tables load: a numeric one, and a graph like Debian's at its size and at ten times that.

#include <graphfit/graphfit.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <iostream>

namespace {

namespace fs = std::filesystem;

void time_loading(const std::string& title, const fs::path& folder) {
  double megabytes = 0;
  for (const auto& file : fs::directory_iterator(folder)) megabytes += 1e-6 * static_cast<double>(file.file_size());
  std::vector<double> seconds;
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
    graphfit::read_dataset(folder);
    seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(seconds);
  std::cout << title << ": " << megabytes << " MB in " << seconds[2] << " s, " << megabytes / seconds[2] << " MB/s\n";
}

void write_numbers(const fs::path& file, graphfit::RandomStream& random) {
  constexpr int columns = 32;
  std::ofstream out(file);
  for (int column = 0; column < columns; ++column) out << 'x' << column << (column + 1 < columns ? ',' : '\n');
  for (int cell = 0; cell < 400'000 * columns; ++cell)
    out << 4 * random.uniform() - 2 << (cell % columns + 1 < columns ? ',' : '\n');
}

void write_packages(const fs::path& folder, int64_t scale, graphfit::RandomStream& random) {
  const int64_t count = 63'596 * scale;
  std::ofstream nodes(folder / "nodes.csv");
  nodes << "id,description,installed_kib,section\n";
  for (int64_t node = 0; node < count; ++node) {
    nodes << "package-" << node << ",\"library " << random.below(count) << " for tool " << random.below(5000)
          << ", and its files\"," << random.below(90'000) << ",section" << random.below(58) << '\n';
  }
  std::ofstream edges(folder / "edges.csv");
  edges << "source,target,type\n";
  for (int64_t edge = 0; edge < 300'214 * scale; ++edge) {
    const auto popular = static_cast<int64_t>(std::pow(random.uniform(), 4) * static_cast<double>(count));
    edges << "package-" << edge * count / (300'214 * scale) << ",package-" << popular
          << (edge % 5 == 0 ? ",suggests\n" : ",depends\n");
  }
}

}  // namespace

int main() try {
  graphfit::install_arena();
  graphfit::set_warning_handler({});
  graphfit::RandomStream random(graphfit::RandomKey(0));
  const fs::path folder = fs::temp_directory_path() / ("graphfit-loading-" + std::to_string(getpid()));
  fs::create_directories(folder);
  write_numbers(folder / "nodes.csv", random);
  time_loading("numbers", folder);
  for (const int64_t scale : {1, 10}) {
    write_packages(folder, scale, random);
    time_loading("graph x " + std::to_string(scale), folder);
  }
  fs::remove_all(folder);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
