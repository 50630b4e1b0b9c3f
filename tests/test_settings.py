"""Settings come from the right place, however the `.env` file was saved."""

import asyncio
import os
import re
import subprocess
import sys

import pytest
from fastmcp import Client
from fastmcp.client.transports import StdioTransport

from lantern import LanternError, Settings, load_settings
from lantern.settings import PROJECT_DIR, game_seed_from, notices

CLEAN = "LOOKAHEAD=peek\nAGENT_POLICY=two-phase\nGAME=château\nHF_TOKEN=hf_secret\n"


@pytest.fixture
def env_file(tmp_path, monkeypatch):
    """The `.env` of an empty working directory, beside an empty project."""
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")
    monkeypatch.setattr("lantern.settings.PROJECT_DIR", tmp_path / "project")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "project").mkdir()
    return tmp_path / ".env"


def test_flags_beat_the_environment_then_the_working_directory_then_the_project(env_file):
    project = env_file.parent / "project" / ".env"
    project.write_text("GAME_SEED=1")
    assert load_settings({}).game_seed == 1
    env_file.write_text("GAME_SEED=2")
    assert load_settings({}).game_seed == 2
    assert load_settings({"GAME_SEED": "3"}, game_seed=None).game_seed == 3
    assert load_settings({"GAME_SEED": "3"}, game_seed=4).game_seed == 4
    assert load_settings({"GAME_SEED": ""}).game_seed is None


SAVED_AS = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "double quotes": re.sub("=(.*)", r'="\1"', CLEAN),
    "single quotes": re.sub("=(.*)", r"=' \1 '", CLEAN),
    "curly quotes": re.sub("=(.*)", "=\u201c\\1\u201d", CLEAN),
    "export": re.sub("(?m)^(?=.)", "export ", CLEAN),
    "spaces": CLEAN.replace("=", " =\u00a0").replace("\n", " \t\n\n  "),
    "comments": "# it's mine\n" + CLEAN.replace("\n", "  # a note\n"),
    "letter case": CLEAN.replace("LOOKAHEAD=peek", "lookahead=PEEK").replace("two-p", "Two_P"),
    "another program's lines": f"not a setting\nMY_GAME: x\nGAME2=y\n{CLEAN}",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_same_settings(env_file, form):
    saved = SAVED_AS[form]
    env_file.write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    assert load_settings({}) == Settings(
        lookahead="peek", agent_policy="two-phase", game="château", hf_token="hf_secret"
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("LOOKAHEAD=deep", r"LOOKAHEAD \(in .*\.env\) should be 'none', 'peek' or 'search'"),
        ("SEARCH_EFFORT=0,5", "SEARCH_EFFORT .* number.*'0,5'"),
        ("LLM_MAX_TOKENS=250.000", "LLM_MAX_TOKENS .* no separator.*'250.000'"),
        ("LLM_MAX_CALLS=1,000", "LLM_MAX_CALLS .* no separator"),
        ("GAME=château", "GAME is not UTF-8"),
        ("SEARCH_EFFORT=nan", "SEARCH_EFFORT"),
        ("LLM_BASE_URL=localhost:11434", "starts with http://"),
        ("LLM_BASE_URL=http://me:secret@localhost:port", "LLM_BASE_URL"),
        ("LLM_BASE_URL=http://me:secret/1@localhost", "LLM_BASE_URL .* valid address"),
        ("HF_TOKEN=Bearer hf_secret", "HF_TOKEN .* no spaces"),
        ('HF_TOKEN="hf_secret', "line for HF_TOKEN"),
        ("HF_TOKEN: hf_secret", "line for HF_TOKEN"),
        ("set HF_TOKEN=hf_secret", "line for HF_TOKEN"),
        ("$env:HF_TOKEN='hf_secret'", "line for HF_TOKEN"),
        ("LOOKAHEAD", "line for LOOKAHEAD"),
        pytest.param("#" * 2_000_000, "limit of 1 MiB", id="huge"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_shown(env_file, line, message):
    env_file.write_text(line, encoding="cp1252")
    with pytest.raises(LanternError, match=message) as refusal:
        load_settings({})
    assert "secret" not in str(refusal.value)


def test_a_folder_in_a_file_is_relative_to_that_file(env_file):
    project = env_file.parent / "project"
    (project / ".env").write_text("GAMES_DIR=games")
    assert load_settings({}).games_dir == project / "games"
    assert load_settings({"GAMES_DIR": "games"}).games_dir == env_file.parent / "games"


def test_the_courses_sample_file_gives_no_token_and_one_notice(env_file):
    env_file.write_text("HF_TOKEN=your_huggingface_token_here\nHF_MODEL=some/model\n")
    assert load_settings({}) == Settings()
    assert notices({}) == ["HF_MODEL is not used; LLM_MODEL chooses the model."]


def test_the_placeholder_does_not_hide_a_real_token(env_file):
    env_file.write_text("HF_TOKEN=hf_secret")
    settings = load_settings({"HF_TOKEN": "your_huggingface_token_here"})
    assert settings.hf_token.get_secret_value() == "hf_secret"


def test_near_misses_get_a_notice(env_file):
    env_file.with_name(".env.txt").write_text("LOOK_AHEAD=peek\nEDITOR=vi")
    assert notices({}) == [f"{env_file}.txt is not read. Rename it to .env."]
    env_file.with_name(".env.txt").rename(env_file)
    assert notices({}) == [f"'LOOK_AHEAD' in {env_file} is not a setting. Did you mean LOOKAHEAD?"]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("POLICY", "AGENT_POLICY"),
        ("EFFORT", "SEARCH_EFFORT"),
        ("SEED", "GAME_SEED"),
        ("model", "LLM_MODEL"),
        ("base-url", "LLM_BASE_URL"),
        ("MAX_STEPS", "the flag --max-steps"),
    ],
)
def test_a_flags_own_name_gets_a_notice_in_a_file_only(env_file, name, meant):
    assert notices({name: "1"}) == []
    env_file.write_text(f"{name}=1")
    [notice] = notices({})
    assert name.upper() in notice and f"Did you mean {meant}" in notice


def test_a_server_gets_the_games_settings_whatever_its_own_file_says(env_file):
    env_file.write_text("GAME=other\nGAME_SEED=9\nGAMES_DIR=elsewhere")
    environment = Settings(lookahead="none", hf_token="hf_secret").server_environment()
    assert load_settings(environment) == Settings(lookahead="none")


def test_the_example_file_changes_nothing(env_file):
    env_file.write_text((PROJECT_DIR / ".env.example").read_text())
    assert (load_settings({}), notices({})) == (Settings(), [])


@pytest.mark.parametrize("page", [".env.example", "docs/settings.md"])
def test_every_setting_is_documented(page):
    words = re.findall(r"\w+", (PROJECT_DIR / page).read_text())
    assert [name for name in Settings.model_fields if name.upper() not in words] == []


def test_tests_see_no_token_and_cannot_download():
    for settings in (Settings(), load_settings(), load_settings({})):
        assert (settings.hf_token, settings.games_url) == (None, "off")
    assert "HF_TOKEN" not in os.environ


@pytest.mark.parametrize(
    ("seed", "mapped"), [(1, 1), (2**31 - 1, 2**31 - 1), (0, 2**31 - 1), (2**31, 1), (2**32 - 1, 1)]
)
def test_every_seed_maps_to_one_that_jericho_takes_literally(seed, mapped):
    assert game_seed_from(seed) == mapped


@pytest.fixture
def users_environment(env_file, monkeypatch):
    """An environment in which both Lantern and FastMCP read the working directory's `.env`."""
    monkeypatch.delenv("FASTMCP_ENV_FILE")
    return {**os.environ, "PYTHONPATH": str(PROJECT_DIR)}


@pytest.mark.parametrize(
    ("arguments", "encoding"),
    [
        ([str(PROJECT_DIR / "mcp_server.py")], "utf-16"),
        (["-m", "lantern", "serve"], "cp1252"),
    ],
)
@pytest.mark.slow
def test_a_server_obeys_a_file_that_is_not_utf8(env_file, users_environment, arguments, encoding):
    env_file.write_text("# café\nLOOKAHEAD=none\nGAME=skerry\n", encoding=encoding)

    async def status():
        transport = StdioTransport(sys.executable, arguments, users_environment, keep_alive=False)
        async with Client(transport) as client:
            return (await client.call_tool("status")).structured_content

    assert asyncio.run(status())["lookahead"] == "none"


@pytest.mark.slow
def test_the_agent_loads_beside_a_file_that_is_not_utf8(env_file, users_environment):
    env_file.write_text("LOOKAHEAD=none\n", encoding="utf-16")
    command = [sys.executable, "-c", "import agent; print(agent.load_settings().lookahead)"]
    done = subprocess.run(command, env=users_environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("none\n", "")


def test_the_model_called_none_is_no_model_even_with_a_token():
    assert Settings(hf_token="hf_test").has_model
    assert not Settings(hf_token="hf_test", llm_model="None").has_model
