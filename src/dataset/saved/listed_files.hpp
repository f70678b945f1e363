// Catalogs as inputs.
#pragma once

#include <set>

#include "dataset/catalog/inputs.hpp"
#include "io/catalog/catalog_text.hpp"
#include "parallel/communicator.hpp"

namespace eofkit::dataset {

/// Null unless the input is named like a catalog, and is one.
[[nodiscard]] std::shared_ptr<const io::catalog::Contents> open_catalog(const std::string& name);

/// Adds a catalog's files to `data`, each mounted under its own name. None of them is looked at. Those that
/// are `shared` with another field keep the mount that they have.
void mount_catalog(const std::shared_ptr<const io::catalog::Contents>& contents, InputFiles& files,
                   const std::set<std::string_view>& shared = {});

/// Collective. Each catalog moves from `data` to `parts`, and its files take its place.
void mount_catalogs(const parallel::Communicator& comm, InputFiles& files, const InputFiles* other_field);

/// Whether the input is a file of a catalog.
[[nodiscard]] bool is_listed(const std::string& name);
/// As `io::open_bytes`, but throws an input error for a file that is no longer as its catalog has it.
[[nodiscard]] std::shared_ptr<const io::ByteSource> open_checked(const std::string& name);
/// Throws an input error if one that this rank has read is no longer as its catalog has it.
void check_listed_files(const InputFiles& files);
/// Those that a local output could replace or lie within. It looks at none of them.
[[nodiscard]] std::vector<std::string> listed_files_near(const InputFiles& files, const std::string& output);

}  // namespace eofkit::dataset
