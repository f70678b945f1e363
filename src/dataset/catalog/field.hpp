// Many files as one lazy field.
#pragma once

#include "dataset/catalog/catalog.hpp"
#include "dataset/time/timeline.hpp"

namespace eofkit::dataset {

/// The same on every rank. It holds metadata and axes, and no field data.
struct Field : Domain {
  spec::Input input;
  OpenOptions options;
  std::vector<SourceFile> files;  ///< Those with a selected step, in order of name.
  Timeline timeline;
  /// Of the groups of files after the first, until `split_by_grid`. A field that has had any cannot be read.
  std::vector<Domain> other_grids;

  [[nodiscard]] Index columns() const { return files.back().columns.end; }
  [[nodiscard]] bool fits_float32() const;
  /// One two-dimensional dataset that lies in one plain HDF5 file.
  [[nodiscard]] bool is_hdf5_matrix() const;
  /// "a.nc: sst" or "a.nc and 11 more files: sst", to begin a message.
  [[nodiscard]] std::string subject() const;

  /// Keeps the samples whose flags are set, at least one, and the files that they come from.
  void keep_samples(const std::vector<bool>& is_kept);
  /// Takes those of a joined field's samples that are in one group of its files, at least one.
  void take_samples_of(const Field& joined, Index group);
  [[nodiscard]] const SourceFile& file_at(Index column) const;

  [[nodiscard]] FieldView open(const SourceFile& file) const {
    return present(View(file.path), variable.name, input);
  }
  [[nodiscard]] std::shared_ptr<const io::Array> open_array(const SourceFile& file) const;
  /// The view that `schema` describes.
  [[nodiscard]] View open_grid() const;
};

/// Collective. Puts the catalog's steps in order, and keeps the samples that the request chooses. It opens no
/// file.
[[nodiscard]] Field select_field(const parallel::Communicator& comm, Catalog catalog,
                                 const FieldRequest& request, Journal& journal);

/// A field for each group of files that has samples, or none if that is only one. The first gives `joined`
/// its grid.
[[nodiscard]] std::vector<Field> split_by_grid(Field& joined);

/// Collective. Scans the files, and selects each request's field.
[[nodiscard]] std::vector<Field> open_fields(const parallel::Communicator& comm,
                                             std::span<const FieldRequest> requests, Journal& journal);

[[nodiscard]] inline Field open_field(const parallel::Communicator& comm,
                                      const std::vector<std::string>& paths, const spec::Input& input,
                                      const OpenOptions& options, Journal& journal) {
  return std::move(open_fields(comm, std::vector<FieldRequest>{{paths, input, options}}, journal)[0]);
}

}  // namespace eofkit::dataset
