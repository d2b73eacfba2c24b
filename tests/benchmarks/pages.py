"""The processor time that `kata ui` spends on each page, git's included, with a long history and with a short one."""

from functools import partial

import psutil

#: The system counts processor time in ticks of 10 ms, so a sample is the mean of the requests that fill this time.
_SECONDS = 0.5


def pages(short, long, kata, env, compare):
    """Each project has finished cycles, and then an active one. A page's first requests are not timed."""
    from support.ui import Server

    with Server([kata], short.root, env) as few, Server([kata], long.root, env) as many:
        short_paths, long_paths = _paths(short.project), _paths(long.project)
        for name in long_paths:
            work, baseline = partial(_serve, many, long_paths[name]), partial(_serve, few, short_paths[name])
            compare(f"`kata ui`, {name}, processor time of 200 / 20 finished cycles", work, baseline, 1.5, pairs=9)


def _paths(project):
    cycles = project.cycles.all()
    active, finished = cycles[-1], [cycle for cycle in cycles if cycle.state == "complete"][-1]
    return {
        "the first page": "/",
        "a run": f"/runs/{active.bets[0].run_id}",
        "the cycles": "/cycles",
        "a cycle": f"/cycles/{active.id}",
        "the proposals": "/proposals",
        "a finished cycle's report": f"/cycles/{finished.id}/report",
        "an active cycle's report": f"/cycles/{active.id}/report",
    }


def _serve(server, path):
    process = psutil.Process(server.pid)
    before, requests = _seconds(process), 0
    while _seconds(process) - before < _SECONDS:
        server.text(path)
        requests += 1
    return (_seconds(process) - before) / requests, 0


def _seconds(process):
    times = process.cpu_times()
    return times.user + times.system + times.children_user + times.children_system
