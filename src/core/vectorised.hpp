#pragma once

#include <cstddef>  // Defines __GLIBC__, whose loader picks among the clones.

/// Marks a plain loop that the compiler should also build for AVX2, to be chosen at run time. It suits
/// loops over bytes and values that wait on memory; the arithmetic kernels are written with Highway.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define EOFKIT_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define EOFKIT_VECTORISED
#endif
