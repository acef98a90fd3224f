"""Measure time and peak memory, and print Markdown tables. Needs Linux or macOS."""

import multiprocessing
import os
import resource
import subprocess
import sys
import timeit

# Without cached bytecode, imports are several times slower for every package alike.
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


# A child's peak memory starts from its parent's, so a small launcher runs and measures it.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def command(*arguments, **environment):
    """Return the seconds, the peak megabytes and the output of a whole process."""
    call = [sys.executable, "-c", _LAUNCHER, *map(str, arguments)]
    run = subprocess.run(
        call, capture_output=True, text=True, env=ENVIRONMENT | environment, check=False
    )
    if run.returncode:
        raise RuntimeError(f"{arguments} failed: {run.stderr[-3000:]}")
    *lines, last = run.stdout.splitlines()
    seconds, peak = map(float, last.split())
    return seconds, peak / _MEGABYTE, "\n".join(lines)


def best_time(job, repeat=5):
    """The best of several warm runs."""
    first = timeit.timeit(job, number=1)
    return min(timeit.repeat(job, number=1, repeat=1 if first > 1 else repeat))


def in_child(job):
    """Return the warm seconds of ``job``, and the peak megabytes of a process that runs only it."""
    receive, send = multiprocessing.Pipe(duplex=False)

    def run():
        send.send((best_time(job), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _MEGABYTE))

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    send.close()
    result = receive.recv()
    child.join()
    return result


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def table(header, rows):
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
