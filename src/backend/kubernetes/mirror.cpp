#include "backend/kubernetes/mirror.hpp"

#include "util/error.hpp"
#include "util/log.hpp"

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

/// With no watch, it lists often after a change, and less often while nothing happens.
constexpr Duration shortest_interval = 200ms;
constexpr Duration longest_interval = 2s;
/// The server ends each watch after this long, so one that lasts much longer is dead.
constexpr Duration watch_time = 50s;
constexpr Duration watch_overtime = 15s;
/// A watch that ends sooner is being cut off.
constexpr Duration shortest_watch = 5s;
constexpr std::size_t largest_event = std::size_t{16} << 20U;

/// These take most of an object's room, and say nothing of how it fares.
constexpr std::string_view unneeded =
    "managedFields env envFrom volumes volumeMounts command args tolerations affinity "
    "securityContext";

} // namespace

Duration Mirror::advance() {
    if (listing_ || (is_live() && !wanted_)) {
        return Duration::max();
    }
    const auto wait = std::chrono::ceil<Duration>(listed_at_ + interval_ - Clock::now());
    if (wait > 0s) {
        return wait;
    }
    list();
    return Duration::max();
}

void Mirror::refresh() {
    wanted_ = !listing_;
    hurry();
}

void Mirror::hurry() {
    interval_ = failing_ ? interval_ : shortest_interval;
}

Mirror::News Mirror::take_news() {
    apply_events(jobs_);
    apply_events(pods_);
    return std::exchange(news_, {});
}

const Json& Mirror::job(const std::string& name) const {
    static const Json none;
    const auto found = jobs_.objects.find(name);
    return found != jobs_.objects.end() ? found->second.begin()->second : none;
}

std::vector<const Json*> Mirror::pods_of(const std::string& job) const {
    std::vector<const Json*> pods;
    if (const auto found = pods_.objects.find(job); found != pods_.objects.end()) {
        for (const auto& [name, pod] : found->second) {
            pods.push_back(&pod);
        }
    }
    return pods;
}

Time Mirror::now() const {
    return server_time_ + std::chrono::floor<Duration>(Clock::now() - listed_at_);
}

void Mirror::list() {
    listing_ = true;
    wanted_ = false;
    ++listings_;
    const auto on_jobs = [this](Reply jobs) {
        if (jobs.fault) {
            end_listing(jobs);
            return;
        }
        const auto on_pods = [this, first = std::make_shared<Reply>(std::move(jobs))](Reply pods) {
            end_listing(pods);
            if (!pods.fault) {
                server_time_ = first->date;
                fill(jobs_, std::move(first->body));
                fill(pods_, std::move(pods.body));
            }
        };
        api_->list(source_.pods, on_pods, unneeded);
    };
    api_->list(source_.jobs, on_jobs, unneeded);
}

void Mirror::end_listing(const Reply& reply) {
    stop_watching();
    listing_ = false;
    listed_at_ = Clock::now();
    failing_ = reply.fault.has_value();
    news_ = {{}, !failing_, reply.fault};
    if (failing_) {
        interval_ = backoff_.next();
    } else {
        backoff_.reset();
        interval_ = std::clamp(interval_ * 11 / 10, shortest_interval, longest_interval);
    }
}

std::string Mirror::owner_of(const Collection& collection, const Json& object) const {
    const Json& metadata = object["metadata"];
    const std::string& name =
        (&collection == &pods_ ? metadata["labels"][source_.job_label] : metadata["name"]).text();
    return contains(name, source_.study_id) ? name : "";
}

void Mirror::fill(Collection& collection, Json list) {
    collection.objects.clear();
    for (Json& item : list.member("items").items()) {
        if (const std::string owner = owner_of(collection, item); !owner.empty()) {
            const std::string name = item["metadata"]["name"].text();
            collection.objects[owner][name] = std::move(item);
        }
    }
    collection.version = list["metadata"]["resourceVersion"].text();
    if (may_watch_ && !collection.version.empty()) {
        watch(collection);
    }
}

void Mirror::watch(Collection& collection) {
    collection.line.clear();
    const auto on_bytes = [&collection](std::string_view bytes) {
        for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;
             bytes.remove_prefix(end + 1)) {
            try {
                collection.events.push_back(
                    Json::parse(collection.line.append(bytes.substr(0, end)), unneeded));
            } catch (const Error&) {
                collection.spoiled = true;
            }
            collection.line.clear();
        }
        collection.spoiled =
            collection.line.append(bytes).size() > largest_event || collection.spoiled;
    };
    const auto on_end = [this, &collection, began = Clock::now()](const Reply& reply) {
        collection.watch = 0;
        apply_events(collection);
        if (!reply.fault && Clock::now() - began >= shortest_watch &&
            (jobs_.watch != 0 || pods_.watch != 0)) {
            watch(collection);
            return;
        }
        stop_watching();
        if (reply.status == 403 || reply.status == 405) {
            may_watch_ = false;
            log_note("this account may not watch jobs and pods, so ztune lists them every few "
                     "seconds");
        }
    };
    collection.watch = api_->stream(
        fmt::format("{}&watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                    &collection == &pods_ ? source_.pods : source_.jobs, watch_time / 1s,
                    url_escape(collection.version)),
        on_bytes, on_end, watch_time + watch_overtime);
}

void Mirror::apply_events(Collection& collection) {
    for (Json& event : std::exchange(collection.events, {})) {
        const std::string type = event["type"].text();
        Json& object = event.member("object");
        // An expired version comes as an event of the type ERROR.
        collection.spoiled = collection.spoiled || !listed(type, "ADDED MODIFIED DELETED BOOKMARK");
        if (collection.spoiled) {
            break;
        }
        collection.version = object["metadata"]["resourceVersion"].text();
        const std::string owner = owner_of(collection, object);
        if (owner.empty()) {
            continue;
        }
        const std::string name = object["metadata"]["name"].text();
        auto& owned = collection.objects[owner];
        owned[name] = std::move(object);
        if (type == "DELETED" && owned.erase(name) > 0 && owned.empty()) {
            collection.objects.erase(owner);
        }
        news_.changed.insert(owner);
    }
    if (collection.spoiled) {
        stop_watching();
    }
}

void Mirror::stop_watching() {
    for (Collection* const collection : {&jobs_, &pods_}) {
        api_->abandon(collection->watch);
        collection->events.clear();
        collection->spoiled = false;
    }
}

} // namespace ztune::kube
