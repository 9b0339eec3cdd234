#pragma once

#include "data/related/keys.h"
#include "data/time/moments.h"

namespace graphfit {

/// For each row of a relation's target table, the rows of its source table that send to it, earliest first. So a
/// question's past is a prefix of each list.
struct Adjacency {
  Tensor offsets{};  ///< int32 [targets + 1]; undefined for a link, where each row has one entry, which may be -1
  Tensor sources{};  ///< int32 [entries]
  Tensor times{};    ///< float64 [entries] of edges with times of their own: the later of that and the source's

  /// From int32 lists, in which -1 is no edge. `times` is float64 for each edge, or undefined; they are kept if they
  /// `are_own`.
  static Adjacency of_edges(const Tensor& sources, const Tensor& targets, int64_t target_rows, const Tensor& times,
                            bool are_own);

  int64_t edges() const;
};

/// Related tables as they were read: `Dataset::related`.
struct RelatedData {
  /// A type of node.
  struct Nodes {
    std::string name{};
    Dataset columns{};  ///< with no edges, and without the key, the links and the time
    std::string key_column{};
    Keys keys{};
    std::string time_column{};  ///< empty if its times are not its own
    Times times{};              ///< `utc` is undefined if it has none, and infinite for a row that is never seen
    bool is_implied = false;    ///< by the ids in other tables. A row then has the time of the first that names it.

    std::vector<std::string> header{};  ///< all columns of its file, whether or not they were read

    int64_t rows() const { return columns.graph.num_nodes(); }
    bool has_times() const { return times.utc.defined(); }
  };

  struct Relation {
    std::string name{};
    int32_t source = 0;
    int32_t target = 0;
    Adjacency edges{};
  };

  /// A column of foreign keys.
  struct Link {
    std::string table{};
    std::string column{};
    std::string to{};
    int64_t blanks = 0;
    int64_t unknown = 0;  ///< keys that point nowhere
    std::string first_unknown{};
  };

  /// One for each node of the dataset's own graph.
  struct Questions {
    int32_t table = -1;         ///< that they are about; -1 if there are none
    Tensor rows{};              ///< int32 in that table; undefined if they are its rows
    std::string file{};         ///< that they came from, as a table would be named
    std::string time_column{};  ///< a column of the dataset, in seconds
    Times times{};              ///< `utc` is undefined if they have none

    int64_t row(int64_t question) const { return rows.defined() ? rows.const_data_ptr<int32_t>()[question] : question; }
  };

  std::vector<Nodes> tables{};
  std::vector<Relation> relations{};
  std::vector<Link> links{};
  Questions questions{};
  Times table_clock{};     ///< how the tables' times are written, with no values
  bool is_mapped = false;  ///< its tensors lie in files

  /// In any letter case.
  std::optional<int32_t> find(std::string_view table) const;
  std::vector<std::string> names() const;
  /// Whether a table or a relation has any.
  bool has_times() const;
  /// How options that are times are read, and how times are written.
  Times clock() const;
};

inline bool has_timed_questions(const Dataset& dataset) {
  return dataset.related && dataset.related->questions.times.utc.defined();
}

/// Throws unless both are dates or both plain numbers, which could not be compared.
void check_same_clock(const Times& times, const std::string& name, const Times& others);

/// "results" for "Data/results.csv.gz", and for "results".
std::string table_name(const std::string& file);

/// A dataset of rows alone.
Dataset rows_with(DatasetBuilder columns, int64_t rows, std::string name);

}  // namespace graphfit
