import gzip
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event
from types import SimpleNamespace

import pytest

from kata import KataError
from kata_plugins.forge.api import Connection
from support.loopback import Reply, serving

TOKEN = "loopback-token-0123456789"
OK = Reply({"ok": True})


class Waits(Event):
    """A signal to cancel that records each wait and returns at once."""

    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout=None):
        self.seconds.append(timeout)
        return self.is_set()


@pytest.fixture
def server():
    """Start a server that gives these replies in turn and then repeats the last, and a connection to it."""
    with ExitStack() as stack:

        def start(*replies):
            seen, said, waits = [], [], Waits()

            def answer(request):
                seen.append(request)
                return replies[min(len(seen), len(replies)) - 1]

            url = stack.enter_context(serving(answer))
            api = Connection(f"{url}/api", TOKEN, say=said.append, cancel=waits)
            return SimpleNamespace(url=url, api=api, seen=seen, said=said, waits=waits)

        yield start


def failure(call, *args):
    with pytest.raises(KataError) as raised:
        call(*args)
    assert TOKEN not in str(raised.value)
    return raised.value


def redirect(location, status=302):
    return Reply(status=status, headers={"location": location})


def test_it_asks_each_time_and_reuses_only_what_has_not_changed(server):
    forge = server(Reply([1], headers={"etag": '"a"'}), Reply(status=304), Reply([2], headers={"etag": '"b"'}))
    forge.api.get("/list").append("The caller's own change.")
    assert [forge.api.get("/list") for _ in range(3)] == [[1], [2], [2]]
    assert [request.headers["if-none-match"] for request in forge.seen] == [None, '"a"', '"a"', '"b"']


def test_an_outage_is_not_hidden_by_an_earlier_answer(server):
    forge = server(Reply([1], headers={"etag": '"a"'}), Reply(status=503))
    forge.api.get("/list")
    assert failure(forge.api.get, "/list").code == "forge-unreachable"


def test_pages_are_read_from_the_api_even_if_the_link_names_another_host(server):
    other = server(Reply([9]))
    first = Reply({"items": [1]}, headers={"link": f'<{other.url}/list?page=2>; rel="next"', "etag": '"a"'})
    forge = server(first, Reply({"items": [2]}), Reply(status=304), Reply({"items": [3]}))
    assert [forge.api.pages("/list", "items", state="all") for _ in range(2)] == [[1, 2], [1, 3]]
    assert (forge.seen[1].query, other.seen) == ({"per_page": "100", "state": "all", "page": "2"}, [])


def test_a_list_with_a_total_and_no_link_is_read_whole(server):
    forge = server(*(Reply(page, headers={"x-total-count": 3}) for page in ([1, 2], [3])))
    assert forge.api.pages("/list") == [1, 2, 3]


def test_a_list_without_end_is_refused(server):
    forge = server(Reply([1], headers={"link": '</list>; rel="next"'}))
    assert "more than 100 pages" in failure(forge.api.pages, "/list").message


def test_a_redirect_keeps_the_token_only_on_the_apis_host(server):
    other = server(redirect("/again"), Reply(b"The log."))
    forge = server(redirect("/api/moved", 301), redirect(f"{other.url}/log"))
    assert forge.api.text("/log") == "The log."
    assert [request.headers["authorization"] for request in forge.seen] == [f"Bearer {TOKEN}"] * 2
    assert [request.headers["authorization"] for request in other.seen] == [None, None]


def test_a_write_follows_a_renamed_repository(server):
    forge = server(redirect("/api/moved", 307), OK)
    assert forge.api.send("POST", "/comments", {"body": "Hi"}) == {"ok": True}
    assert (forge.seen[1].method, forge.seen[1].path, forge.seen[1].body) == ("POST", "/api/moved", b'{"body": "Hi"}')


def test_a_write_is_neither_sent_to_another_host_nor_turned_into_a_read(server):
    other = server(OK)
    for reply in (redirect(f"{other.url}/comments", 307), redirect("/api/moved", 301)):
        forge = server(reply, OK)
        assert "redirects to" in failure(forge.api.send, "POST", "/comments", {}).message
        assert (len(forge.seen), other.seen) == (1, [])


def test_a_circle_of_redirects_is_refused(server):
    assert "redirects to" in failure(server(redirect("/api/a")).api.get, "/a").message


def test_a_proxy_is_not_shown_a_request_to_loopback(server, monkeypatch):
    proxy = server(OK)
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    assert (server(Reply([1])).api.get("/a"), proxy.seen) == ([1], [])


@pytest.mark.parametrize(
    ("limit", "seconds"),
    [
        (Reply(status=403, headers={"x-ratelimit-remaining": 0, "x-ratelimit-reset": 1600}), 601),
        (Reply(status=403, headers={"x-ratelimit-remaining": 0, "x-ratelimit-reset": 900}), 60),
        (Reply(status=403, headers={"retry-after": 90}), 90),
        (Reply({"message": "You have exceeded a secondary rate limit."}, 403), 60),
        (Reply(status=429), 60),
    ],
)
def test_it_waits_at_a_rate_limit_and_says_so(server, monkeypatch, limit, seconds):
    monkeypatch.setattr("kata_plugins.forge.connection.time", SimpleNamespace(time=lambda: 1000, monotonic=lambda: 5))
    forge = server(limit, OK)
    assert forge.api.send("POST", "/comments", {}) == {"ok": True}
    assert (forge.waits.seconds, len(forge.said)) == ([seconds], 1)
    assert f"Waiting {seconds} s" in forge.said[0]


def test_it_waits_longer_each_time_and_gives_up_on_a_limit_that_stays(server):
    forge = server(Reply(status=429))
    assert failure(forge.api.get, "/a").code == "forge-unreachable"
    assert [line.split()[-2] for line in forge.said] == ["60", "120", "240"]


def test_it_does_not_wait_for_much_over_an_hour(server):
    forge = server(Reply(status=429, headers={"retry-after": 86400}))
    assert ("86400 s" in failure(forge.api.get, "/a").message, forge.waits.seconds) == (True, [])


def test_a_wait_can_be_cancelled_and_its_limit_holds_for_other_requests(server):
    forge = server(Reply(status=429, headers={"retry-after": 3000}), OK)
    cancel = Event()
    api = Connection(forge.url, TOKEN, say=lambda _: cancel.set(), cancel=cancel)
    assert ["was stopped" in failure(api.get, path).message for path in ("/a", "/b")] == [True, True]
    assert len(forge.seen) == 1


@pytest.mark.parametrize("outage", [Reply(b"<html>", 502), None, Reply(b"[1", headers={"content-length": 9})])
def test_after_an_outage_a_read_is_tried_again_and_a_write_is_not(server, outage):
    assert server(outage, OK).api.get("/a") == {"ok": True}
    forge = server(outage, OK)
    assert (failure(forge.api.send, "POST", "/comments", {}).code, len(forge.seen)) == ("forge-unreachable", 1)


@pytest.mark.parametrize(
    ("reply", "code", "words"),
    [
        (Reply({"message": f"Bad credentials {TOKEN}"}, 401), "forge-refused", "does not accept the token"),
        (Reply({"message": "Needs a scope."}, 403), "forge-refused", "refused GET /api/a (403: Needs a scope)"),
        (Reply(b"", 403, {"x-accepted-github-permissions": "checks=read"}), "forge-refused", "permission checks=read"),
        (Reply([], 404), "not-found", "A private repository"),
        (Reply(b"<html>", 503), "forge-unreachable", "(503: Service Unavailable). Try again later."),
        (
            Reply(b"<html>", headers={"content-type": "text/html"}),
            "forge-refused",
            "text/html, which is not valid JSON",
        ),
    ],
)
def test_a_fault_is_named(server, reply, code, words):
    error = failure(server(reply).api.get, "/a")
    assert (error.code, words in str(error)) == (code, True), str(error)


@pytest.mark.parametrize("token", ["", f"{TOKEN}\nmore", f"{TOKEN}…"])
def test_a_token_that_cannot_be_sent_is_refused_without_being_shown(server, token):
    assert "characters that no token has" in failure(Connection, server(OK).url, token).message


def test_an_oversized_reply_is_refused_even_if_it_is_small_when_compressed(server):
    forge = server(Reply(gzip.compress(b" " * 33 * 2**20, 1), headers={"content-encoding": "gzip"}))
    assert "more than 32 MiB" in failure(forge.api.get, "/a").message


def test_only_the_end_of_a_long_log_is_kept(server):
    log = server(Reply(b"." * 33 * 2**20 + b"\xff The end.")).api.text("/log")
    assert (len(log), log[-10:]) == (2**20, "\ufffd The end.")


def test_threads_share_a_connection():
    def answer(request):
        tag = f'"{request.path}"'
        return Reply(status=304) if request.headers["if-none-match"] == tag else Reply(request.path, 200, {"etag": tag})

    paths = [f"/{number % 7}" for number in range(100)]
    with serving(answer) as url, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(Connection(url, TOKEN).get, paths)) == paths
