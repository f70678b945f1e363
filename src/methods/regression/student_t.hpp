#pragma once

namespace eofkit::methods {

/// The chance that a correlation is at least as far from 0 as this one: the two tails of Student's t at
/// t² = freedom × r² / (1 − r²). The degrees of freedom need not be whole. The relative error is about 1e-13,
/// however small the result.
[[nodiscard]] double correlation_p_value(double correlation, double freedom);

}  // namespace eofkit::methods
