#pragma once

#include <functional>
#include <span>

#include "solve/method.hpp"

namespace eofkit::solve {

/// Computes `product` = G x on all ranks.
using Product = std::function<void(std::span<const double> x, std::span<double> product)>;

/// Collective. Runs `iteration` on rank 0, while the other ranks only compute the products that it asks for.
/// An iteration repeated on every rank could take another number of steps on another processor, and hang.
/// Any `interim` is called on rank 0 during a product, when a checkpoint is due.
void run_on_root(const Problem& problem, const std::function<void(const Product&)>& iteration,
                 const std::function<Interim()>& interim = {});

}  // namespace eofkit::solve
