import pickle
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context

import flint
import mpmath
import pytest
import sympy
from sympy import Interval, S, oo

from maxent_sym import (
    InfeasibleError,
    InputError,
    MaxEntError,
    NoMaximizerError,
    Problem,
    UndecidedError,
    solve,
)

PROBLEMS = [
    Problem(range(1, 7), moments=[4.5]),
    Problem(range(1, 7), moments=[3.5, 12.5]),
    Problem(range(1, 30), {"ln(x)": (2, 2.1), "x": 9}, prior="1/x"),
    Problem(["a", "b", "c"], {(1, 2, sympy.pi): 2}),
    Problem([-1, 1], moments=[0.5, 1]),
    Problem(Interval(0, 1), moments=["7/12", "5/12"]),
    Problem(Interval(0, oo), {"x": 2, "log(x)": "0.42"}),
]
INFEASIBLE = Problem(range(1, 7), moments=[7])
to_30_digits = partial(solve, digits=30)


def copied(value):
    return pickle.loads(pickle.dumps(value))


@pytest.fixture(scope="module")
def expected():
    return [str(to_30_digits(each)) for each in PROBLEMS]


@pytest.mark.parametrize("digits", [None, 60])
@pytest.mark.parametrize("problem", PROBLEMS, ids=repr)
def test_problems_and_solutions_pickle(problem, digits):
    solution = solve(problem, digits=digits)
    text = str(solution)  # Whatever this caches must not get in the way.
    assert (copied(problem), hash(copied(problem))) == (problem, hash(problem))
    copy = copied(solution)
    assert (str(copy), copy.entropy, copy.errors) == (text, solution.entropy, solution.errors)
    assert copy.proposal == solution.proposal
    if digits is None and copy.probabilities is not None:
        assert not copy.probabilities.flags.writeable


def test_errors_pickle_with_their_evidence():
    errors = [InputError("bad"), UndecidedError("hard")]
    for problem in INFEASIBLE, Problem(S.Reals, moments=[0, 1, 1]):
        with pytest.raises(MaxEntError) as raised:
            solve(problem)
        errors.append(raised.value)
    copies = list(map(copied, errors))
    assert [(type(each), str(each)) for each in copies] == [(type(each), str(each)) for each in errors]
    assert vars(copies[2]) == vars(errors[2])
    assert isinstance(copies[3], NoMaximizerError)
    assert (copies[3].supremum, str(copies[3].limit)) == (errors[3].supremum, str(errors[3].limit))


def check(executor, expected):
    assert list(map(str, executor.map(to_30_digits, PROBLEMS))) == expected
    assert next(executor.map(solve, PROBLEMS[:1])).multipliers[0] == pytest.approx(0.3710489380810333)
    assert executor.submit(solve, INFEASIBLE).exception().witness == 6 - sympy.Symbol("x")
    with pytest.raises(InfeasibleError):
        list(executor.map(solve, [INFEASIBLE]))


def test_a_process_pool(expected):
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        check(executor, expected)


def test_a_dask_cluster(expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        check(client.get_executor(), expected)


def test_threads_at_different_precisions_do_not_disturb_each_other():
    routes = [(None, None), (12, None), (150, None), (40, "mpmath")]
    jobs = [(problem, *route) for problem in PROBLEMS[:5] for route in routes] + [(PROBLEMS[5], 30, None)]

    def run(job):
        problem, digits, backend = job
        return str(solve(problem, digits=digits, backend=backend))

    found, alone = (flint.ctx.prec, mpmath.mp.prec), list(map(run, jobs))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as executor:
            assert list(executor.map(run, jobs * 3)) == alone * 3
    finally:
        sys.setswitchinterval(interval)
    assert (flint.ctx.prec, mpmath.mp.prec) == found
