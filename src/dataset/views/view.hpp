#pragma once

#include <functional>
#include <map>
#include <memory>

#include "io/recent_files.hpp"

namespace eofkit::dataset {

/// Opens an array. It keeps alive whatever that needs.
using Opener = std::function<std::shared_ptr<const io::Array>()>;

/// A file in which variables can be replaced by others that are worked out from them when they are read.
/// Changing it invalidates references into its schema.
class View {
 public:
  explicit View(const std::string& path)
      : file_(io::RecentFiles::open(path)), schema_(*io::RecentFiles::schema_of(file_)) {}

  [[nodiscard]] const Schema& schema() const { return schema_; }
  /// Throws an input error if there is none.
  [[nodiscard]] const Variable& operator[](std::string_view name) const;

  /// The numeric variables that pass a test, for a loop that changes the view.
  [[nodiscard]] std::vector<Variable> copies_of(const std::function<bool(const Variable&)>& passes) const;

  /// For the variable as it is now, whatever replaces it later.
  [[nodiscard]] Opener opener(const std::string& name) const;
  [[nodiscard]] std::shared_ptr<const io::Array> open(const std::string& name) const {
    return opener(name)();
  }
  /// All of a supporting variable: unpacked, with NaN for missing.
  [[nodiscard]] std::vector<double> values(const Variable& variable) const;
  /// The two edges of each of a coordinate's cells, or none if it has no such bounds.
  [[nodiscard]] std::vector<double> bounds(const Variable& coordinate) const;
  /// Those of the entries along a dimension, such as stations. Empty if they have none.
  [[nodiscard]] std::vector<std::string> names_along(std::string_view dimension) const;
  /// Part of a supporting variable: unpacked, with NaN for missing.
  [[nodiscard]] std::vector<double> values(const Variable& variable, const Box& box) const;
  /// Whether the variable is the file's own.
  [[nodiscard]] bool is_as_stored(const std::string& name) const { return !replaced_.contains(name); }

  /// Adds a variable, or replaces the one of its name.
  void put(Variable variable, Opener open);
  /// The same for one that is held in memory, row-major.
  void hold(Variable variable, std::vector<double> values);
  void remove_if(const std::function<bool(const Variable&)>& is_unwanted) {
    std::erase_if(schema_.variables, is_unwanted);
  }

 private:
  std::shared_ptr<const io::File> file_;
  Schema schema_;
  std::map<std::string, Opener> replaced_;
};

/// An array whose `read` is `rule(box, values, workspace)`, for values of either type.
template <class Rule>
[[nodiscard]] std::shared_ptr<const io::Array> make_array(Rule rule) {
  struct RuleArray final : io::Array {
    explicit RuleArray(Rule given) : apply(std::move(given)) {}
    void read(const Box& box, io::Destination destination, io::Workspace& workspace) const override {
      std::visit([&](auto values) { apply(box, values, workspace); }, destination);
    }
    Rule apply;
  };
  return std::make_shared<const RuleArray>(std::move(rule));
}

/// An array that is worked out from another by `rule(source, box, values, workspace)`.
template <class Rule>
[[nodiscard]] Opener derived(Opener open, Rule rule) {
  return [open = std::move(open), rule = std::move(rule)] {
    return make_array([source = open(), rule](const Box& box, auto values, io::Workspace& workspace) {
      rule(*source, box, values, workspace);
    });
  };
}

/// Fills `to`, in row-major order, with the values of `from` at these offsets.
template <class From, class To>
void take(const From& from, const Offsets& offsets, To&& to) {
  auto next = to.begin();
  for_each_offset(offsets,
                  [&](Index offset) { *next++ = static_cast<std::ranges::range_value_t<To>>(from[offset]); });
}

/// The same for all of them in their order.
template <class Value>
void take_all(const std::vector<double>& from, std::span<Value> to) {
  std::ranges::transform(from, to.begin(), [](double value) { return static_cast<Value>(value); });
}

/// The stored numbers at these indices along each dimension, of which there is at least one. The box around
/// them is read.
[[nodiscard]] std::vector<double> read_picked(const io::Array& array, Offsets indices,
                                              io::Workspace& workspace);

/// The description of a variable without one of its dimensions.
[[nodiscard]] Variable without_axis(Variable variable, Index axis);
/// That of a variable which no file holds, on the dimensions of `like`.
[[nodiscard]] Variable derived_variable(const Variable& like, const char* name, const char* standard_name,
                                        const char* units);
/// The description of a variable's values once they are masked and unpacked.
[[nodiscard]] Variable decoded(Variable variable);

}  // namespace eofkit::dataset
