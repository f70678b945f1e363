// The modes of `mca` and `cca`.

#include "results/report/contents.hpp"

namespace eofkit::html {
namespace {

Json describe_coupling(const Tables& tables) {
  Json coupling = tables.columns({"singular_value", "squared_covariance_fraction", "correlation", "residual",
                                  "variance_fraction_left", "variance_fraction_right"});
  if (tables.has("p_value")) coupling.update(tables.columns({"p_value"}));
  coupling["total"] = tables.scalar("total_squared_covariance");
  coupling["total_error"] = tables.number("total_squared_covariance", "standard_error");
  return coupling;
}

}  // namespace

Contents contents_of_coupled_modes(const parallel::Communicator& comm, const std::string& path) {
  Contents contents = {.kind = "coupled", .facts = describe_coupling};
  // The sides take turns, so that both are drawn however many variables they have.
  std::multimap<Index, MappedField> fields;
  for (const Side side : {Side::left, Side::right}) {
    const results::SavedModes saved(comm, path, results::SavedModes::Takes::modes, side);
    contents.modes = saved.modes();
    contents.series.emplace_back().field = saved.open_series(comm, std::nullopt);
    for (Index i = 0; i < std::ssize(saved.variables()); ++i) {
      MappedField field = mapped_field(saved, saved.variables()[i],
                                       {{"homogeneous", "eof"}, {"heterogeneous", "heterogeneous"}});
      field.side = side == Side::left ? "left" : "right";
      fields.emplace(i, std::move(field));
    }
  }
  for (auto& entry : fields) contents.fields.push_back(std::move(entry.second));
  return contents;
}

}  // namespace eofkit::html
