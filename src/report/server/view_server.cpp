#include "report/server/view_server.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <httplib.h>
#include <random>
#include "base/error.h"
#include "platform/system.h"

namespace kinetrace {
namespace {

constexpr const char* kAddress = "127.0.0.1";
constexpr int kBadRequest = 400;
constexpr int kForbidden = 403;
constexpr int kServerError = 500;

std::string new_token() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

// It takes as long wherever they differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
  if (given.size() != secret.size()) return false;
  int difference = 0;
  for (size_t at = 0; at < secret.size(); ++at) difference |= given[at] ^ secret[at];
  return difference == 0;
}

// A web site whose name resolves to 127.0.0.1 sends that name. Any port will do, as a tunnel's near
// end can have another.
bool names_this_machine(std::string_view host) {
  const size_t port = host.find_last_not_of("0123456789");
  if (port != std::string_view::npos && host[port] == ':') host = host.substr(0, port);
  return host == kAddress || host == "localhost" || host == "[::1]";
}

int64_t number_in(const std::string& text, int64_t least, int64_t most) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(text, &number) || number < least || number > most)
    throw std::out_of_range(fmt::format("a parameter is not a number from {} to {}", least, most));
  return number;
}

class Parameters {
 public:
  explicit Parameters(const httplib::Request& request) : request_(request) {}

  std::string text(const char* name) const { return request_.get_param_value(name); }
  Nanos time(const char* name) const { return number_in(text(name), -kFarthest, kFarthest); }
  uint32_t index(const char* name) const { return index_in(text(name)); }
  Interval range() const { return {time("from"), time("to")}; }

  // "0:3:0:8,0:4:0:1" has a trace, a track, its first row and the end, for two tracks.
  std::vector<Timeline::Rows> rows() const {
    std::vector<Timeline::Rows> all;
    const std::string list = text("rows");
    for (const auto one : absl::StrSplit(list, ',', absl::SkipEmpty())) {
      const std::vector<std::string> parts = absl::StrSplit(one, ':');
      all.push_back({index_in(parts.at(0)), index_in(parts.at(1)), index_in(parts.at(2)),
                     index_in(parts.at(3))});
    }
    return all;
  }

  Timeline::Search search() const {
    Timeline::Search wanted{text("text"), text("whole") == "true"};
    if (!text("rank").empty()) wanted.rank = time("rank");
    wanted.position = {time("start"), index("trace"), index("id")};
    return wanted;
  }

 private:
  static constexpr Nanos kFarthest = Nanos{1} << 61;

  static uint32_t index_in(const std::string& text) {
    return static_cast<uint32_t>(number_in(text, 0, UINT32_MAX));
  }

  const httplib::Request& request_;
};

// Given whole, the library would compress it, which takes far longer than sending it here.
void send(httplib::Response& response, std::string body, const char* type) {
  const auto shared = std::make_shared<const std::string>(std::move(body));
  response.set_content_provider(shared->size(), type,
                                [shared](size_t from, size_t length, httplib::DataSink& sink) {
                                  return sink.write(shared->data() + from, length);
                                });
}

void refuse(httplib::Response& response, int status, const std::string& why) {
  response.status = status;
  response.set_content("kinetrace: " + why + "\n", "text/plain; charset=utf-8");
}

}  // namespace

struct ViewServer::Http : httplib::Server {};

ViewServer::ViewServer(int port)
    : http_(std::make_unique<Http>()), port_(port), token_(new_token()) {
  // The library's default would let another program share the port.
  http_->set_socket_options([](auto socket) { claim_port_alone(static_cast<uintptr_t>(socket)); });
  http_->set_tcp_nodelay(true);
  http_->set_payload_max_length(0);
  if (port == 0) port_ = http_->bind_to_any_port(kAddress);
  if (port_ < 0 || (port != 0 && !http_->bind_to_port(kAddress, port)))
    throw Error(fmt::format("{}:{}", kAddress, port), "is in use, or closed to you",
                "Choose another --port, or leave it out for a free one");
}

ViewServer::~ViewServer() = default;

std::string ViewServer::url() const {
  return fmt::format("http://{}:{}/?token={}", kAddress, port_, token_);
}

void ViewServer::serve(std::string page, const Timeline& timeline, size_t threads) {
  constexpr std::string_view kPolicy = "default-src 'none';";
  page.insert(page.find(kPolicy) + kPolicy.size(), " connect-src 'self';");
  http_->set_default_headers({{"Cache-Control", "no-store"},
                              {"Referrer-Policy", "no-referrer"},
                              {"X-Content-Type-Options", "nosniff"},
                              {"X-Frame-Options", "DENY"}});
  http_->set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
    if (!names_this_machine(request.get_header_value("Host")))
      refuse(response, kForbidden, "only 127.0.0.1 and localhost are served. Use ssh -L.");
    else if (!is_same_secret(request.get_param_value("token"), token_))
      refuse(response, kForbidden, "the token is missing or wrong. Use the URL that was printed.");
    else
      return httplib::Server::HandlerResponse::Unhandled;
    return httplib::Server::HandlerResponse::Handled;
  });
  http_->Get("/", [&](const httplib::Request&, httplib::Response& response) {
    send(response, page, "text/html; charset=utf-8");
  });
  const auto route = [&](const char* path, const std::function<std::string(Parameters)>& answer) {
    http_->Get(path, [=](const httplib::Request& request, httplib::Response& response) {
      try {
        run_with_threads(threads,
                         [&] { send(response, answer(Parameters(request)), "application/json"); });
      } catch (const std::out_of_range& error) {
        refuse(response, kBadRequest, error.what());
      } catch (const std::exception& error) {
        refuse(response, kServerError, error.what());
      }
    });
  };
  constexpr int64_t kMostPixels = 16'384;
  route("/outline", [&](Parameters) { return timeline.outline(); });
  route("/bars", [&](Parameters of) {
    return timeline.bars(of.range(), number_in(of.text("pixels"), 1, kMostPixels), of.rows());
  });
  route("/event", [&](Parameters of) { return timeline.event(of.index("trace"), of.index("id")); });
  route("/search", [&](Parameters of) { return timeline.search(of.search()); });
  route("/ops", [&](Parameters of) { return timeline.ops(of.range()); });
  http_->listen_after_bind();
}

}  // namespace kinetrace
