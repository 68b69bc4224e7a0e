"""Wall time and peak anonymous memory of one whole command (Linux)."""

import os
import shlex
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

WORK = Path(os.environ.get("BENCH_DIR", "build/bench")).resolve()
SAMPKIT = shlex.quote(str(Path(sys.executable).with_name("sampkit")))


class Run(NamedTuple):
    seconds: float
    megabytes: float

    cpu_seconds: float  # of the command's own process
    serial_share: float  # of that time, on its main thread


def measure(command: str, folder: Path, piped_from: Path | None = None) -> Run:
    """Run in an emptied folder, where stdout lands as stdout.csv."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.sync()  # so that this run does not pay for the last one's writes
    for word in [*shlex.split(command), str(piped_from)]:
        if word.startswith(str(WORK)):
            files = sorted(Path(word).iterdir()) if Path(word).is_dir() else [word]
            subprocess.run(["cat", *files], stdout=subprocess.DEVNULL)  # every run starts with its input cached
    feeder = piped_from and subprocess.Popen(["cat", piped_from], stdout=subprocess.PIPE)
    peak = main_ticks = 0

    def watch() -> None:
        nonlocal peak, main_ticks
        with suppress(OSError, IndexError):
            while True:
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max(peak, int(status.split("RssAnon:")[1].split()[0]))
                stat = Path(f"/proc/{process.pid}/task/{process.pid}/stat").read_text()
                main_ticks = sum(map(int, stat.rpartition(")")[2].split()[11:13]))
                time.sleep(0.01)

    with (folder / "stdout.csv").open("wb") as stdout:
        started = time.perf_counter()
        stdin = feeder.stdout if feeder else subprocess.DEVNULL
        process = subprocess.Popen(shlex.split(command), cwd=folder, stdin=stdin, stdout=stdout)
        threading.Thread(target=watch, daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"failed: {command}")
        seconds, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
        return Run(seconds, peak * 1024 / 1e6, cpu, main_ticks / os.sysconf("SC_CLK_TCK") / cpu)
