#include "results/modes/stored_form.hpp"

#include "linalg/polar.hpp"
#include "results/modes/pc_file.hpp"

namespace eofkit::results {

std::vector<Output> parts_of(const Output& whole, Index count, ValueType derived) {
  constexpr std::array meanings = {"real part", "imaginary part", "amplitude", "phase"};
  std::vector<Output> parts(count, whole);
  for (Index i = 0; i < count && count > 1; ++i) {
    parts[i].name += complex_endings.at(i);
    parts[i].long_name = fmt::format("{} of the {}", meanings.at(i), whole.long_name);
    if (i >= 2) parts[i].type = derived;
    if (i == 3) parts[i].units = "rad";
  }
  return parts;
}

void complete_polar(linalg::View parts) {
  linalg::to_polar(parts.col(0), parts.col(1), parts.col(2), parts.col(3));
}

void describe_form(const methods::ModeForm& form, Attributes& attributes) {
  attributes.set("method", form.name());
  if (!form.is_embedded()) return;
  attributes.set("embed_copies", ValueType::int32, {real(form.copies)});
  attributes.set("embed_step", ValueType::int32, {real(form.step)});
}

void add_lags(const methods::ModeForm& form, const dataset::Timeline& samples, ResultFile& result) {
  const std::vector<Index> lags = offsets_of({0, form.copies}, form.step);
  Attributes& attributes =
      result.add_table({"lag", "steps after the date of pc", "1", {{"lag", form.copies}}, ValueType::int32},
                       {lags.begin(), lags.end()});
  if (samples.calendar) attributes.set("step", dataset::describe_duration(samples.usual_step));
}

NamedSeries::NamedSeries(const Output& whole, linalg::ConstView series, bool is_complex)
    : name_(whole.name),
      outputs_(parts_of(whole, is_complex ? 4 : 1)),
      values_(is_complex ? linalg::Dense(series.rows, 2 * series.cols) : linalg::Dense(series)) {
  const Index modes = series.cols / 2;
  for (Index j = 0; j < modes && is_complex; ++j) {
    const linalg::View parts = values_.view().every(modes, j);
    linalg::copy(series.columns({2 * j, 2 * j + 2}), parts.columns({0, 2}));
    complete_polar(parts);
  }
}

void NamedSeries::add(Output output, linalg::ConstView series) {
  outputs_.push_back(std::move(output));
  values_.append(series);
}

void NamedSeries::declare(ResultFile& result, bool may_lack) const {
  const Index modes = values_.cols() / std::ssize(outputs_);
  for (Index i = 0; i < std::ssize(outputs_); ++i) {
    Attributes& attributes = result.add_series(
        outputs_[i], linalg::row_major(values_.view().columns({i * modes, (i + 1) * modes})));
    if (may_lack) attributes.set("_FillValue", ValueType::float64, {cf::default_real_fill});
  }
}

void NamedSeries::write_table(const io::StagedFile& file, const dataset::Field& source,
                              const dataset::Timeline& timeline, const Attributes& provenance,
                              const std::string& name, const std::string& remark) const {
  std::vector<std::string> endings;
  for (const Output& output : outputs_) endings.push_back(output.name.substr(name_.size()));
  write_pcs_as_table(file, {source, timeline, linalg::row_major(values_), endings}, provenance, name, remark);
}

}  // namespace eofkit::results
