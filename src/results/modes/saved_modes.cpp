#include "results/modes/saved_modes.hpp"

#include "core/text.hpp"
#include "dataset/views/values.hpp"
#include "results/modes/prepared_terms.hpp"
#include "results/modes/saved_fields.hpp"
#include "results/modes/stored_form.hpp"

namespace eofkit::results {
namespace {

bool holds_projection(const Schema& schema) { return schema.attributes.find("whose_climatology") != nullptr; }

std::vector<std::string> names_in(const Schema& schema) {
  return split(schema.attributes.text(holds_projection(schema) ? "modes_variable" : "variable"), "\n");
}

void check_side(const Schema& schema, Side side) {
  const bool is_coupled = schema.attributes.has(coupled_version_attribute);
  if (is_coupled && side == Side::automatic)
    throw input_error(
        "it holds coupled modes. Choose their field with <side left> ({}) or <side right> ({}).",
        join(split(schema.attributes.text("variable_left"), "\n")),
        join(split(schema.attributes.text("variable_right"), "\n")));
  if (!is_coupled && side != Side::automatic)
    throw input_error("<side> is for the coupled modes of `eofkit mca` or `eofkit cca`, and this has none.");
}

/// Gives the attributes of one side their plain names.
void take_side(const std::string& suffix, Attributes& attributes) {
  for (Attribute attribute : Attributes(attributes)) {
    if (attribute.name.ends_with("_left") || attribute.name.ends_with("_right"))
      attributes.erase(attribute.name);
    if (!attribute.name.ends_with(suffix)) continue;
    attribute.name.resize(attribute.name.size() - suffix.size());
    attributes.set(std::move(attribute));
  }
}

void check_origin(const Schema& schema, SavedModes::Takes takes) {
  const bool is_projection = holds_projection(schema);
  if (is_projection && takes == SavedModes::Takes::modes)
    throw input_error(
        "this is a projection, and not a file of modes. Name one that `eofkit eof` wrote, such as {}.",
        schema.attributes.text("modes"));
  const auto [attribute, latest] = is_projection
                                       ? std::pair("eofkit_projection_version", projection_format_version)
                                   : schema.attributes.has(coupled_version_attribute)
                                       ? std::pair(coupled_version_attribute, coupled_format_version)
                                       : std::pair("eofkit_format_version", modes_format_version);
  const std::vector<double> version = schema.attributes.numbers(attribute);
  if (is_projection && version.empty())
    throw input_error("this projection holds no patterns. Run `eofkit project` again.");
  if (version.size() != 1 || names_in(schema).empty())
    throw input_error(
        "this is not a file of modes. Name one that `eofkit eof` wrote, before any other input.");
  check_format_version(version[0], latest);
  if (schema.find("U") != nullptr)
    throw input_error(
        "plain matrices do not have the grid. Run `eofkit eof` again with an output that ends in .nc.");
}

/// Maps are read by position, so a file whose entries were picked or reordered would be misread.
void check_numbering(const dataset::View& view) {
  for (const char* name : {"mode", "month", "harmonic_term"}) {
    const Variable* numbers = view.schema().coordinate(name);
    const std::vector<double> values = numbers == nullptr ? std::vector<double>() : view.values(*numbers);
    for (Index i = 0; i < std::ssize(values); ++i) {
      if (values[i] != real(i + 1))
        throw input_error(
            "{} must count 1, 2, 3 and so on, but entry {} is {:g}. Sort it, or number it anew.", name, i + 1,
            values[i]);
    }
  }
}

methods::ModeForm form_of(const Schema& schema) {
  // In earlier versions `method` has no meaning, and users were free to add one.
  const bool is_projection = holds_projection(schema);
  const std::vector<double> version =
      schema.attributes.numbers(is_projection ? "eofkit_projection_version" : "eofkit_format_version");
  if (version.size() != 1 || version[0] < (is_projection ? 2 : 3)) return {};
  const auto& names = methods::mode_kind_names;
  const auto kind = std::ranges::find(names, schema.attributes.text("method")) - names.begin();
  if (kind == std::ssize(names)) throw incomplete("the attribute method");
  methods::ModeForm form{static_cast<methods::ModeKind>(kind)};
  const auto count = [&](const std::string& name) {
    const std::vector<double> number = schema.attributes.numbers(name);
    if (number.size() != 1 || !(number[0] >= 1 && number[0] < 0x1p31) || number[0] != std::floor(number[0]))
      throw incomplete("the attribute " + name);
    return static_cast<Index>(number[0]);
  };
  if (form.is_embedded()) form = {form.kind, count("embed_copies"), count("embed_step")};
  return form;
}

void check_lags(const dataset::View& view, const methods::ModeForm& form) {
  const Variable* lags = view.schema().coordinate("lag");
  if (lags == nullptr || lags->shape != Shape{form.copies}) throw incomplete("lag");
  const std::vector<double> values = view.values(*lags);
  for (Index l = 0; l < form.copies; ++l) {
    if (values[l] != real(l * form.step)) throw incomplete("lag");
  }
}

void check_both_patterns(const Schema& schema, const std::string& suffix, Index modes) {
  const Variable* own = schema.find("eof" + suffix);
  if (own == nullptr || own->rank() == 0 || own->dimensions[0] != "mode" || own->shape[0] != modes)
    throw incomplete("eof" + suffix);
  const Variable* saved = schema.find("saved_eof" + suffix);
  if (saved == nullptr || saved->dimensions != own->dimensions || saved->shape != own->shape)
    throw incomplete("saved_eof" + suffix);
}

}  // namespace

Error incomplete(const std::string& name) {
  return input_error("{} is missing, or does not fit the other variables. Use the file as eofkit wrote it.",
                     name);
}

SavedModes::SavedModes(const parallel::Communicator& comm, std::string path, Takes takes, Side side)
    : path_(std::move(path)), side_(side) {
  comm.from_root([&] { about(path_, [&] { read_header(takes); }); });
  comm.broadcast(schema_);
  comm.broadcast(form_);
  comm.broadcast(terms_);
  for (const std::string& name : names_in(schema_)) {
    const std::string suffix = suffix_for(name);
    const std::string patterns = parts_of("eof")[0] + suffix;
    SavedVariable& variable = variables_.emplace_back(SavedVariable{
        name, suffix, schema_.find(is_projection() ? patterns : "mean" + suffix)->attributes.text("units")});
    variable.patterns =
        open_saved_maps(comm, path_, patterns, std::vector<std::string>(form_.is_embedded() ? 1 : 0, "lag"));
  }
}

bool SavedModes::holds_coupled_modes(const parallel::Communicator& comm, const std::string& path) {
  return comm.from_root([&] {
    return about(path,
                 [&] { return dataset::View(path).schema().attributes.has(coupled_version_attribute); });
  });
}

std::string SavedModes::side_suffix() const {
  return side_ == Side::left ? "_left" : side_ == Side::right ? "_right" : "";
}

std::vector<std::string> SavedModes::parts_of(const std::string& name) const {
  if (!form_.is_complex()) return {name};
  return {name + complex_endings[0], name + complex_endings[1]};
}

std::string SavedModes::suffix_for(const std::string& name) const {
  return side_suffix() + (names_in(schema_).size() > 1 ? "_" + base_name(name) : "");
}

bool SavedModes::is_projection() const { return holds_projection(schema_); }

void SavedModes::read_header(Takes takes) {
  const dataset::View view(path_);
  schema_ = view.schema();
  check_side(schema_, side_);
  if (is_coupled()) take_side(side_suffix(), schema_.attributes);
  check_origin(schema_, takes);
  check_numbering(view);
  form_ = form_of(schema_);
  if (form_.is_embedded()) check_lags(view, form_);
  for (const std::string& name : parts_of("pc")) {
    check_series(schema_, name + side_suffix());
    if (schema_.find(name + side_suffix())->dimensions != schema_.find(series_name())->dimensions)
      throw incomplete(name);
  }

  const std::string anomaly = schema_.attributes.text("anomaly");
  if (anomaly == "monthly") terms_.cycle.kind = cf::AnnualCycle::Kind::monthly;
  if (anomaly == "daily") terms_.cycle.kind = cf::AnnualCycle::Kind::daily;
  if (const Variable* times = schema_.coordinate("time_of_day" + side_suffix());
      times != nullptr && anomaly == "daily")
    terms_.cycle.times_of_day = view.values(*times);
  terms_.has_trend = schema_.attributes.text("detrend") == "true";
  terms_.has_scale = schema_.attributes.text("standardize") == "true";

  for (const std::string& name : names_in(schema_)) {
    const std::string suffix = suffix_for(name);
    if (is_projection()) {
      for (const std::string& part : parts_of("")) check_both_patterns(schema_, part + suffix, modes());
      continue;
    }
    const Variable* mean = schema_.find("mean" + suffix);
    if (mean == nullptr) throw incomplete("mean" + suffix);
    const auto require_maps = [&](const std::string& stack, const std::vector<Dimension>& leading) {
      const Variable expected = with_dimensions(*mean, 0, leading);
      const Variable* found = schema_.find(stack + suffix);
      if (found == nullptr || found->shape != expected.shape || found->dimensions != expected.dimensions)
        throw incomplete(stack + suffix);
      return found;
    };
    std::vector<Dimension> leading = {{"mode", modes()}};
    if (form_.is_embedded()) leading.push_back({"lag", form_.copies});
    for (const std::string& part : parts_of("")) {
      require_maps("eof" + part, leading);
      if (has_adjoints()) require_maps("adjoint" + part, leading);
    }
    require_maps("weight", {});
    if (is_coupled()) require_maps("pair_mean", {});
    if (form_.is_embedded()) require_maps("lag_mean", {leading[1]});
    if (terms_.cycle.terms() > 0) require_maps("climatology", cycle_dimensions(terms_.cycle, side_suffix()));
    if (terms_.has_scale) require_maps("scale", {});
    if (!terms_.has_trend) continue;
    const std::vector<double> origin = require_maps("trend", {})->attributes.numbers("origin");
    if (origin.size() != 1) throw incomplete("the origin of trend");
    terms_.trend_origin = origin[0];
  }
}

std::vector<double> SavedModes::values(const parallel::Communicator& comm, const std::string& name,
                                       Index size) const {
  return comm.from_root([&] {
    return about(path_, [&] {
      const Variable* variable = schema_.find(name);
      if (variable == nullptr || volume(variable->shape) != size) throw incomplete(name);
      return dataset::View(path_).values(*variable);
    });
  });
}

dataset::Field SavedModes::open_series(const parallel::Communicator& comm, const spec::Dates& period) const {
  return open_saved_series(comm, path_, *schema_.find(series_name()), period);
}

dataset::Field SavedModes::open_samples(const parallel::Communicator& comm, const spec::Dates& period) const {
  if (!form_.is_embedded()) return open_series(comm, period);
  const Variable* numbers = schema_.find("sample_number");
  comm.agree([&] {
    about(path_, [&] {
      if (numbers == nullptr || numbers->rank() < 1 || numbers->rank() > 2 || volume(numbers->shape) == 0)
        throw incomplete("sample_number");
    });
  });
  return open_saved_series(comm, path_, *numbers, period);
}

std::vector<Index> SavedModes::partners(const parallel::Communicator& comm) const {
  std::vector<Index> all = offsets_of({0, modes()});
  if (form_.is_embedded() && schema_.find("pair") != nullptr) {
    const std::vector<double> pairs = values(comm, "pair", modes());
    for (Index j = 0; j < modes(); ++j) {
      if (pairs[j] >= 1) all[j] = pairs[j] <= real(modes()) ? static_cast<Index>(pairs[j]) - 1 : -1;
    }
  }
  if (form_.kind != methods::ModeKind::pop) return all;
  const std::vector<double> real_parts = values(comm, "multiplier_real", modes());
  const std::vector<double> imaginary_parts = values(comm, "multiplier_imag", modes());
  for (Index j = 0; j < modes(); ++j) {
    if (imaginary_parts[j] == 0 || all[j] != j) continue;
    all[j] = -1;
    for (Index i = j + 1; i < modes() && all[j] < 0; ++i) {
      if (all[i] != i || real_parts[i] != real_parts[j] || imaginary_parts[i] != -imaginary_parts[j])
        continue;
      all[j] = i;
      all[i] = j;
    }
  }
  return all;
}

SavedMaps::SavedMaps(const SavedModes& saved, const SavedVariable& variable)
    : path_(saved.path()),
      terms_(saved.terms()),
      is_complex_(saved.form().is_complex()),
      grid_(variable.patterns->grid.shape()) {
  about(path_, [&] {
    const dataset::View view(path_);
    for (const std::string name :
         {"eof", "eof_real", "eof_imag", "heterogeneous", "adjoint", "adjoint_real", "adjoint_imag", "mean",
          "pair_mean", "lag_mean", "weight", "climatology", "trend", "scale"}) {
      if (const Variable* stack = view.schema().find(name + variable.suffix))
        arrays_[name] = {*stack, view.open(stack->name)};
    }
  });
}

std::vector<double> SavedMaps::read_map(const std::string& name, Index map, const Box& box) const {
  return about(path_, [&] {
    const bool has_parts = is_complex_ && is_one_of(name, {"eof", "adjoint"});
    const auto& [stack, array] = arrays_.at(has_parts ? name + complex_endings[map % 2] : name);
    return dataset::read_values(*array, stack, box_of_map(stack, has_parts ? map / 2 : map, box));
  });
}

void SavedMaps::read(const std::string& name, const Box& box, linalg::View to) const {
  for (Index map = 0; map < to.cols; ++map) std::ranges::copy(read_map(name, map, box), to.col(map).begin());
}

void SavedMaps::read(const std::string& name, std::span<const Index> points, linalg::View to) const {
  if (to.cols == 0) return;
  const BlockGrid slabs = BlockGrid::of_size(grid_, ceil_div(128 * kibibyte, to.cols));
  const std::vector<Index> order = ascending_order(points);
  linalg::Dense slab(volume(slabs.block()), to.cols);
  for (auto next = order.begin(); next != order.end();) {
    const Box box = slabs.box(slabs.block_at(points[*next]));
    const Index first = position_in(whole(grid_), box, 0);
    read(name, box, slab);
    const auto end = std::ranges::lower_bound(next, order.end(), first + volume(box), {},
                                              [&](Index i) { return points[i]; });
    for (Index map = 0; map < to.cols; ++map) {
      for (auto i = next; i != end; ++i) to(*i, map) = slab(points[*i] - first, map);
    }
    next = end;
  }
}

}  // namespace eofkit::results
