"""The model client against a loopback server: errors, keys, the cache and the caps."""

import asyncio
import json
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest

from lantern import LanternError, Settings, load_settings, make_model
from lantern.llm.advisor import Advisor
from lantern.llm.client import CachedModel, ChatModel
from lantern.llm.model import ModelReply, ModelUnavailable, Prompt
from lantern.settings import COURSE_MODEL, notices, variable
from tests.scripted import ModelServer, ScriptedModel, call

PROMPT = Prompt(system="Be brief.", user="Which way?", max_tokens=9, stop=("\n[",))
NORTH = call(action="north")
KEY = "key-0123456789abcdef"


def completion(content, finish="stop", tokens=10, sent=20, **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    usage = {"prompt_tokens": sent, "completion_tokens": tokens}
    return 200, {}, json.dumps({"choices": [choice], "usage": usage})


def error(status, message="No.", **more):
    return status, {}, json.dumps({"error": {"message": message, **more}})


class Asker:
    """A run's model, with the notices that it gives."""

    def __init__(self, url, cap=10**6, **settings):
        self.notices = []
        model = make_model(Settings(llm_base_url=url, **settings))
        self.advisor = Advisor(model, 7, 100, cap, self.notices.append)

    def __call__(self, prompt=PROMPT):
        return asyncio.run(self.advisor.ask("test", prompt))

    @property
    def kinds(self):
        return [notice.kind for notice in self.notices]


@pytest.fixture(autouse=True)
def slept(monkeypatch):
    """The waits between retries, which pass at once."""
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr("lantern.llm.client.asyncio", SimpleNamespace(sleep=sleep))
    return waits


def ask(server, **settings):
    model = ChatModel(Settings(llm_base_url=server.url, **settings), waits=(0, 0))
    return asyncio.run(model.complete(PROMPT, 7))


def test_the_request_is_the_one_that_the_courses_client_sends():
    async def as_the_course_does(url):
        messages = [
            {"role": "system", "content": PROMPT.system},
            {"role": "user", "content": PROMPT.user},
        ]
        async with huggingface_hub.AsyncInferenceClient(base_url=url, api_key=KEY) as client:
            await client.chat_completion(
                messages, model=COURSE_MODEL, temperature=0.0, seed=7, max_tokens=9, stop=["\n["]
            )

    with ModelServer(["north"]) as server:
        asyncio.run(as_the_course_does(server.url))
        reply = ask(server, llm_api_key=KEY)
    assert reply == ModelReply(text="north", prompt_tokens=100, completion_tokens=10)
    assert server.requests[0] == server.requests[1] and len(set(server.paths)) == 1
    assert all(f"Bearer {KEY}" in headers.values() for headers in server.headers)


@pytest.mark.slow
def test_a_reply_may_take_longer_than_the_oldest_hubs_own_ten_seconds():
    with ModelServer(lambda _: time.sleep(10.5) or "north") as server:
        assert (ask(server).text, len(server.requests)) == ("north", 1)


@pytest.mark.parametrize(
    ("answer", "cure"),
    [
        (error(401, f"Wrong: {KEY[:10]}***cdef\x1b[2J"), r"Wrong: \[hidden\] .*LLM_API_KEY"),
        (error(200, "Empty.", code=402), "HTTP 402.*Empty.*credit"),
        (error(403), "LLM_API_KEY"),
        (error(404, "Try pulling it."), "pulling.*LLM_BASE_URL"),
        ((200, {}, "<html><title>Sign in</title>"), "Sign in.*LLM_BASE_URL"),
        (ModelServer.ENDLESS, "4 MiB"),
    ],
)
def test_a_final_refusal_loses_the_model_and_quotes_the_server_but_not_the_key(answer, cure):
    with ModelServer([answer, "north"]) as server:
        asker = Asker(server.url, llm_api_key=KEY)
        with pytest.raises(ModelUnavailable, match=cure) as lost:
            asker()
    assert (len(server.requests), asker.kinds) == (1, ["lost"])
    assert KEY[:8] not in str(lost.value) and str(lost.value).isprintable()


def test_a_password_in_the_address_is_hidden_when_the_server_echoes_its_header():
    with (
        ModelServer(lambda _: error(401, f"Got {server.headers[0]['Authorization']}")) as server,
        pytest.raises(ModelUnavailable, match=r"Got Basic \[hidden\]"),
    ):
        Asker(server.url.replace("//", "//me:open%20sesame@"))()


@pytest.mark.parametrize(
    "failure",
    [
        error(503, "The model is currently not available"),
        error(500, "CUDA out of memory"),
        error(429, code="insufficient_quota"),
        (408, {"Retry-After": "soon"}, ""),
        (200, {}, json.dumps({"choices": [{"error": {"message": "Provider is down"}}]})),
        ModelServer.DROP,
    ],
)
def test_an_outage_of_75_seconds_is_waited_out_visibly_whatever_its_words(failure, slept):
    with ModelServer(lambda _: "north" if sum(slept) >= 75 else failure) as server:
        asker = Asker(server.url)
        assert asker() == "north"
    assert [(n.kind, n.seconds) for n in asker.notices] == [("waiting", wait) for wait in slept]


@pytest.mark.parametrize("after", ["0", "36", "3600", "Fri, 31 Dec 2100 23:59:59 GMT"])
def test_waiting_ends_after_a_few_minutes(after, slept):
    with ModelServer([(429, {"Retry-After": after}, "Daily quota")]) as server:
        asker = Asker(server.url)
        with pytest.raises(ModelUnavailable, match=r"Daily quota.*rate limit"):
            asker()
    assert sum(slept) == {"0": 180, "36": 216}.get(after, 0)
    assert (asker.notices[-1].kind, asker.notices[-1].status) == ("lost", 429)


def test_a_silent_server_times_out():
    with (
        ModelServer([ModelServer.HANG]) as server,
        pytest.raises(ModelUnavailable, match="TIMEOUT"),
    ):
        ask(server, llm_timeout=0.05)


@pytest.mark.parametrize("refusals", [[error(403, "Filtered")], [error(400, "Filtered")] * 3])
def test_passing_refusals_cost_neither_the_model_nor_its_options(refusals):
    with ModelServer(["north", *refusals, "south"]) as server:
        asker = Asker(server.url)
        assert [asker() for _ in range(3)] == ["north", "south", "south"]
    assert server.requests[-1] == server.requests[0]


def test_a_refused_prompt_is_one_unusable_reply_and_ten_in_a_row_lose_the_model():
    with ModelServer([error(400, "Filtered")]) as server:
        asker = Asker(server.url)
        assert [asker() for _ in range(9)] == [""] * 9
        with pytest.raises(ModelUnavailable, match="Filtered"):
            asker()
    assert (asker.kinds, len(server.requests)) == (["refused"] * 9 + ["lost"], 60)


def thinker(request, needs=1000):
    limit = request.get("max_tokens") or request["max_completion_tokens"]
    return completion("", "length", limit, reasoning="Hm") if limit < needs else completion(NORTH)


SERVICES = {
    "no seed": (lambda r: error(422) if "seed" in r else NORTH, {}),
    "no thinking": (
        lambda r: error(400) if "reasoning_effort" in r else NORTH,
        {"llm_reasoning_effort": "low"},
    ),
    "no system role": (lambda r: NORTH if len(r["messages"]) == 1 else error(400), {}),
    "only the new limit": (
        lambda r: error(400) if r.keys() & {"max_tokens", "stop", "temperature"} else thinker(r),
        {},
    ),
    "small context": (
        lambda r: error(400, "At least 97 tokens") if r.get("max_tokens", 9999) > 1500 else NORTH,
        {"llm_reply_tokens": 4000},
    ),
    "413 above 8000": (
        lambda r: error(413) if r.get("max_tokens", 9999) > 8000 else thinker(r, needs=3000),
        {},
    ),
    "thinks": (thinker, {}),
    "stops in thought": (lambda r: "<think>The prompt says" if "stop" in r else NORTH, {}),
}


@pytest.mark.parametrize(("service", "settings"), SERVICES.values(), ids=SERVICES)
def test_what_a_server_needs_is_found_announced_and_remembered(service, settings):
    with ModelServer(service) as server:
        asker = Asker(server.url, **settings)
        assert asker() == asker() == NORTH
        learning = len(server.requests)
        assert (asker(), len(server.requests)) == (NORTH, learning + 1)
    assert learning <= 12 and set(asker.kinds) == {"adapted"}


@pytest.mark.parametrize(("cap", "limits"), [(10**6, [9, 2057, 8201]), (2000, [9, 1914])])
def test_endless_thinking_is_named_counted_and_kept_within_the_cap(cap, limits):
    with ModelServer(lambda request: thinker(request, needs=10**6)) as server:
        asker = Asker(server.url, cap)
        assert asker() == ""
    assert [request["max_tokens"] for request in server.requests] == limits
    assert "on thinking" in asker.notices[-1].text
    assert asker.advisor.usage.completion_tokens == sum(limits)


def test_a_filtered_reply_and_a_prompt_that_was_cut_are_named():
    with ModelServer([completion("", "content_filter"), completion(NORTH, sent=1000)]) as server:
        asker = Asker(server.url)
        assert [asker(), asker(Prompt(system="", user="word " * 2000))] == ["", NORTH]
    assert asker.kinds == ["refused", "truncated"] and "content_filter" in asker.notices[0].text


FUNCTION = {"name": "play_action", "arguments": '{"action": "north"}'}
CHUNKS = [
    json.dumps({"choices": [{"delta": {"content": text}}]}) for text in (NORTH[:9], NORTH[9:])
]


@pytest.mark.parametrize(
    "answer",
    [
        completion(None, "tool_calls", tool_calls=[{"function": FUNCTION}]),
        completion("", reasoning_content=NORTH),
        completion([{"type": "thinking", "thinking": "west?"}, {"type": "text", "text": NORTH}]),
        completion(f"<think>{'Hm. ' * 6000}</think>{NORTH}"),
        (200, {}, "".join(f"data: {chunk}\n\n" for chunk in [*CHUNKS, "[DONE]"])),
    ],
    ids=["tool_calls", "reasoning", "parts", "long thinking", "stream"],
)
def test_the_call_is_found_wherever_a_server_puts_it(answer):
    with ModelServer([answer]) as server:
        assert ask(server).text.endswith('TOOL: play_action\nARGS: {"action": "north"}')


@pytest.mark.parametrize(
    ("base", "path", "misses"),
    [
        ("", "/v1/chat/completions", 0),
        ("/v1/chat/completions?version=2", "/v1/chat/completions?version=2", 0),
        ("/api/paas/v4", "/api/paas/v4/chat/completions", 0),
        ("/inference", "/inference/chat/completions", 1),
    ],
)
def test_each_form_of_address_is_found_and_kept(base, path, misses):
    with ModelServer([NORTH], path) as server:
        asker = Asker(server.root + base)
        assert asker() == asker() == NORTH
    assert len(server.requests) == 2 + misses


def test_a_redirect_is_followed_without_the_key():
    with (
        ModelServer([NORTH]) as other,
        ModelServer([(307, {"Location": other.url}, "")]) as server,
    ):
        assert ask(server, llm_api_key=KEY).text == NORTH
    assert KEY not in str(other.headers)


@pytest.mark.parametrize(("variable", "scheme"), [("HTTP_PROXY", "http"), ("ALL_PROXY", "socks5")])
def test_a_server_on_this_machine_is_reached_without_the_proxy(variable, scheme, monkeypatch):
    with ModelServer(["proxy"]) as proxy, ModelServer([NORTH]) as server:
        for name in ("NO_PROXY", "no_proxy", variable.lower()):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv(variable, proxy.root.replace("http", scheme))
        assert ask(server).text == Asker(server.url.replace("127.0.0.1", "localhost"))() == NORTH
    assert not proxy.requests


def test_hugging_face_is_not_called_with_anothers_token_or_when_offline(monkeypatch):
    with ModelServer([NORTH]) as server:
        monkeypatch.setattr("lantern.llm.client.HUGGING_FACE_URL", server.url)
        assert Asker(None, hf_token="hf_token")() == NORTH
        with pytest.raises(ModelUnavailable, match="start with hf_"):
            Asker(None, hf_token=KEY)()
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(ModelUnavailable, match="HF_HUB_OFFLINE"):
            Asker(None, hf_token="hf_token")()
    assert [headers["Authorization"] for headers in server.headers] == ["Bearer hf_token"]


def test_a_numbered_key_is_read_from_the_env_file(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("LLM_2_API_KEY=second\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("lantern.settings.PROJECT_DIR", tmp_path)
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")
    assert (variable("LLM_2_API_KEY"), notices()) == ("second", [])


@pytest.mark.parametrize(
    "choices", [None, [], [{"message": None}], [{"message": {"content": None}}], [{}]], ids=str
)
def test_a_null_reply_is_an_empty_one(choices):
    with ModelServer([(200, {}, json.dumps({"choices": choices, "usage": None}))]) as server:
        assert ask(server) == ModelReply(text="")
    assert len(server.requests) == 1


def test_a_reply_is_bounded_and_valid_unicode():
    with ModelServer(["\ud800" + "x" * 50_000]) as server:
        assert ask(server).text == "?" + "x" * 19_999


@pytest.mark.parametrize("key", [None, "sk-own"])
def test_the_hugging_face_token_never_goes_to_another_server(monkeypatch, key):
    monkeypatch.setenv("HF_TOKEN", "hf_private")
    with ModelServer(["north"]) as server:
        model = make_model(load_settings(llm_base_url=server.url, llm_api_key=key))
        asyncio.run(model.complete(PROMPT, 1))
        with pytest.raises(LanternError, match="LLM_BASE_URL"):
            make_model(load_settings(llm_model=server.url))
    assert "hf_private" not in str([server.headers, server.requests])
    assert f"Bearer {key or 'none'}" in server.headers[0].values()


def test_no_token_and_no_server_is_no_model(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_owner")
    assert make_model(Settings()) is None


def test_the_cache_answers_only_the_very_same_request(tmp_path):
    with ModelServer(lambda _: f"reply {len(server.requests)}") as server:

        def cached(prompt=PROMPT, seed=1, url=server.url, **settings):
            model = make_model(Settings(llm_base_url=url, llm_cache=tmp_path, **settings))
            return asyncio.run(model.complete(prompt, seed))

        first = cached()
        assert cached() == first.model_copy(update={"cached": True})
        changes = {"system": "", "user": "", "max_tokens": 1, "stop": ()}
        others = [cached(PROMPT.model_copy(update={k: v})) for k, v in changes.items()]
        others += [cached(seed=2), cached(llm_model="other"), cached(url=server.url + "/")]
        others += [
            cached(llm_temperature=0.7),
            cached(PROMPT.model_copy(update={"history": [["a", "b"]]})),
        ]
        assert not any(reply.cached for reply in [first, *others])
        for path in tmp_path.rglob("*.json"):
            path.write_text('{"text": "cut sh')
        assert cached().text == "reply 11"
        assert cached().cached


def test_caches_from_earlier_releases_still_answer(tmp_path):
    shutil.copytree(Path(__file__).parent.parent / "data" / "reply-cache", tmp_path / "cache")
    model = CachedModel(ScriptedModel(["south"]), tmp_path / "cache")
    assert asyncio.run(model.complete(PROMPT, 1)).text == "north"
    options = Settings(llm_temperature=0.5).request_options  # as release 0.2.0 kept them
    model = CachedModel(ScriptedModel(["south"]), tmp_path / "cache", "a server", options)
    assert asyncio.run(model.complete(PROMPT, 1)).text == "east"


def test_a_cache_that_is_not_a_folder_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(LanternError, match="LLM_CACHE"):
        CachedModel(ScriptedModel([""]), tmp_path / "file")


@pytest.mark.parametrize("cap", [(2, 10_000), (100, 73)])
def test_a_cap_stops_the_calls_and_says_so_once(cap):
    model = ScriptedModel(["north"])
    advisor = Advisor(model, 1, *cap)
    for _ in range(2):
        asyncio.run(advisor.ask("test", PROMPT))
    for _ in range(2):
        with pytest.raises(ModelUnavailable, match="cap of"):
            asyncio.run(advisor.ask("test", PROMPT))
    assert (advisor.state, len(model.prompts)) == ("capped", 2)
    assert [notice.kind for notice in advisor.take_notices()] == ["capped"]


@pytest.mark.parametrize("characters_per_token", [1, 2.5, 4])
def test_the_token_cap_is_never_passed(characters_per_token):
    class Wordy:
        async def complete(self, prompt, seed):
            counted = int(len(prompt.user) / characters_per_token) + 30
            return ModelReply(text="", prompt_tokens=counted, completion_tokens=prompt.max_tokens)

    async def spend(advisor):
        for size in range(2000, 9000, 100):
            await advisor.ask("test", Prompt(system="", user="x" * size))

    for cap in range(5000, 15_000, 333):
        advisor = Advisor(Wordy(), 1, 100, cap)
        with pytest.raises(ModelUnavailable, match="LLM_MAX_TOKENS"):
            asyncio.run(spend(advisor))
        spent = advisor.usage.prompt_tokens + advisor.usage.completion_tokens
        assert cap / 3 < spent <= cap
        assert (advisor.calls_left, advisor.tokens_left) == (100 - advisor.usage.calls, cap - spent)
