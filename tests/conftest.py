import shlex
import signal

import pytest
from helpers import Result, files

from sampkit.cli.main import run
from sampkit.cli.signals import STOP_SIGNALS


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def sk(capfdbinary):
    """Runs a command line through the real entry point, in this process to save the start-up."""

    def call(line, status=0):
        handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
        capfdbinary.readouterr()
        ended = run(shlex.split(line))
        for number, handler in handlers.items():
            signal.signal(number, handler)
        result = Result(*(stream.decode() for stream in capfdbinary.readouterr()))
        assert "Traceback" not in result.err, result.err
        assert ended in (status if isinstance(status, tuple) else [status]), result.err
        return result

    return call


@pytest.fixture
def refused(sk):
    """The command exits 2, says all the given words, and writes nothing."""

    def call(line, *words):
        before, result = files(), sk(line, status=2)
        assert all(word in result.err for word in words), result.err
        assert result.out == "" and files() == before

    return call
