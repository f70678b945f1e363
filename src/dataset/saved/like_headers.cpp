#include "dataset/saved/like_headers.hpp"

namespace eofkit::dataset {
namespace {

using io::catalog::Entry;

/// Where every file is of its own kind, as with dates in text, models would only pile up.
constexpr std::size_t most_models = 64;

/// Gives a variable the file's own attributes, unless an adaptor has taken them away. False if there are
/// none.
bool take_attributes(const Entry& entry, Index number, Variable& variable) {
  bool has_any = false;
  for (const auto& [owner, attribute] : entry.attributes) {
    if (owner != number || !variable.attributes.has(attribute.name)) continue;
    variable.attributes.set(attribute);
    has_any = true;
  }
  return has_any;
}

/// Takes the file's own values of a variable, as `read_values` gives them. False if it has none.
bool take_values(Entry& entry, Index number, Variable& variable, std::vector<double>& values) {
  const auto own = std::ranges::find(entry.times, number, &io::catalog::OwnValues::variable);
  if (own == entry.times.end() || own->values.size() != values.size()) return false;
  take_attributes(entry, number, variable);
  const cf::Encoding encoding =
      about(variable.name, [&] { return cf::encoding_of(variable, {.valid_range = ValidRange::ignore}); });
  values = std::move(own->values);
  cf::mask(encoding, std::span(values));
  for (double& value : values) value = encoding.packing.unpack(value);
  return true;
}

}  // namespace

std::optional<Catalog::Header> LikeHeaders::recall(const std::string& path, const cf::Masking& masking) {
  missed_ = io::catalog::SavedFile::find(path);
  if (!missed_) return std::nullopt;
  (void)missed_->take_own_reads();
  Entry entry = missed_->entry();
  kind_.first = &missed_->contents();
  kind_.second.assign(1, entry.form);
  for (const auto [variable, block] : entry.common)
    kind_.second.insert(kind_.second.end(), {variable, block});
  const auto found = models_.find(kind_);
  if (found == models_.end()) return std::nullopt;

  auto& [like, field, times, bounds] = found->second;
  Catalog::Header header = like;
  header.source.path = header.times.path = path;
  if (Variable& variable = field.variable; take_attributes(entry, field.number, variable))
    header.source.encoding = about(variable.name, [&] { return cf::encoding_of(variable, masking); });
  if (times.number >= 0) {
    if (!take_values(entry, times.number, times.variable, header.times.values)) return std::nullopt;
    header.times.units = times.variable.attributes.text("units");
  }
  if (bounds.number >= 0) {
    if (!take_values(entry, bounds.number, bounds.variable, header.times.bounds)) return std::nullopt;
    header.times.bounds_units = bounds.variable.attributes.text("units");
  }
  return header;
}

void LikeHeaders::remember(const FieldView& file, const Catalog::Header& header) {
  const std::shared_ptr<const io::catalog::Form> form = missed_->contents().form(kind_.second[0]);
  // Times must be the stored ones, though a scalar may have gained an axis.
  const auto find = [&](const Variable& presented, Numbered& numbered) {
    const Variable* stored = form->schema.find(presented.name);
    if (stored == nullptr) return false;
    numbered = {stored - form->schema.variables.data(), presented};
    return file.view.is_as_stored(presented.name) || presented.shape == with<Index>(stored->shape, 0, 1);
  };
  Model model{.header = header};
  (void)find(file.variable(), model.field);
  if (model.field.number < 0) return;
  if (!header.times.values.empty()) {
    const Variable& times = *cf::time_coordinate(file.view.schema(), file.variable(), file.axis.position);
    if (!find(times, model.times)) return;
    if (!header.times.bounds.empty() && !find(*cf::bounds_of(file.view.schema(), times), model.bounds))
      return;
  }
  if (models_.size() == most_models) models_.clear();
  models_.insert_or_assign(kind_, std::move(model));
}

}  // namespace eofkit::dataset
