"""Timing and reporting that the benchmarks share. Every contender runs on one thread, in the same process."""

import time

from threadpoolctl import threadpool_limits


def best_time(work, budget=3.0, least=2):
    """The best of several runs that together take about `budget` seconds, and the last result."""
    times = []
    with threadpool_limits(1):
        while len(times) < least or sum(times) < budget:
            start = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - start)
            if times[-1] > 20:
                break
    return min(times), result


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def report(title, ours, theirs=None, remark=""):
    versus = "" if theirs is None else f"  peer {duration(theirs):>8}  {theirs / ours:6.1f}x"
    print(f"{title:<58} {duration(ours):>8}{versus}  {remark}", flush=True)
