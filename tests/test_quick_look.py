"""What a quick look shows, read back from its artists."""

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot

import weightdecay as wd
from weightdecay.plotting.quick_look import draw

matplotlib.use("agg")
ODE = {"kind": "ode", "K": 2, "eta": 1, "alpha": {"stop": 300, "num": 7}}
SIMULATION = ODE | {"kind": "monte_carlo", "N": 20, "replicas": 4}


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def run(base=ODE, **changes):
    return wd.run(base | changes, progress=False)


def panels(figure):
    return [panel for panel in figure.axes if panel.get_label() != "<colorbar>"]


def texts(legend):
    return [text.get_text() for text in legend.get_texts()]


def test_two_axes_show_curves_and_maps_and_a_third_gets_rows():
    data = run(sweep={"gamma": [0, 0.01, 0.02], "eta": [0.8, 1, 1.2], "sigma2": [0, 0.1]})
    shown = panels(draw(data))
    assert [panel.get_title() for panel in shown] == ["σ² = 0"] * 3 + ["σ² = 0.1"] * 3
    curves, final, _ = shown[3:]
    np.testing.assert_array_equal(
        [line.get_ydata() for line in curves.lines], data.eps_g[:, :, 1].values.reshape(9, -1)
    )
    np.testing.assert_array_equal(final.collections[0].get_array(), data.eps_g[:, :, 1, -1].T)


@pytest.mark.parametrize("keep", [["eps_g"], ["eps_g_mean", "eps_g_sem"]])
def test_a_simulation_shows_its_error_for_every_number_of_replicas(keep):
    panel = draw(run(SIMULATION, sweep={"replicas": [2, 4]}, keep=keep)).axes[0]
    for line, band, replicas in zip(panel.lines, panel.collections, (2, 4), strict=True):
        last = run(SIMULATION, replicas=replicas).eps_g.values[:, 1]
        assert line.get_ydata()[1] == pytest.approx(last.mean())
        outline = band.get_paths()[0].vertices
        assert np.ptp(outline[outline[:, 0] == 50, 1]) == pytest.approx(2 * last.std(ddof=1) / replicas**0.5)


def test_the_title_names_the_experiment_and_its_settings(tmp_path):
    data = run(sigma2=0.1, sweep={"gamma": [0, 0.01]})
    data.encoding["source"] = str(tmp_path / "my_scan.nc")
    assert draw(data).get_suptitle() == "my_scan (ode): K = 2, M = 2, η = 1, σ² = 0.1"
    assert draw(data.sel(gamma=0.01)).get_suptitle().endswith("γ = 0.01")


def test_diverged_and_never_escaped_points_look_different():
    figure = draw(run(sweep={"eta": [1, 30], "gamma": [0, 0.1]}, divergence_limit=20, keep=["escape_alpha"]))
    _, diverged, trapped = panels(figure)[0].collections
    assert diverged.get_array().mask.tolist() == [[True, False], [True, False]]
    assert trapped.get_array().mask.tolist() == [[True, True], [False, True]]
    assert diverged.cmap(0) != trapped.cmap(0)
    assert [text.strip() for text in texts(figure.legends[0])] == ["diverged", "never escaped"]


def test_a_constant_panel_is_left_out_and_named():
    figure = draw(run(sweep={"gamma": [0.2, 0.3]}))
    assert len(figure.axes) == 1
    assert "α at escape: never escaped" in figure.legends[0].get_title().get_text()
    assert not draw(run({"kind": "small_eta", "K": 3}, sweep={"eta": [1, 2]})).axes


@pytest.mark.parametrize(
    "sweep",
    [
        {
            "gamma": [
                {"alpha": [0, 50, 100, 150, 200], "values": [0.01, 0.01, value, 0.01, 0]} for value in (0, 0.1, 0.2)
            ]
        },
        {"gamma": [{"alpha": [*range(9)], "values": [a, *[0.001] * 7, b]} for a, b in ((0, 0), (0, 0.1), (0.1, 0))]},
        {"T": [[[1.25, value], [value, 1.25]] for value in (0.1, 0.2, 0.20000001)]},
    ],
)
def test_swept_schedules_and_matrices_have_labels_of_their_own(sweep):
    assert len(set(texts(draw(run(sweep=sweep)).axes[0].get_legend()))) == 3


def test_an_infinite_error_breaks_the_curve():
    figure = draw(run({"kind": "perceptron", "alpha": [0.5, 1, 1.5], "sigma2": 0.2}))
    np.testing.assert_allclose(figure.axes[0].lines[-1].get_ydata(), [0.7, np.nan, 0.4])
    assert texts(figure.legends[0]) == ["infinite"]


def test_a_branch_is_drawn_against_its_setting():
    data = run({"kind": "branch", "K": 2, "eta": 0.5, "stop": 0.01})
    panel = draw(data).axes[0]
    assert panel.get_xlabel() == "γ"
    np.testing.assert_array_equal(panel.lines[0].get_xdata(), data.value.dropna("step"))


AXES = {
    "K": [1, 2], "eta": [0.5, 40], "gamma": [0, {"alpha": [0, 1], "values": [1, 0]}], "sigma2": [0.1],
    "activation": ["erf", "linear"], "alpha": [[1, 2], [3]],
}  # fmt: skip


@pytest.mark.slow
@settings(max_examples=12)
@given(
    st.sets(st.sampled_from(sorted(AXES)), max_size=3), st.sampled_from([None, ["Q"], ["escape_alpha"]]), st.booleans()
)
def test_any_sweep_can_be_drawn(swept, keep, simulated):
    data = run(
        SIMULATION if simulated else ODE, alpha=[0, 2, 4], sweep={key: AXES[key] for key in sorted(swept)}, keep=keep
    )
    figure = draw(data)
    figure.draw_without_rendering()
    assert all(panel.has_data() for panel in figure.axes)
    assert figure.axes or figure.texts[0].get_text()


def test_plot_puts_theory_and_simulation_together():
    theory, simulated = (run(base, sweep={"gamma": [0, 0.02]}, keep=["eps_g"]) for base in (ODE, SIMULATION))
    (panel,) = wd.plot(theory, **{"$N$": simulated}).axes
    assert texts(panel.get_legend()) == ["ode", r"\$N\$", "γ = 0", "γ = 0.02"]
    np.testing.assert_array_equal(panel.lines[1].get_ydata(), theory.eps_g[1])
    points = panel.containers[1].lines[0]
    np.testing.assert_allclose(points.get_ydata().astype(float), simulated.eps_g[1].mean("replica"))
    assert points.get_color() == panel.lines[1].get_color()


def test_plot_labels_results_by_how_they_differ_and_refuses_what_it_cannot_draw():
    assert texts(wd.plot(run(gamma=0.01), run(gamma=0.02)).axes[0].get_legend()) == ["γ = 0.01", "γ = 0.02"]
    assert wd.plot(run()).get_suptitle() == "ode: K = 2, M = 2, η = 1"
    for results in ([], [run().eps_g], [run(), run({"kind": "perceptron", "alpha": [1, 2]})]):
        with pytest.raises(wd.SettingsError):
            wd.plot(*results)
