// Reading a JSON object that is too large to hold as a tree.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "io/bytes/byte_source.hpp"

namespace eofkit::io {

/// Gets a member of the object, or if `is_inner` of the one within it.
using MemberVisit = std::function<void(const std::string& key, nlohmann::json& value, bool is_inner)>;

/// Visits each member in the file's order, and holds only one at a time. In place of the member `inner`,
/// which is an object too, it visits the members of that.
void for_each_member(const ByteSource& file, std::string_view inner, const MemberVisit& visit);

}  // namespace eofkit::io
