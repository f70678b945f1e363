// The transforms of `SlidingSums`. The guard toggles, as in simd-inl.hpp.
#if defined(EOFKIT_LINALG_FOURIER_KERNEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef EOFKIT_LINALG_FOURIER_KERNEL_INL
#undef EOFKIT_LINALG_FOURIER_KERNEL_INL
#else
#define EOFKIT_LINALG_FOURIER_KERNEL_INL
#endif

#include "linalg/kernels/simd-inl.hpp"
#include "linalg/kernels/sliding_sums.hpp"

HWY_BEFORE_NAMESPACE();
namespace eofkit::linalg::HWY_NAMESPACE::fourier {

using Point = SlidingSums::Point;
using Response = SlidingSums::Response;
using Root = std::complex<double>;

constexpr Index phases = SlidingSums::phases;
static_assert(phases % lanes == 0);

struct Complex {
  Vector re;
  Vector im;
};

HWY_INLINE Complex at(const Point& point, Index p) { return {load(&point.re[p]), load(&point.im[p])}; }
HWY_INLINE void put(Complex z, Point& point, Index p) {
  store(z.re, &point.re[p]);
  store(z.im, &point.im[p]);
}
HWY_INLINE Complex plus(Complex a, Complex b) { return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)}; }
HWY_INLINE Complex minus(Complex a, Complex b) { return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)}; }
/// a + ib, and a − ib.
HWY_INLINE Complex plus_i(Complex a, Complex b) { return {hn::Sub(a.re, b.im), hn::Add(a.im, b.re)}; }
HWY_INLINE Complex minus_i(Complex a, Complex b) { return {hn::Add(a.re, b.im), hn::Sub(a.im, b.re)}; }

/// z times the root, or on the way back its conjugate.
template <bool is_back>
HWY_INLINE Complex turned(Complex z, const Root& root) {
  const Vector cosine = broadcast(root.real());
  const Vector sine = broadcast(root.imag());
  const Vector re = hn::Mul(z.re, cosine);
  const Vector im = hn::Mul(z.im, cosine);
  return is_back ? Complex{hn::MulAdd(z.im, sine, re), hn::NegMulAdd(z.re, sine, im)}
                 : Complex{hn::NegMulAdd(z.im, sine, re), hn::MulAdd(z.re, sine, im)};
}

/// A butterfly of radix 4 on x[0], x[quarter], ..., by decimation in frequency, or its inverse times 4. It
/// `turns` by the powers of roots[k], unless that is 1.
template <bool is_back, bool turns>
HWY_INLINE void butterfly(Point* x, Index quarter, const Root* roots, Index k) {
  for (Index p = 0; p < phases; p += lanes) {
    const Complex a = at(x[0], p);
    Complex b = at(x[quarter], p);
    Complex c = at(x[2 * quarter], p);
    Complex d = at(x[3 * quarter], p);
    if constexpr (is_back && turns) {
      b = turned<true>(b, roots[k]);
      c = turned<true>(c, roots[2 * k]);
      d = turned<true>(d, roots[3 * k]);
    }
    const Complex even_sum = plus(a, c);
    const Complex even_difference = minus(a, c);
    const Complex odd_sum = plus(b, d);
    const Complex odd_difference = minus(b, d);
    b = is_back ? plus_i(even_difference, odd_difference) : minus_i(even_difference, odd_difference);
    c = minus(even_sum, odd_sum);
    d = is_back ? minus_i(even_difference, odd_difference) : plus_i(even_difference, odd_difference);
    if constexpr (!is_back && turns) {
      b = turned<false>(b, roots[k]);
      c = turned<false>(c, roots[2 * k]);
      d = turned<false>(d, roots[3 * k]);
    }
    put(plus(even_sum, odd_sum), x[0], p);
    put(b, x[quarter], p);
    put(c, x[2 * quarter], p);
    put(d, x[3 * quarter], p);
  }
}

/// Splits a transform of n points into four, or for n = 2 into two; or joins those. Its own roots are
/// `spacing` apart.
template <bool is_back>
HWY_INLINE void pass(Point* x, Index n, const Root* roots, Index spacing) {
  if (n > 2) {
    butterfly<is_back, false>(x, n / 4, roots, 0);
    for (Index j = 1; j < n / 4; ++j) butterfly<is_back, true>(x + j, n / 4, roots, j * spacing);
    return;
  }
  for (Index p = 0; p < phases; p += lanes) {
    const Complex a = at(x[0], p);
    const Complex b = at(x[1], p);
    put(plus(a, b), x[0], p);
    put(minus(a, b), x[1], p);
  }
}

/// Column p of a matrix, from row q. Where it would straddle two lines of the cache, a shift is faster.
template <Index p>
HWY_INLINE Vector column(const std::array<double, 2 * phases>& entries, Index q) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if constexpr (p > 0) {
    return {_mm512_castsi512_pd(
        _mm512_maskz_alignr_epi64(0xff, _mm512_castpd_si512(load(&entries[phases]).raw),
                                  _mm512_castpd_si512(load(entries.data()).raw), phases - p))};
  }
#endif
  return in_register(load(&entries[phases + q - p]));
}

/// Multiplies the phases at one frequency by its matrix.
template <Index... p>
HWY_INLINE void respond(Point& x, const Response& response, std::integer_sequence<Index, p...> /*columns*/) {
  std::array<Complex, phases / lanes> y;
  for (Index q = 0; q < phases; q += lanes) {
    Complex of_re = {zeros(), zeros()};
    Complex of_im = {zeros(), zeros()};
    const auto add = [&](Vector re, Vector im, Complex own) HWY_ATTR {
      of_re = {hn::MulAdd(re, own.re, of_re.re), hn::MulAdd(im, own.re, of_re.im)};
      of_im = {hn::MulAdd(re, own.im, of_im.re), hn::MulAdd(im, own.im, of_im.im)};
    };
    (add(column<p>(response.re, q), column<p>(response.im, q), {broadcast(x.re[p]), broadcast(x.im[p])}),
     ...);
    y[q / lanes] = plus_i(of_re, of_im);
  }
  for (Index q = 0; q < phases; q += lanes) put(y[q / lanes], x, q);
}

/// Depth first, so that each part goes to its frequencies and back while it is in cache. Those need no
/// sorting, since the responses are in the same order.
inline void transform(Point* x, Index n, const Root* roots, Index spacing, const Response* responses) {
  pass<false>(x, n, roots, spacing);
  for (Index first = 0; first < n && n > 4; first += n / 4)
    transform(x + first, n / 4, roots, 4 * spacing, responses == nullptr ? nullptr : responses + first);
  if (responses == nullptr) return;
  for (Index k = 0; k < n && n <= 4; ++k)
    respond(x[k], responses[k], std::make_integer_sequence<Index, phases>());
  pass<true>(x, n, roots, spacing);
}

}  // namespace eofkit::linalg::HWY_NAMESPACE::fourier
HWY_AFTER_NAMESPACE();

#endif
