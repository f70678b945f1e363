// What a catalog keeps of a file. What files have in common lies in numbered blocks, each of which is kept
// once.
#pragma once

#include "io/placement.hpp"

namespace eofkit::io::catalog {

/// A block: a file's header, with the attributes of `Entry::attributes` left blank.
struct Form {
  std::string format;
  Schema schema;
};

/// A block: what a read of part of a variable gave.
struct Reading {
  Box box;
  std::vector<double> values;
  Index absent_chunks = 0;
  Index absent_zeros = 0;
};

/// Variables are numbered as in the form.
struct Piece {
  Index variable = 0;
  Index block = 0;  ///< A `Reading`.
};

struct OwnAttribute {
  static constexpr Index global = -1;

  Index variable = global;
  Attribute attribute;
};

struct OwnValues {
  Index variable = 0;
  std::vector<double> values;  ///< All of them, as stored.
};

struct Entry {
  /// The form of a GRIB file. Its `placements` are then the list of messages, and it has nothing else.
  static constexpr Index of_grib = -1;

  std::string name;   ///< An absolute path, or a URL.
  std::string stamp;  ///< The lasting one.

  // Files that agree in these two are of one kind: opening them differs only in their times and packing.
  Index form = 0;
  std::vector<Piece> common;  ///< What opening a field reads, besides its times.

  std::vector<OwnAttribute> attributes;
  std::vector<OwnValues> times;
  std::vector<Piece> labels;  ///< Small coordinates that only some options read.
  Index placements = 0;       ///< A block with one for each variable that has one.

  // The first file with some variables gives them their grid, so it keeps more.
  bool is_leading = false;
  std::vector<Piece> grid;  ///< Its variables without time, and one step of coordinates that have it.
  std::vector<OwnAttribute> global_attributes;

  /// Calls `visit` with a reference to the number of each of its blocks.
  void for_each_block(const auto& visit) {
    visit(form);
    visit(placements);
    for (std::vector<Piece>* pieces : {&common, &labels, &grid}) {
      for (Piece& piece : *pieces) visit(piece.block);
    }
  }
};

[[nodiscard]] std::string bytes_of_record(const Form& form);
[[nodiscard]] std::string bytes_of_record(const Reading& reading);
[[nodiscard]] std::string bytes_of_record(const Entry& entry);
[[nodiscard]] std::string bytes_of_record(std::span<const std::optional<Placement>> placements);

// Each throws an input error unless the record is sound in itself.
[[nodiscard]] Form form_from(std::string_view bytes);
[[nodiscard]] Reading reading_from(std::string_view bytes);
[[nodiscard]] Entry entry_from(std::string_view bytes);
/// An entry's name alone, and its form.
[[nodiscard]] std::string_view name_from(std::string_view bytes);
[[nodiscard]] Index form_number_from(std::string_view bytes);
/// The bytes of each variable's placement, and the placement in such bytes.
[[nodiscard]] std::vector<std::string_view> placements_in(std::string_view block);
[[nodiscard]] std::optional<Placement> placement_from(std::string_view bytes, const Variable& variable);

}  // namespace eofkit::io::catalog
