"""The model client against a loopback server: errors, keys, the cache and the caps."""

import asyncio
import json
import shutil
import time
from email.utils import formatdate
from pathlib import Path

import pytest

from lantern import LanternError, Settings, load_settings, make_model
from lantern.llm.advisor import Advisor
from lantern.llm.cache import CachedModel
from lantern.llm.client import ChatModel
from lantern.llm.model import ModelReply, ModelUnavailable, Prompt
from tests.scripted import ModelServer, ScriptedModel

PROMPT = Prompt(system="Be brief.", user="Which way?", max_tokens=9, stop=("\n[",))
TRANSIENT = {
    "500": (500, {}, "oops"),
    "503": (503, {"Retry-After": "soon"}, "{}"),
    "html": (200, {"Content-Type": "text/html"}, "<html>Sign in</html>"),
    "json of another shape": (200, {}, "[1, 2]"),
    "dropped": ModelServer.DROP,
}


def ask(server, **settings):
    model = ChatModel(Settings(llm_base_url=server.url, **settings), waits=(0, 0))
    return asyncio.run(model.complete(PROMPT, 7))


def test_the_request_and_the_token_counts():
    with ModelServer(["north"]) as server:
        assert ask(server) == ModelReply(text="north", prompt_tokens=100, completion_tokens=10)
    [request] = server.requests
    assert [m["content"] for m in request["messages"]] == ["Be brief.", "Which way?"]
    assert request["model"] == "Qwen/Qwen2.5-72B-Instruct"
    assert [request[k] for k in ("temperature", "seed", "max_tokens", "stop")] == [0, 7, 9, ["\n["]]


@pytest.mark.parametrize(
    ("status", "cure"),
    [
        (401, "LLM_API_KEY"),
        (402, "credit"),
        (403, "LLM_API_KEY"),
        (404, "LLM_BASE_URL"),
    ],
)
def test_a_refusal_is_final_and_names_its_cure_but_not_the_key(status, cure):
    refusal = (status, {}, '{"error": "bad key sk-private"}')
    with ModelServer([refusal, "north"]) as server, pytest.raises(ModelUnavailable) as lost:
        ask(server, llm_api_key="sk-private")
    assert len(server.requests) == 1
    assert f"HTTP {status}" in str(lost.value) and cure in str(lost.value)
    assert "sk-private" not in str(lost.value)


@pytest.mark.parametrize("failure", TRANSIENT.values(), ids=TRANSIENT)
def test_a_passing_failure_is_retried_and_loses_the_model_only_if_it_goes_on(failure):
    with ModelServer([failure, failure, "north", *[failure] * 6, "south", failure]) as server:
        model = ChatModel(Settings(llm_base_url=server.url), waits=(0, 0))
        replies = [asyncio.run(model.complete(PROMPT, 7)) for _ in range(6)]
        assert [reply.text for reply in replies] == ["north", "", "", "south", "", ""]
        assert "tried 3 times" in replies[1].refusal
        with pytest.raises(ModelUnavailable, match="tried 3 times"):
            asyncio.run(model.complete(PROMPT, 7))


@pytest.mark.slow
def test_a_silent_server_times_out_and_is_retried():
    with ModelServer(["warm", ModelServer.HANG, "north", ModelServer.HANG]) as server:
        ask(server)
        assert ask(server, llm_timeout=1).text == "north"
        with pytest.raises(ModelUnavailable, match="LLM_TIMEOUT"):
            ask(server, llm_timeout=0.1)


@pytest.mark.parametrize("as_date", [False, True])
def test_a_very_long_retry_after_gives_the_model_up(as_date):
    wait = formatdate(time.time() + 3600, usegmt=True) if as_date else "3600"
    with (
        ModelServer([(429, {"Retry-After": wait}, "{}"), "north"]) as server,
        pytest.raises(ModelUnavailable, match=r"wait of 3\d\d\d s"),
    ):
        ask(server)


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
        assert not any(reply.cached for reply in [first, *others])
        for path in tmp_path.rglob("*.json"):
            path.write_text('{"text": "cut sh')
        assert cached().text == "reply 9"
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
    assert "without the model" in advisor.take_notice()
    assert not advisor.take_notice()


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
