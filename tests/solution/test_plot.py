import sys

import numpy as np
import pytest

from maxent_sym import InputError, Problem, solve

pytest.importorskip("matplotlib")

DIE = solve(Problem(range(1, 7), moments=[4.5]))


def line(axes, label):
    return next(each for each in axes.lines if each.get_label().startswith(label)).get_xydata().T


def test_the_die_and_its_tangent():
    law, picture = DIE.plot().axes
    np.testing.assert_allclose(line(law, "maximum entropy"), [range(1, 7), DIE.probabilities])
    multipliers, curve = line(picture, "ln Ω")
    np.testing.assert_allclose(curve, np.log(np.exp(np.outer(multipliers, range(1, 7))).sum(axis=1)))
    np.testing.assert_allclose(np.polyfit(*line(picture, "tangent"), 1), [4.5, DIE.entropy])


def test_the_curve_stops_where_omega_is_infinite():
    picture = solve(Problem("Interval(0, oo)", moments=[3])).plot().axes[1]
    multipliers, curve = line(picture, "ln Ω")
    drawn = np.isfinite(curve)
    assert drawn[multipliers < -0.05].all() and not drawn[multipliers >= 0].any()
    np.testing.assert_allclose(curve[drawn], -np.log(-multipliers[drawn]), atol=0.01)


def test_a_density_over_its_weighted_histogram():
    data = {"cost": [0.5, 1.5, 2.5, 3.5], "n": [1, 4, 2, 1]}
    solution = solve(Problem.from_samples(data, 3, weights="n", support="[0, 4]"))
    (axes,) = solution.plot(bins=3, log=True).axes
    np.testing.assert_allclose(axes.patches[0].get_data().values, [1 / 8, 4 / 8, 3 / 8])
    x, heights = line(axes, "maximum entropy")
    assert np.trapezoid(heights, x) == pytest.approx(1, abs=1e-4)
    assert (axes.get_xlabel(), axes.get_yscale()) == ("cost", "log")


def test_a_thin_spike_does_not_flatten_the_picture():
    solution = solve(Problem.from_samples([*np.linspace(0, 1, 200), 5], 8))
    (axes,) = solution.plot().axes
    assert solution.distribution.pdf(5) > 10 * axes.get_ylim()[1]
    assert axes.get_title("right").startswith("peak")


def test_labels_are_not_read_as_mathematics(tmp_path):
    names = [r"$\nonsense$", "b\x1b"]
    figure = solve(Problem(names, {"$x^$": {"values": [0, 1], "target": 0.3}})).plot(tmp_path / "a.svg", title="$_$")
    assert [bar.get_width() for bar in figure.axes[0].patches] == pytest.approx([0.7, 0.3])
    assert "nonsense" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    ("problem", "panels"),
    [
        (Problem(range(1, 7), moments=[6]), 1),
        (Problem([5]), 1),
        (Problem(range(50_000), moments=[900]), 2),
        (Problem("Range(2)^2", {"x": "1/3", "y": "1/4"}), 3),
        (Problem.from_samples([[0, 1], [5, 9], [3, 3]], 1, support="Range(30)^2"), 3),
        (Problem.from_samples([[0, 1, 1], [1, 0, 0], [1, 1, 0]], 1, support="observed"), 1),
        (Problem.from_samples([0, 1, 1, 4], 1, support="Naturals0"), 2),
        (Problem.from_samples([0, 10**4, 10**5], 1, support="Naturals0"), 2),
        (Problem("Interval(0, 1)", prior="1/sqrt(x)"), 1),
        (Problem("Interval(1, oo)", {"log(x)": 9}), 2),
        (Problem.from_samples([[0, 1], [5, 9], [3, 3], [1, 4]], 2, support="Reals"), 2),
    ],
    ids=range(11),
)
def test_every_kind_of_support_is_drawn(problem, panels, tmp_path):
    assert len(solve(problem).plot(tmp_path / "law.png").axes) == panels
    assert (tmp_path / "law.png").read_bytes().startswith(b"\x89PNG")


def test_refusals_leave_no_file(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="names no image format"):
        DIE.plot(tmp_path / "law.txt")
    with pytest.raises(InputError, match="bins is 0"):
        DIE.plot(tmp_path / "law.png", bins=0)
    with pytest.raises(InputError, match="one or two constraints"):
        solve(Problem(range(3))).plot(tmp_path / "law.png", tangent=True)
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(InputError, match="pip install"):
        DIE.plot(tmp_path / "law.png")
    assert not list(tmp_path.iterdir())
