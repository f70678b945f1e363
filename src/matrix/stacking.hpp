#pragma once

#include "core/index.hpp"

namespace eofkit::matrix {

/// The shape of an operator that stacks copies A T₁, A T₂, ... of a matrix, each with a map of its own on the
/// samples. The defaults are those of A itself.
struct Stacking {
  Index copies = 1;
  Index added_columns = 0;  ///< Those of a copy, less those of A.
  /// Whether it stands for a complex matrix, whose vectors are as linalg/complex/complex_vectors.hpp has
  /// them. The second copy is the first with its vectors times i.
  bool is_complex = false;
  bool has_means = false;  ///< Whether each map takes a mean out of each row.
  bool maps_gram = false;  ///< Whether its Gram matrix is made from that of A, and not from every copy.

  /// The real vectors that a mode takes.
  [[nodiscard]] constexpr Index multiplicity() const { return is_complex ? 2 : 1; }
  /// The vectors that A multiplies for so many of a solver's. A complex pair is served by one product.
  [[nodiscard]] constexpr Index width(Index vectors) const {
    return ceil_div(vectors, multiplicity()) * copies;
  }
  /// The same with the means: the columns of their projections.
  [[nodiscard]] constexpr Index projections(Index vectors) const {
    return width(vectors) + (has_means ? copies : 0);
  }
};

/// The most vectors that a stack gives A in one pass. Long rows get several passes, to bound the memory.
[[nodiscard]] constexpr Index widest_pass(Index samples) {
  return std::max<Index>(16, 96 * kibibyte / samples * 8);
}

}  // namespace eofkit::matrix
