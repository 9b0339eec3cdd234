#include "data/formats/formats.h"

#include "core/fail.h"
#include "core/text.h"
#include "data/tables/table_files.h"
#include "io/line_reader.h"

namespace graphfit {
namespace {

std::vector<std::string> members_of(const FileSet& files, Extensions extensions) {
  std::vector<std::string> names;
  for (const std::string_view extension : extensions)
    std::ranges::move(files.names_ending_in(extension), std::back_inserter(names));
  std::erase_if(names, [](const std::string& name) { return name.starts_with("readme") || name.starts_with("licen"); });
  return names;
}

const Extensions graphml_files{".graphml", ".xml"};
const Extensions gexf_files{".gexf"};
const Extensions pajek_files{".net", ".paj"};
const Extensions dot_files{".dot", ".gv"};
const Extensions gml_files{".gml"};
const Extensions matrix_market_files{".mtx", ".mm"};
const Extensions edge_list_files{".txt", ".edges", ".edgelist", ".el", ".ncol"};
const Extensions json_files{".json"};
const Extensions npy_files{".npy"};

template <const Extensions& Names, auto Read>
class FileReader : public Reader {
 public:
  bool recognizes(const std::filesystem::path& path) const override {
    return is_file_of(path, Names) || members_of(FileSet(path), Names).size() == 1;
  }
  Dataset read(const std::filesystem::path& path, const ReadOptions& options) const override {
    std::unique_ptr<ByteStream> stream = in_encoding(open_only_file(path, Names), options.encoding);
    const FileSet files(path);
    warn_of_unread_files(files, members_of(files, Names), options);
    return Read(std::move(stream), options);
  }
};

class NodeLinkReader final : public FileReader<json_files, read_node_link> {
 public:
  bool recognizes(const std::filesystem::path& path) const override {
    return FileReader::recognizes(path) &&
           read_text(open_only_file(path, json_files)).find("\"nodes\"") != std::string::npos;
  }
};

}  // namespace

bool is_file_of(const std::filesystem::path& path, Extensions extensions) {
  const std::string name = without_compression_suffix(lower_case(path.filename().string()));
  return !std::filesystem::is_directory(path) &&
         std::ranges::any_of(extensions, [&](std::string_view extension) { return name.ends_with(extension); });
}

std::unique_ptr<ByteStream> open_only_file(const std::filesystem::path& path, Extensions extensions) {
  if (!std::filesystem::is_directory(path) && !archive_members(path)) return decompressed(open_file(path));
  const FileSet files(path);
  const std::vector<std::string> names = members_of(files, extensions);
  if (names.size() != 1)
    fail("{}: holds {} ending in {}. Name one file.", path.string(), counted(std::ssize(names), "file"),
         *extensions.begin());
  return files.open(names[0]);
}

void add_graph_formats(Registry& registry) {
  registry.add<FileReader<graphml_files, read_graphml>>("graphml");
  registry.add<FileReader<dot_files, read_dot>>("dot");
  registry.add<FileReader<gml_files, read_gml>>("gml");
  registry.add<FileReader<matrix_market_files, read_matrix_market>>("matrix_market");
  registry.add<NodeLinkReader>("node_link");
  registry.add<FileReader<npy_files, read_single_array>>("npy");
  registry.add<FileReader<edge_list_files, read_edge_lines>>("edge_list");
  registry.add<FileReader<gexf_files, read_gexf>>("gexf");
  registry.add<FileReader<pajek_files, read_pajek>>("pajek");
}

}  // namespace graphfit
