#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core/journal.hpp"
#include "parallel/communicator.hpp"

namespace eofkit::results {

/// The figures of `--stats`, gathered into one JSON object.
class Stats {
 public:
  /// A figure that is the same on every rank.
  void add(std::string name, std::variant<Index, double, std::string> value) {
    facts_.emplace_back(std::move(name), std::move(value));
  }
  /// This rank's part of a count, of which the total is reported.
  void add_count(std::string name, Index part) { counts_.emplace_back(std::move(name), part); }

  /// Collective. Adds the time of each phase and the peak memory, as minimum, mean and maximum over ranks.
  /// Returns the text on rank 0.
  [[nodiscard]] std::string to_json(const parallel::Communicator& comm, const Journal& journal) const;

 private:
  std::vector<std::pair<std::string, std::variant<Index, double, std::string>>> facts_;
  std::vector<std::pair<std::string, Index>> counts_;
};

}  // namespace eofkit::results
