#include "results/writers/shared_output.hpp"

#include "io/bytes/disk.hpp"
#include "io/formats/hdf5/file.hpp"
#include "parallel/resources.hpp"

namespace eofkit::results {

SharedOutput::SharedOutput(const parallel::Communicator& comm, RootWriter& writer,
                           std::span<const Variable> variables)
    : comm_(comm),
      name_(comm.from_root([&] { return writer.file()->path(); })),
      staging_path_(comm.from_root([&] { return writer.file()->staging_path(); })) {
  writer.attempt([&] {
    for (const Variable& variable : variables) {  // Writing its last value gives it its room.
      Box corner;
      for (const Index length : variable.shape) corner.push_back({length - 1, length});
      writer.write(variable.name, corner, std::array{0.0});
    }
  });
  writer.close();
  const std::vector<io::FlatLayout> layouts = comm.from_root([&] {
    return about(name_, [&] {
      const io::Hdf5File file(staging_path_);
      std::vector<io::FlatLayout> found;
      for (const Variable& variable : variables) found.push_back(file.layout(variable.name));
      return found;
    });
  });
  for (std::size_t i = 0; i < layouts.size(); ++i) layouts_[variables[i].name] = layouts[i];

  const bool is_parallel = comm.from_root([&] { return io::disk_of(staging_path_).is_parallel; });
  const bool may_write =
      (is_parallel || parallel::shares_node_with_root(comm)) && access(staging_path_.c_str(), W_OK) == 0;
  writers_ = comm.all_gather<Index>(may_write || comm.is_root() ? comm.rank() : -1);
  std::erase(writers_, -1);
}

std::optional<Index> SharedOutput::own_place() const {
  const auto own = std::ranges::lower_bound(writers_, comm_.rank());
  return own != writers_.end() && *own == comm_.rank() ? std::optional(own - writers_.begin()) : std::nullopt;
}

void SharedOutput::write(const std::string& variable, const Box& box, std::span<const double> values) {
  about(name_, [&] {
    std::call_once(opened_, [&] { file_.emplace(staging_path_, io::PosixFile::Access::write); });
    layouts_.at(variable).write(file_.value(), box, values);
  });
}

Index SharedOutput::close() {
  comm_.agree([&] {
    if (file_) about(name_, [&] { file_->close(); });
  });
  return comm_.sum<Index>(file_ ? 1 : 0);
}

}  // namespace eofkit::results
