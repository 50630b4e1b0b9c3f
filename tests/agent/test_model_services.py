"""Loopback imitations of the services that people bring, and of the ways in which they fail."""

import asyncio
import json
import re
import sys
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub.utils import _http

from lantern import Settings, make_model, read_trace
from lantern.llm.advisor import Advisor
from lantern.llm.client import ChatModel
from lantern.llm.model import ModelUnavailable, Prompt
from lantern.settings import COURSE_MODEL
from tests.agent.runs import run
from tests.scripted import ModelServer, call

PROMPT = Prompt(system="Be brief.", user="Which way?", stop=("\n[",))
NORTH = call(action="north")
KEY = "key-0123456789abcdef"


def completion(content, finish="stop", tokens=10, **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    usage = {"prompt_tokens": 20, "completion_tokens": tokens}
    return 200, {}, json.dumps({"choices": [choice], "usage": usage})


def error(status, message, **more):
    return status, {}, json.dumps({"error": {"message": message, **more}})


def ollama(request, needs=1000):
    if request["max_tokens"] < needs and request.get("reasoning_effort") != "none":
        return completion("", "length", request["max_tokens"], reasoning="Hm")
    return completion(NORTH)


def openai(request):
    if "max_tokens" in request:
        return error(
            400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        )
    if "stop" in request:
        return error(400, "Unsupported parameter: 'stop' is not supported with this model.")
    if "temperature" in request:
        return error(400, "Only the default (1) value is supported.", param="temperature")
    if request["max_completion_tokens"] < 1000:
        return error(400, "Could not finish: max_tokens or model output limit was reached.")
    return completion(NORTH)


def anthropic(request):
    if "temperature" in request:
        return error(400, "`temperature` is deprecated for this model.")
    return completion(NORTH)


def gemini(request):
    if "seed" in request:
        refusal = {"code": 400, "message": 'Unknown name "seed": Cannot find field.'}
        return 400, {}, json.dumps([{"error": refusal}])
    return completion("THOUGHT: I", "length") if request["max_tokens"] < 1000 else completion(NORTH)


def openrouter(request):
    if "stop" in request:
        raw = json.dumps({"message": "This model doesn't support the stopSequences field."})
        return error(200, "Provider returned error", code=400, metadata={"raw": raw})
    return completion(NORTH)


def no_system_role(request):
    if len(request["messages"]) > 1:
        return error(400, "System role not supported")
    return completion(NORTH if "Be brief." in request["messages"][0]["content"] else "")


def strict_schema(request):
    detail = [{"loc": ["body", "seed"], "msg": "Extra inputs are not permitted"}]
    return (422, {}, json.dumps({"detail": detail})) if "seed" in request else completion(NORTH)


def stops_while_thinking(request):
    return completion("<think>The prompt says" if "stop" in request else NORTH)


def low_ceiling(request):
    if request["max_tokens"] > 4096:
        return error(400, "max_tokens is too large: this model supports at most 4096.")
    return ollama(request, needs=3000)


SERVICES = {
    ollama: ("/v1", ["reply limit"]),
    openai: ("/v1", ["max_completion_tokens", "stop", "temperature", "reply limit"]),
    anthropic: ("/v1/", ["temperature"]),
    gemini: ("/v1beta/openai/", ["seed", "reply limit"]),
    openrouter: ("/api/v1", ["stop"]),
    no_system_role: ("/v1", ["system prompt"]),
    strict_schema: ("/v1", ["seed"]),
    stops_while_thinking: ("/v1", ["stop"]),
    low_ceiling: ("/v1", ["reply limit", "4096"]),
}


def model_at(url, **settings):
    return ChatModel(Settings(llm_base_url=url, **settings), waits=(0,))


def ask(model):
    return asyncio.run(model.complete(PROMPT, 7))


@pytest.mark.parametrize("service", SERVICES, ids=lambda service: service.__name__)
def test_a_service_answers_and_what_it_needs_is_remembered(service):
    base, changes = SERVICES[service]
    with ModelServer(service, f"{base.rstrip('/')}/chat/completions") as server:
        model = model_at(server.root + base, llm_api_key=KEY)
        first = ask(model)
        learning = len(server.requests)
        second = ask(model)
    assert first.text == second.text == NORTH
    assert (len(server.requests), second.adapted) == (learning + 1, first.adapted)
    assert all(word in change for word, change in zip(changes, first.adapted, strict=True))
    assert set(server.paths) == {server.path} and f"Bearer {KEY}" in server.headers[0].values()


def test_a_run_announces_a_change_once_and_its_trace_records_it(tmp_path):
    with ModelServer(ollama) as server:
        played = run({}, model=model_at(server.url), max_moves=1, trace=tmp_path / "run.jsonl")
    [step] = read_trace(tmp_path / "run.jsonl").steps
    assert step.by == "model" and "thinking" in step.notice
    assert "2048" in step.model_calls[0].reply.adapted[0]
    assert played.summary.usage.completion_tokens == server.requests[0]["max_tokens"] + 10


@pytest.mark.parametrize(
    ("settings", "cap", "limits", "state", "cure"),
    [
        ({}, None, [300, 2348, 8492], "lost", "LLM_REPLY_TOKENS"),
        ({"llm_reply_tokens": 500}, None, [500], "lost", "LLM_REPLY_TOKENS"),
        ({}, 2000, [300, 1623], "capped", "LLM_MAX_TOKENS"),
        ({}, 400, [300], "capped", "LLM_MAX_TOKENS"),
    ],
)
def test_endless_thinking_is_named_counted_and_kept_within_the_cap(
    settings, cap, limits, state, cure
):
    with ModelServer(lambda request: ollama(request, needs=10**6)) as server:
        advisor = Advisor(model_at(server.url, **settings), 1, 100, cap or 10**6)
        with pytest.raises(ModelUnavailable, match=f"thinking.*{cure}"):
            asyncio.run(advisor.ask("test", PROMPT))
    assert [request["max_tokens"] for request in server.requests] == limits
    assert (advisor.state, advisor.usage.completion_tokens) == (state, sum(limits))


def test_a_reply_that_runs_on_to_its_limit_changes_nothing():
    with ModelServer([completion(NORTH + "\nmore" * 200, "length")]) as server:
        assert ask(model_at(server.url)).adapted == ()
    assert len(server.requests) == 1


def test_the_request_settings_are_sent_and_kept_apart_in_the_cache(tmp_path):
    options = [
        {"llm_temperature": 0.7},
        {"llm_reply_tokens": 5000},
        {"llm_reasoning_effort": "None"},
    ]
    with ModelServer([NORTH]) as server:
        for chosen in [{}, *options, {"llm_temperature": 0}, *options]:
            ask(make_model(Settings(llm_base_url=server.url, llm_cache=tmp_path, **chosen)))
    _, warm, long, quick = server.requests
    assert (warm["temperature"], long["max_tokens"], quick["reasoning_effort"]) == (
        0.7,
        5000,
        "none",
    )


def test_errors_and_empty_replies_are_not_cached(tmp_path):
    with ModelServer([error(200, "No credit", code=402), "", " \n", NORTH]) as server:
        model = make_model(Settings(llm_base_url=server.url, llm_cache=tmp_path))
        with pytest.raises(ModelUnavailable, match="402"):
            ask(model)
        assert [ask(model).text for _ in range(2)] == ["", " \n"]
        assert not list(tmp_path.rglob("*.json"))
        assert [ask(model).cached for _ in range(2)] == [False, True]


FUNCTION = {"name": "play_action", "arguments": '{"action": "north"}'}


@pytest.mark.parametrize(
    "answer",
    [
        completion(None, "tool_calls", tool_calls=[{"function": FUNCTION}]),
        completion(
            "Onward.", tool_calls=[{"function": FUNCTION | {"arguments": {"action": "north"}}}]
        ),
        completion(None, function_call=FUNCTION),
        completion("", reasoning_content=NORTH),
        completion([{"type": "thinking", "thinking": "west?"}, {"type": "text", "text": NORTH}]),
        completion(f"<think>{'Hm. ' * 6000}</think>{NORTH}"),
    ],
    ids=["tool_calls", "with words", "function_call", "reasoning", "parts", "long thinking"],
)
@pytest.mark.slow
def test_the_call_is_found_wherever_a_server_puts_it(answer):
    with ModelServer([answer]) as server:
        assert [(s.by, s.action) for s in run(model=model_at(server.url), max_moves=1).steps] == [
            ("model", "north")
        ]


IN_CHOICE = {"choices": [{"error": {"code": 502, "message": "Provider is down"}}]}


@pytest.mark.parametrize(
    ("answer", "requests", "message"),
    [
        (error(400, "Please pass a valid API key"), 1, "valid API key.*Check LLM_API_KEY"),
        (error(401, f"Wrong: {KEY[:10]}***cdef\x1b[2J"), 1, r"Wrong: \[hidden\] .*LLM_API_KEY"),
        (error(400, "Your credit balance is too low"), 1, "too low.*add some"),
        (error(429, "Over quota", code="insufficient_quota"), 1, "Over quota.*add some"),
        (error(429, "Over quota. Please retry in 900.5s."), 1, "wait of 900 s.*rate limit"),
        (error(404, 'model "q" not found, try pulling it first'), 1, "ollama pull"),
        (error(500, "model requires more system memory"), 1, "smaller LLM_MODEL"),
        (error(400, "The model `q` does not exist"), 1, "offers LLM_MODEL"),
        ((200, {}, '{"detail": "Sign in"}'), 2, "Sign in.*LLM_BASE_URL"),
        (ModelServer.ENDLESS, 1, "4 MiB"),
    ],
)
def test_a_failure_gives_the_servers_reason_and_the_cure(answer, requests, message):
    with ModelServer([answer]) as server, pytest.raises(ModelUnavailable, match=message) as lost:
        ask(model_at(server.url, llm_api_key=KEY))
    assert len(server.requests) == requests
    assert KEY[:8] not in str(lost.value) and str(lost.value).isprintable()


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (
            error(400, "Tool choice is none, but model called a tool", code="tool_use_failed"),
            "read",
        ),
        (error(400, "The response was filtered", code="content_filter"), "game's text"),
        (error(200, "Flagged by moderation", code=403), "HTTP 403.*game's text"),
        (error(500, "error parsing tool call: raw='x'"), "could not read"),
        (error(400, "the request exceeds the available context size"), "longer context"),
        (error(400, "Something is amiss"), "amiss"),
        (error(529, "Overloaded"), "Overloaded.*later"),
        ((200, {}, json.dumps(IN_CHOICE)), "HTTP 502.*Provider is down"),
    ],
)
@pytest.mark.slow
def test_one_refused_prompt_is_an_unusable_reply_and_the_next_is_tried(answer, said):
    with ModelServer(lambda r: NORTH if "[WARNING]" in str(r) else answer) as server:
        played = run(model=model_at(server.url), max_moves=2)
    summary = played.summary
    assert (summary.model_state, summary.model_moves, summary.usage.unusable_replies) == (
        "ok",
        2,
        2,
    )
    assert re.search(said, played.steps[0].notice)


def test_a_model_whose_every_prompt_is_refused_is_called_unusable_with_the_cause():
    with ModelServer([error(400, "Filtered", code="content_filter")]) as server:
        summary = run(model=model_at(server.url), max_moves=2).summary
    assert (summary.model_state, summary.moves) == ("unusable", 2)
    assert "game's text" in summary.model_problem


@pytest.mark.parametrize(
    "wording",
    [
        "This model's maximum context length is 4096 tokens. However, you requested {both} tokens "
        "({sent} in the messages, {limit} in the completion).",
        "'max_tokens' is too large: {limit}. This model's maximum context length is 4096 tokens "
        "and your request has {sent} input tokens ({limit} > 4096 - {sent}).",
        "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: {sent} `inputs` tokens and "
        "{limit} `max_new_tokens`",
        "Requested {both} tokens, over the context window of 4096.",
        "The context length is 4,096 tokens.",
    ],
)
@pytest.mark.parametrize("sent", [2000, 3000])
def test_the_reply_limit_is_fitted_to_the_context(wording, sent):
    def service(request):
        limit = request["max_tokens"]
        if sent + limit > 4096:
            return error(400, wording.format(sent=sent, limit=limit, both=sent + limit))
        return ollama(request, needs=900)

    with ModelServer(service) as server:
        model = model_at(server.url)
        assert ask(model).text == NORTH
        learning = len(server.requests)
        assert (ask(model).text, len(server.requests)) == (NORTH, learning + 1)


def test_the_reply_limit_is_lowered_to_what_the_credit_affords():
    affordable = 250

    def service(request):
        words = (
            f"You requested up to {request['max_tokens']} tokens, but can only afford {affordable}."
        )
        return NORTH if request["max_tokens"] <= affordable else error(402, words)

    with ModelServer(service) as server:
        model = model_at(server.url)
        assert (ask(model).text, server.requests[-1]["max_tokens"]) == (NORTH, 250)
        affordable = 3
        with pytest.raises(ModelUnavailable, match="credit is used up"):
            ask(model)


@pytest.mark.parametrize(
    ("answer", "waits"),
    [
        ((429, {}, ""), [1, 4, 15, 30]),
        (error(503, "Too many tokens, please wait"), [1, 4, 15, 30]),
        ((429, {"Retry-After": "30"}, ""), [30]),
        ((429, {"retry-after-ms": "30500"}, ""), [30.5]),
        (error(429, "Quota", details=[{"@type": "RetryInfo", "retryDelay": "31s"}]), [31]),
        (error(429, "Please retry after 30 seconds."), [30]),
        (error(429, "Please try again in 1m12.5s."), [72.5]),
    ],
)
@pytest.mark.slow
def test_a_rate_limit_is_waited_out_and_told(answer, waits, monkeypatch, caplog):
    slept = []

    async def sleep(seconds):
        slept.append(seconds)

    monkeypatch.setattr("lantern.llm.client.asyncio", SimpleNamespace(sleep=sleep))
    with ModelServer(lambda _: NORTH if sum(slept) >= 30 else answer) as server:
        played = run(model=make_model(Settings(llm_base_url=server.url)), max_moves=1)
    assert (slept, played.summary.model_moves) == (waits, 1)
    assert "rate limit" in played.steps[0].notice and "waiting" in caplog.text


@pytest.mark.parametrize(("status", "cure"), [(401, "Sign in again."), (402, "Top up.")])
def test_a_caller_may_word_the_cure(status, cure):
    with ModelServer([error(status, "No")]) as server:
        cures = {"key": "Sign in again.", "credit": "Top up."}
        summary = run(
            model=make_model(Settings(llm_base_url=server.url), cures), max_moves=1
        ).summary
    assert summary.model_state == "lost" and summary.model_problem.endswith(cure)


@pytest.mark.parametrize(
    ("base", "path", "misses"),
    [
        ("", "/v1/chat/completions", 0),
        ("/openai", "/openai/v1/chat/completions", 0),
        ("/v1/chat/completions?version=2", "/v1/chat/completions?version=2", 0),
        ("/api/paas/v4", "/api/paas/v4/chat/completions", 0),
        ("/v2/team", "/v2/team/v1/chat/completions", 1),
        ("/inference", "/inference/chat/completions", 1),
    ],
)
def test_each_form_of_address_is_found_and_kept(base, path, misses):
    with ModelServer([NORTH], path) as server:
        model = model_at(server.root + base)
        assert ask(model).text == ask(model).text == NORTH
    assert len(server.requests) == 2 + misses


def test_a_redirect_is_followed_without_the_key():
    with (
        ModelServer([NORTH]) as other,
        ModelServer([(307, {"Location": other.url}, "")]) as server,
    ):
        assert ask(model_at(server.url, llm_api_key=KEY)).text == NORTH
    assert KEY not in str(other.headers)


@pytest.fixture
def hugging_face():
    """The requests meant for Hugging Face, which a mock transport answers in this process."""
    requests = []
    client = _http.default_async_client_factory()
    httpx = sys.modules[type(client).__module__.partition(".")[0]]

    def answer(request):
        requests.append(request)
        return httpx.Response(200, content=completion(NORTH)[2])

    huggingface_hub.set_async_client_factory(
        lambda: type(client)(transport=httpx.MockTransport(answer), event_hooks=client.event_hooks)
    )
    yield requests
    huggingface_hub.set_async_client_factory(_http.default_async_client_factory)


def test_the_course_model_gets_the_request_that_the_courses_client_sends(hugging_face):
    async def as_the_course_does():
        async with huggingface_hub.AsyncInferenceClient(api_key="hf_token") as client:
            messages = [
                {"role": "system", "content": PROMPT.system},
                {"role": "user", "content": PROMPT.user},
            ]
            await client.chat_completion(
                messages, model=COURSE_MODEL, temperature=0.0, seed=7, max_tokens=300, stop=["\n["]
            )

    asyncio.run(as_the_course_does())
    assert ask(make_model(Settings(hf_token="hf_token"))).text == NORTH
    theirs, ours = hugging_face
    assert (ours.url, json.loads(ours.content)) == (theirs.url, json.loads(theirs.content))
    assert ours.headers["authorization"] == theirs.headers["authorization"]


def test_a_token_of_another_service_is_named_and_not_sent(hugging_face):
    with pytest.raises(ModelUnavailable, match=r"HF_TOKEN .* start with hf_"):
        ask(make_model(Settings(hf_token=KEY)))
    assert not hugging_face


def test_offline_mode_stops_hugging_face_alone(hugging_face, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelUnavailable, match="Unset HF_HUB_OFFLINE"):
        ask(make_model(Settings(hf_token="hf_token")))
    huggingface_hub.set_async_client_factory(_http.default_async_client_factory)
    with ModelServer([NORTH]) as server:
        assert ask(model_at(server.url)).text == NORTH
