#include "io/remote/range_cache.hpp"

#include "core/text.hpp"

namespace eofkit::io::remote {
namespace {

/// What a request counts for at least, which bounds their number.
constexpr Index least_charge = 32 * kibibyte;
constexpr Index least_header_charge = 4 * kibibyte;

/// What a reply to a request for bytes says of the object.
void read_reply(const Reply& reply, Range asked, RangeCache::Piece& piece) {
  const std::optional<ContentRange> sent = parse_content_range(reply.header("content-range"));
  piece.bytes = reply.status == 200 ? Range{0, std::ssize(reply.body)} : sent ? sent->bytes : Range();
  piece.data = reply.body.data();
  piece.is_web_page =
      reply.header("content-type").starts_with("text/html") && trim(reply.body).starts_with('<');
  const Index size = reply.status == 200 ? piece.bytes.end
                     : sent              ? sent->size
                                         : std::max<Index>(asked.begin, 0);
  piece.version = {size, plain_tag(reply.header("etag")), reply.header("last-modified")};
}

}  // namespace

RangeCache::Slots::iterator RangeCache::covering(const std::string& name, Index offset) {
  // Pieces seldom overlap, so a look at the last few is enough. A miss only costs a request.
  auto slot = slots_.upper_bound({name, offset});
  for (int look = 0; look < 4 && slot != slots_.begin() && (--slot)->first.first == name; ++look) {
    if (offset < slot->second.end) return slot;
  }
  return slots_.end();
}

RangeCache::Slots::iterator RangeCache::add(const Span& span) {
  const Place place = {span.name, span.bytes.begin};
  auto call = client_.start(
      {.name = span.name, .bytes = span.bytes, .most_bytes = std::max(span.most_bytes, span.bytes.size())});
  const Index charge = std::max(span.bytes.size(), span.wanted > 0 ? least_charge : least_header_charge);
  const auto slot = slots_.try_emplace(place).first;
  slot->second = {span.bytes.end, charge,          std::max<Index>(span.wanted, 1),
                  asked_,         std::move(call), queue_.insert(queue_.end(), place)};
  slot->second.has_gaps = span.wanted < span.bytes.size() / 2;
  ahead_ += charge;
  span.wanted == 0 ? shelve(slot) : void(asked_ += charge);
  return slot;
}

void RangeCache::shelve(Slots::iterator slot, bool goes_first) {
  Slot& own = slot->second;
  shelved_.splice(goes_first ? shelved_.begin() : shelved_.end(), own.unread > 0 ? queue_ : shelved_,
                  own.turn);
  if (std::exchange(own.unread, 0) > 0) {
    ahead_ -= own.charge;
    shelved_bytes_ += own.charge;
  }
  while (shelved_bytes_ > shelf_ && shelved_.size() > 1) drop(slots_.find(shelved_.front()));
}

void RangeCache::drop(Slots::iterator slot) {
  const Slot& own = slot->second;
  own.unread > 0 ? ahead_ -= own.charge : shelved_bytes_ -= own.charge;
  (own.unread > 0 ? queue_ : shelved_).erase(own.turn);
  slots_.erase(slot);
}

bool RangeCache::holds(const Span& span) {
  const std::scoped_lock lock(mutex_);
  return covering(span.name, span.bytes.begin) != slots_.end();
}

bool RangeCache::ask(const Span& span, bool must) {
  const std::scoped_lock lock(mutex_);
  Span rest = span;
  for (auto slot = covering(span.name, rest.bytes.begin); slot != slots_.end();
       slot = covering(span.name, rest.bytes.begin)) {
    if (slot->second.unread == 0) shelve(slot);
    rest.bytes.begin = slot->second.end;
    if (rest.bytes.begin >= rest.bytes.end || span.is_open) return true;
  }
  rest.wanted = std::min(rest.wanted, rest.bytes.size());
  if (!must && rest.wanted > 0 && ahead_ + rest.bytes.size() > window_) return false;
  add(rest);
  return true;
}

RangeCache::Piece RangeCache::get(const Span& span) {
  std::unique_lock lock(mutex_);
  auto slot = covering(span.name, span.bytes.begin);
  if (slot == slots_.end()) slot = add(span);
  Piece piece{.call = slot->second.call, .place = slot->first};
  const Range asked = {slot->first.second, slot->second.end};
  const bool is_new = !slot->second.has_come;
  if (slot->second.unread == 0) {
    shelve(slot);
  } else {  // What the readers have left far behind will not be read.
    while (slots_.at(queue_.front()).mark < slot->second.mark - 2 * window_)
      drop(slots_.find(queue_.front()));
  }
  lock.unlock();

  const Reply& reply = client_.wait(piece.call);
  if (span.may_be_denied && (reply.status == 401 || reply.status == 403)) {
    piece.denial = client_.refusal(piece.call);
    return piece;
  }
  if (reply.status == 200 || reply.status == 206 || reply.status == 416) {
    read_reply(reply, asked, piece);
  } else if (reply.status != 404 || xml_field(reply.body, "Code") == "NoSuchBucket") {
    throw client_.refusal(piece.call);
  }
  const bool is_partial = piece.version && piece.bytes.size() < piece.version->size;
  versions_.check(span.name, piece.version, reply.written, is_partial || span.wanted == 0);
  if (is_new && reply.status != 416 && !piece.is_web_page) {
    if (!piece.version) {
      versions_.note_sighting(span.name, Sighting::absent, "");
    } else if (!is_partial) {
      versions_.note_sighting(span.name, Sighting::whole, reply.body);
    } else if (!piece.version->tag.empty()) {
      versions_.note_sighting(span.name, Sighting::part, piece.version->tag);
    }
  }

  // Only now is it known how much there is to read.
  lock.lock();
  slot = slots_.find(piece.place);
  if (slot == slots_.end() || slot->second.call != piece.call || std::exchange(slot->second.has_come, true))
    return piece;
  Slot& own = slot->second;
  const Index charge = std::max(piece.bytes.size(), least_header_charge);
  const Index saved = std::exchange(own.charge, charge) - charge;
  own.unread > 0 ? ahead_ -= saved : shelved_bytes_ -= saved;
  if (reply.status == 200 && asked.begin == 0) own.end = std::max(own.end, piece.bytes.end);
  if (own.unread > 0) own.unread = std::clamp<Index>(piece.bytes.size(), 1, own.unread);
  if (piece.bytes.empty()) shelve(slot);
  return piece;
}

void RangeCache::consume(const Piece& piece, Index count) {
  const std::scoped_lock lock(mutex_);
  const auto slot = slots_.find(piece.place);
  if (slot == slots_.end() || slot->second.unread == 0) return;
  if (count < slot->second.unread) {
    slot->second.unread -= count;
  } else if (slot->second.has_gaps) {
    shelve(slot);
  } else {  // Coordinates are read again and again, but values must not push headers out.
    slot->second.charge <= block_bytes ? shelve(slot, true) : drop(slot);
  }
}

}  // namespace eofkit::io::remote
