// Regridding weights in files. docs/formats.md describes them.
#pragma once

#include <string>

#include "regrid/weights.hpp"

namespace eofkit::dataset {

inline constexpr const char* weights_version_attribute = "eofkit_weights_version";
inline constexpr int weights_format_version = 1;

struct SavedWeights {
  regrid::SparseRows rows;  ///< As `regrid::compute_weights` scales them, whatever the file's normalisation.
  RegridMethod method = RegridMethod::conservative;  ///< How they are applied; never automatic.
};

/// Collective. From a file of eofkit, ESMF or CDO. It compares the file's centres with those of both meshes,
/// which need no corners. Errors name the file.
[[nodiscard]] SavedWeights read_weights(const parallel::Communicator& comm, const std::string& path,
                                        const regrid::Mesh& source, const regrid::Mesh& target);

/// For one rank. In ESMF's format, a block at a time. Besides, it holds 16 bytes for each cell of both
/// meshes. Errors give the cause; the caller adds the file's name.
void write_weights(const std::string& path, const regrid::Weights& weights, const regrid::Mesh& source,
                   const regrid::Mesh& target, RegridMethod method);

}  // namespace eofkit::dataset
