// Calls to buckets and web servers, by an object's name: addressed, signed, redirected and retried.
#pragma once

#include <future>
#include <mutex>

#include "core/error.hpp"
#include "io/remote/http/aws_settings.hpp"
#include "io/remote/http/messages.hpp"

namespace eofkit::io::remote {

struct Call {
  std::string name;  ///< Of an object, or of a bucket.
  std::string method = "GET";
  std::map<std::string, std::string> query;
  std::vector<std::string> headers;
  std::string body;
  std::optional<Range> bytes;        ///< Those that are wanted. With a negative begin, the object's last.
  Index most_bytes = 16 * mebibyte;  ///< Of the reply.
  bool is_slow = false;              ///< The server may work for minutes before it answers.
};

/// "s3://bucket", and what follows its slash.
struct BucketKey {
  explicit BucketKey(const std::string& name);

  std::string bucket;
  std::string key;
};

/// For any number of threads. Errors give the cause, and the caller adds the name.
class Client {
 public:
  class Pending;

  explicit Client(int connections);

  /// The call is dropped if nothing holds the result by its turn.
  [[nodiscard]] std::shared_ptr<Pending> start(Call call);
  /// Any status that is not worth another try. Throws if there is no whole reply, or the tries run out.
  [[nodiscard]] const Reply& wait(const std::shared_ptr<Pending>& pending);
  /// The same, and throws the `refusal` of what is no success.
  const Reply& succeed(const std::shared_ptr<Pending>& pending);
  [[nodiscard]] Error refusal(const std::shared_ptr<Pending>& pending);

  /// Two names of one object have the same. It holds no secret.
  [[nodiscard]] std::string identity_of(const std::string& name);

 private:
  /// Adds the address, and the way to sign.
  void aim(const Call& call, Request& request);
  /// Notes the region that a refusal names, and returns whether it is another than the request's.
  bool learn_region(const std::string& name, const std::string& tried, const Reply& reply);
  /// Read when S3 is first called.
  const AwsSettings& aws();

  int most_tries_;
  std::optional<AwsSettings> aws_;
  std::string certificates_ = from_environment({"CURL_CA_BUNDLE", "SSL_CERT_FILE"});
  std::string google_ = from_environment({"STORAGE_EMULATOR_HOST"});
  std::mutex mutex_;
  std::map<std::string, std::string> regions_;  ///< By bucket.
  std::atomic<bool> has_had_reply_ = false;
  Transport transport_;  ///< Last, since its thread uses the others.
};

}  // namespace eofkit::io::remote
