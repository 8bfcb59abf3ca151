import pytest

from stand_in_llm import StandIn


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("CXR_ALIGN_LLM_KEY", raising=False)


@pytest.fixture
def llm():
    server = StandIn()
    yield server
    server.stop()
