// Datasets in the interpreter's memory, as _staging.py hands them over.
#pragma once

#include <map>

#include <nanobind/ndarray.h>

#include "io/file.hpp"

namespace eofkit::python {

using Values = nanobind::ndarray<nanobind::ro, nanobind::device::cpu>;
using HeldAttributes = std::map<std::string, std::variant<std::string, Values>>;
/// A name, dimensions, attributes and values. With one axis more than dimensions, those are strings.
using HeldVariable = std::tuple<std::string, std::vector<std::string>, HeldAttributes, Values>;

/// It reads the values where they lie, so `variables` must outlive it.
[[nodiscard]] std::shared_ptr<const io::File> source_of(const HeldAttributes& attributes,
                                                        const std::vector<HeldVariable>& variables);

}  // namespace eofkit::python
