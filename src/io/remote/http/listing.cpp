#include "io/remote/http/listing.hpp"

namespace eofkit::io::remote {

void for_each_entry(Client& client, const Listing& listing, const std::function<void(const Entry&)>& visit) {
  constexpr Index page_size = 1000;
  const BucketKey place(listing.prefix);
  const std::size_t folder = place.key.rfind('/') + 1;
  Call call{place.bucket};
  call.query = {{"list-type", "2"}, {"encoding-type", "url"}};
  if (!place.key.empty()) call.query["prefix"] = place.key;
  if (!listing.is_deep) call.query["delimiter"] = "/";
  if (listing.most < page_size) call.query["max-keys"] = std::to_string(listing.most);
  for (Index seen = 0; seen < listing.most;) {
    const auto pending = client.start(call);
    const long status = client.wait(pending).status;
    if (listing.may_be_denied && (status == 401 || status == 403)) return;
    Page page = parse_page(
        about("listing the bucket", [&]() -> const Reply& { return client.succeed(pending); }).body);
    for (Entry& entry : page.entries) {
      if (!entry.key.starts_with(place.key)) continue;
      entry.key.erase(0, folder);
      visit(entry);
    }
    seen += std::ssize(page.entries);
    if (page.next.empty()) return;
    if (std::exchange(call.query["continuation-token"], page.next) == page.next)
      throw input_error("the server repeats a page of its listing.");
  }
}

}  // namespace eofkit::io::remote
