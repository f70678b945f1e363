// Complex vectors as real columns of twice the length, with each entry's two parts side by side. A Hermitian
// matrix is then a symmetric one that has each eigenvalue twice, for v and for i v. Columns are "paired" if
// each odd one is i times the one before.
#pragma once

#include "linalg/factorise.hpp"

namespace eofkit::linalg {

/// Makes the columns paired, by overwriting the odd ones.
void restore_pairs(View columns);
/// Each column, followed by i times it.
[[nodiscard]] Dense paired(ConstView vectors);

/// Paired and orthonormal eigenvectors, from orthonormal ones in descending order that may be any real basis
/// of their eigenspaces. Those may lack the second copy of an eigenvalue, and the last pairs then fall away.
/// An odd number grows by one.
[[nodiscard]] Eigenpairs in_pairs(Eigenpairs found);

/// Two columns of half the length for each: the real and the imaginary parts.
[[nodiscard]] Dense split_parts(ConstView vectors);

}  // namespace eofkit::linalg
