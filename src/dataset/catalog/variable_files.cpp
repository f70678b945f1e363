#include "dataset/catalog/variable_files.hpp"

#include "cf/axes.hpp"
#include "dataset/saved/listed_files.hpp"
#include "dataset/views/view.hpp"
#include "io/remote/network.hpp"

namespace eofkit::dataset {
namespace {

Index steps_in(const Schema& schema, const Variable& variable) {
  for (Index axis = 0; axis < variable.rank(); ++axis) {
    if (cf::is_time(schema, variable, axis)) return variable.shape[axis];
  }
  return !variable.has_named_dimensions() && variable.rank() == 2 ? variable.shape[1] : 0;  // A bare matrix.
}

}  // namespace

std::vector<VariableFiles> find_variables(const parallel::Communicator& comm,
                                          std::span<const std::string> paths,
                                          std::span<const std::string> names) {
  const Index count = std::ssize(names);
  std::vector<Index> steps(paths.size() * count, -1);  // −1 where a file lacks the variable.
  comm.agree([&] {
    const Range share = even_share(std::ssize(paths), comm.size(), comm.rank());
    for (Index file = share.begin; file < share.end; ++file) {
      io::remote::expect_headers(file - share.begin, share.size(), [&](Index i) {
        return is_listed(paths[share.begin + i]) ? "" : paths[share.begin + i];
      });
      const View view = about(paths[file], [&] { return View(paths[file]); });
      const Schema& schema = view.schema();
      for (Index i = 0; i < count; ++i) {
        if (const Variable* variable = cf::named_variable(schema, names[i]))
          steps[file * count + i] = steps_in(schema, *variable);
      }
    }
  });
  comm.all_reduce(steps, parallel::Reduce::max);
  std::vector<VariableFiles> locations(count);
  for (Index i = 0; i < std::ssize(steps); ++i) {
    if (steps[i] < 0) continue;
    locations[i % count].paths.push_back(paths[i / count]);
    locations[i % count].steps += steps[i];
  }
  return locations;
}

}  // namespace eofkit::dataset
