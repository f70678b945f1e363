#include "io/catalog/first_file.hpp"

#include "io/catalog/packing.hpp"
#include "io/catalog/saved_file.hpp"

namespace eofkit::io::catalog {
namespace {

class FirstOfMany final : public File {
 public:
  explicit FirstOfMany(std::shared_ptr<const SavedFile> file)
      : file_(std::move(file)), entry_(file_->entry()), schema_(file_->schema()) {}

  [[nodiscard]] Schema schema() const override { return schema_; }

  [[nodiscard]] std::unique_ptr<Array> open(const std::string& variable) const override {
    if (!stands_for_all(position_of(variable, schema_)))
      throw input_error("{} may differ among the {} files of this catalog. Name one of them, such as {}.",
                        variable, file_->contents().size(), entry_.name);
    return file_->open(variable);
  }

 private:
  /// Whether a variable is a coordinate, is part of the grid, or lacks the files' axis of time.
  [[nodiscard]] bool stands_for_all(Index number) const {
    const auto has = [&](const auto& list) {
      return std::ranges::any_of(list, [&](const auto& one) { return one.variable == number; });
    };
    if (has(entry_.times) || has(entry_.common) || has(entry_.labels) || has(entry_.grid)) return true;
    const std::vector<std::string>& own = schema_.variables[number].dimensions;
    return !entry_.times.empty() && std::ranges::all_of(entry_.times, [&](const OwnValues& times) {
      check_intact(times.variable >= 0 && times.variable < std::ssize(schema_.variables));
      const std::vector<std::string>& axes = schema_.variables[times.variable].dimensions;
      return !axes.empty() && std::ranges::count(own, axes[0]) == 0;
    });
  }

  std::shared_ptr<const SavedFile> file_;
  Entry entry_;
  Schema schema_;
};

}  // namespace

std::shared_ptr<const File> open_first_file(const std::shared_ptr<const ByteSource>& catalog) {
  const auto contents = std::make_shared<const Contents>(catalog);
  check_intact(contents->size() > 0);
  for (Index i = 1; i < contents->size(); ++i) {
    if (contents->is_grib(0) || contents->is_grib(i) || contents->entry(i).is_leading)
      throw input_error("this catalog's files, such as {} and {}, hold different things. Name one of them.",
                        contents->file_name(0), contents->file_name(i));
  }
  auto first = std::make_shared<const SavedFile>(contents, 0);
  // What the catalog itself holds of a mask would else outlive a change of its file.
  about(contents->file_name(0), [&] { first->touch(); });
  if (contents->size() == 1) return first;
  return std::make_shared<const FirstOfMany>(std::move(first));
}

}  // namespace eofkit::io::catalog
