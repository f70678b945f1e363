#include "dataset/catalog/catalog.hpp"

#include <map>
#include <unordered_map>

#include "cf/units.hpp"
#include "core/text.hpp"
#include "dataset/catalog/grid_signature.hpp"
#include "dataset/saved/like_headers.hpp"
#include "dataset/saved/listed_files.hpp"
#include "dataset/views/borrowed.hpp"
#include "io/bytes/paths.hpp"
#include "io/formats/hdf5/links.hpp"
#include "io/remote/network.hpp"
#include "io/store_version.hpp"

namespace eofkit::dataset {
namespace {

using Header = Catalog::Header;

constexpr Index most_points = Index{1} << 40;

bool is_grid_file(const std::string& path, const spec::Input& input) {
  if (is_listed(path)) {
    return std::ranges::any_of(
        input.grids, [&](const std::string& grid) { return io::catalog::lasting_name(grid) == path; });
  }
  return std::ranges::any_of(input.grids,
                             [&](const std::string& grid) { return io::is_same_file(grid, path); });
}

/// Finds the grid and the selection.
Domain read_domain(FieldView file, const std::string& path, const FieldRequest& request, Journal& journal) {
  spec::Input input = request.input;
  borrow_companions(file, input, request.options);
  for (const std::string& remark : file.remarks) journal.info(remark);
  const Variable& variable = file.variable();
  if (file.axis.assumed) {
    journal.info("{} is a bare matrix: its {} are points and its {} are samples. <time-dim 0> swaps them.",
                 variable.name, counted(variable.shape[0], "row"), counted(variable.shape[1], "column"));
  }
  Domain domain{path, file.view.schema(), variable, file.axis, file.ensemble.dimensions};
  domain.grid = read_grid(file, journal);
  if (request.options.is_one_of_several && !domain.grid.axis_for(cf::Role::vertical)) input.level.reset();
  domain.selection = select_points(file, domain.grid, sort_slices(domain, request).axes, input, journal);
  domain.halos = Halos(domain.grid, file.view);
  if (!input.row_coordinates.empty()) {
    if (domain.grid.axes.size() != 1 || domain.grid.axes[0].role != cf::Role::other) {
      throw input_error("{} is not a bare matrix, so <row-coords {}> does not apply. Leave the option out.",
                        variable.name, input.row_coordinates);
    }
    domain.rows = survey_rows(input, domain.grid.axes[0].length, domain.selection.points, journal);
  }
  domain.selected_points = domain.selection.points.count_in(whole(domain.grid.shape()));
  if (domain.selected_points == 0)
    throw input_error(
        "no point of {} is in all parts of the selection, though each part holds some. Widen it.",
        variable.name);
  return domain;
}

/// What the first file sets for the others.
struct FirstFile {
  Domain domain;
  GridSignature signature;
  void serialize(auto& archive) { archive(domain, signature); }
};

FirstFile read_first_file(const FieldRequest& request, Journal& journal) {
  const std::vector<std::string>& names = request.input.variables;
  if (names.size() > 1)
    throw input_error("<var> is given more than once, and this command takes one variable at a time.");
  const std::string& path = first_data_file(request.paths, request.input);
  return about(path, [&] {
    FieldView file = present(View(path), names.empty() ? "" : names.front(), request.input);
    if (const Index points = volume(file.points().shape); points == 0 || points > most_points)
      throw input_error("{} has {} points, and eofkit takes from 1 to {}. Is the file damaged?", file.field,
                        points, most_points);
    FirstFile first{.signature = GridSignature(file)};
    first.domain = read_domain(std::move(file), path, request, journal);
    return first;
  });
}

/// Empty for a file that is there only for its grid.
std::optional<Header> read_header(const std::string& path, const FieldRequest& request,
                                  const FirstFile& first, LikeHeaders& likes) {
  if (std::optional<Header> like = likes.recall(path, request.input.masking)) return like;
  const Domain& domain = first.domain;
  View view(path);
  if (view.schema().find(domain.variable.name) == nullptr) {
    if (is_grid_file(path, request.input)) return std::nullopt;
    throw input_error(
        "there is no variable '{}', as there is in {}. Leave the file out, or if it holds the grid, give it "
        "with <grid>.",
        domain.variable.name, domain.grid_path);
  }
  io::check_store_version(view.schema());
  check_grid_stays(view, domain.variable.name);
  const FieldView file = present(std::move(view), domain.variable.name, request.input);
  const Variable& variable = file.variable();
  const std::string difference = first.signature.difference(file);
  const std::string units = variable.attributes.text("units");
  const std::string first_units = domain.variable.attributes.text("units");
  const bool has_other_units = !cf::are_same_units(units, first_units);
  if (request.options.takes_any_grid && (has_other_units || !difference.empty())) {
    Header stray;
    stray.source.path = path;
    stray.difference = difference + "\n" + units;
    return stray;
  }
  if (!difference.empty()) {
    throw input_error(
        "{} is not on the same grid as in {}: {}. Leave it out, or take all onto one grid with <to-grid>, "
        "which `eof` and `prepare` have.",
        variable.name, domain.grid_path, difference);
  }
  if (has_other_units) {
    throw input_error("{} has the units '{}', but in {} it has '{}'. Convert one, or correct the attribute.",
                      variable.name, units, domain.grid_path, first_units);
  }
  if (const Index steps = variable.shape[file.axis.position]; steps > most_samples)
    throw input_error("{} has {} steps, and the limit is {}. Is the file damaged?", variable.name, steps,
                      most_samples);
  if (variable.is_virtual && !is_listed(path)) io::check_virtual_sources(path, variable.name);
  const bool is_typical = likes.is_typical();
  Header header{
      .times = read_times(file, path)};  // GCC 12 destroys a nested aggregate twice if a later member throws.
  header.source = {
      .path = path,
      .encoding = about(variable.name, [&] { return cf::encoding_of(variable, request.input.masking); }),
      .type = variable.type,
      .chunks = variable.chunks,
      .filtered = variable.filtered,
      .is_as_stored = file.view.is_as_stored(variable.name),
      .members = std::ssize(file.ensemble.members)};
  // A catalog does not hold all the attributes that can label a member.
  const auto labels_whole_file = [&](const std::string& name) {
    return name == file_axis || file.view.schema().attributes.has(name);
  };
  if (is_typical && std::ranges::none_of(file.ensemble.dimensions, labels_whole_file))
    likes.remember(file, header);
  return header;
}

/// A file's place among the paths of one request.
struct Use {
  std::size_t field = 0;
  std::size_t place = 0;
};

struct Found {
  Use use;
  Header header;
  void serialize(auto& archive) { archive(use, header); }
};

/// Collective. Scans the files that did not fit the first as groups of their own. Those that differed from it
/// in the same way are tried together, so that most headers are read only twice.
void add_other_grids(const parallel::Communicator& comm, const FieldRequest& request, Catalog& catalog,
                     Journal& journal) {
  std::map<std::string, std::size_t> numbers;
  std::vector<FieldRequest> requests;
  for (const Header& header : catalog.headers) {
    if (header.difference.empty()) continue;
    const auto [entry, is_new] = numbers.emplace(header.difference, requests.size());
    if (is_new) requests.push_back({{}, request.input, request.options});
    requests[entry->second].input.variables = {catalog.domain.variable.name};
    requests[entry->second].paths.push_back(header.source.path);
  }
  if (requests.empty()) return;
  std::erase_if(catalog.headers, [](const Header& header) { return !header.difference.empty(); });
  for (Catalog& other : scan_files(comm, requests, journal)) {
    for (Header& header : other.headers) header.source.grid += std::ssize(catalog.other_grids) + 1;
    append(catalog.headers, other.headers);
    catalog.other_grids.push_back(std::move(other.domain));
    append(catalog.other_grids, other.other_grids);
  }
}

}  // namespace

Variable Domain::without_samples(Variable other) const {
  for (const std::string& dimension : with(member_dimensions, 0, variable.dimensions[sample_axis.position])) {
    if (const auto axis = other.axis_of(dimension)) other = without_axis(std::move(other), *axis);
  }
  return other;
}

Slices sort_slices(const Domain& domain, const FieldRequest& request) {
  const Variable& field = domain.variable;
  const Index samples = domain.sample_axis.position;
  Slices slices;
  for (const cf::Slice& slice : request.input.slices) {
    const bool is_named = std::ranges::count(field.dimensions, slice.dimension, base_name) > 0;
    if (!is_named && std::ranges::count(domain.member_dimensions, slice.dimension, base_name) > 0) {
      slices.members.push_back(slice);
    } else if (!is_named && slice.dimension == "time") {
      slices.steps.push_back(slice);
    } else if (is_named || !request.options.is_one_of_several) {
      const Index axis = !is_named && slice.dimension == "row" && field.rank() == 2
                             ? 1 - samples
                             : cf::chosen_axis(field, slice.dimension, phrase("<isel>"));
      if (axis == samples) slices.steps.push_back(slice);
      if (axis != samples) slices.axes.emplace_back(axis - (axis > samples ? 1 : 0), slice);
    }
  }
  return slices;
}

void borrow_companions(FieldView& file, const spec::Input& input, const OpenOptions& options) {
  for (const std::string& path : input.grids) borrow_grid(file, path);
  simplify_mesh(file.view, file.field);
  stagger_depth(file.view, file.field);
  add_eta_thickness(file.view, file.field);
  place_projected_grid(file.view, file.field, file.remarks);
  if (input.mask) borrow_variable(file, *input.mask, mask_alias);
  if (options.weight_variable) borrow_variable(file, *options.weight_variable, weights_alias);
  if (options.factor_variable) borrow_variable(file, *options.factor_variable, factor_alias);
}

const std::string& first_data_file(const std::vector<std::string>& paths, const spec::Input& input) {
  const auto found =
      std::ranges::find_if(paths, [&](const std::string& path) { return !is_grid_file(path, input); });
  return found == paths.end() ? paths.front() : *found;
}

std::vector<Catalog> scan_files(const parallel::Communicator& comm, std::span<const FieldRequest> requests,
                                Journal& journal) {
  std::vector<FirstFile> firsts;
  for (const FieldRequest& request : requests)
    firsts.push_back(comm.from_root([&] { return read_first_file(request, journal); }));

  // The work is dealt file by file, since one may hold a thousand of the fields.
  std::unordered_map<std::string_view, std::size_t> numbers;
  std::vector<std::vector<Use>> uses;  // Of each file.
  for (std::size_t field = 0; field < requests.size(); ++field) {
    for (std::size_t place = 0; place < requests[field].paths.size(); ++place) {
      const auto [entry, is_new] = numbers.emplace(requests[field].paths[place], uses.size());
      (is_new ? uses.emplace_back() : uses[entry->second]).push_back({field, place});
    }
  }
  std::vector<Found> own;
  comm.agree([&] {
    std::vector<LikeHeaders> likes(requests.size());
    const Range share = even_share(std::ssize(uses), comm.size(), comm.rank());
    own.reserve(share.size());
    for (Index i = share.begin; i < share.end; ++i) {
      journal.progress("opening", real(i - share.begin) / real(share.size()));
      io::remote::expect_headers(i - share.begin, share.size(), [&](Index next) {
        const Use use = uses[share.begin + next].front();
        const std::string& path = requests[use.field].paths[use.place];
        return is_listed(path) ? "" : path;
      });
      for (const Use use : uses[i]) {
        const std::string& path = requests[use.field].paths[use.place];
        auto header = about(path, [&] {
          return read_header(path, requests[use.field], firsts[use.field], likes[use.field]);
        });
        if (header) own.push_back({use, std::move(*header)});
      }
    }
  });

  std::vector<std::vector<Found>> of_ranks;
  of_ranks.push_back(std::move(own));
  if (comm.size() > 1) of_ranks = comm.all_gather(std::exchange(of_ranks[0], {}));
  std::vector<Found*> all;
  for (std::vector<Found>& of_rank : of_ranks) {
    for (Found& found : of_rank) all.push_back(&found);
  }
  std::ranges::sort(all, {}, [](const Found* found) { return found->use.place; });
  std::vector<Catalog> catalogs(requests.size());
  for (std::size_t field = 0; field < requests.size(); ++field) {
    catalogs[field].domain = std::move(firsts[field].domain);
    catalogs[field].headers.reserve(requests[field].paths.size());
  }
  for (Found* found : all) catalogs[found->use.field].headers.push_back(std::move(found->header));
  for (std::size_t field = 0; field < requests.size(); ++field)
    add_other_grids(comm, requests[field], catalogs[field], journal);
  return catalogs;
}

}  // namespace eofkit::dataset
