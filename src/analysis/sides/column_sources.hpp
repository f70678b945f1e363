#pragma once

#include <functional>

#include "eofkit/option.hpp"
#include "load/reduce/column_source.hpp"

namespace eofkit::analysis {

/// Refers to the column sources of one field, or to those of a left and then a right field.
class ColumnSources {
 public:
  ColumnSources() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): it stands in for a span.
  ColumnSources(std::span<const load::ColumnSource> sources) : all_(sources.begin(), sources.end()) {}
  ColumnSources(const ColumnSources& left, const ColumnSources& right)
      : all_(left.all_), first_right_(std::ssize(left.all_)) {
    all_.insert(all_.end(), right.begin(), right.end());
  }

  using List = std::vector<std::reference_wrapper<const load::ColumnSource>>;
  [[nodiscard]] List::const_iterator begin() const { return all_.begin(); }
  [[nodiscard]] List::const_iterator end() const { return all_.end(); }
  [[nodiscard]] std::size_t size() const { return all_.size(); }
  [[nodiscard]] const load::ColumnSource& operator[](Index i) const { return all_[i]; }

  [[nodiscard]] bool has_sides() const { return first_right_ > 0; }
  [[nodiscard]] FieldScope side_of(Index i) const {
    return !has_sides() ? FieldScope::all : i < first_right_ ? FieldScope::left : FieldScope::right;
  }

 private:
  List all_;
  Index first_right_ = 0;
};

}  // namespace eofkit::analysis
