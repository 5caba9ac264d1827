"""The best schedule of decay for three students and two teachers at η = 0.7.

(a) It is positive on the plateau and falls to zero afterwards. (b) The plateau ends sooner, and
the final error is far lower than without decay.
"""

import xarray as xr
from matplotlib.figure import Figure

from ..schedules import draw_gain, draw_steps
from ..style import line, panels, zero_line


def draw(fig5_control: xr.Dataset) -> Figure:
    figure, (a, b) = panels(1, 2)
    draw_steps(a, fig5_control.gamma_opt, **line(0))
    a.set_ylabel(r"$\gamma_\mathrm{opt}$")
    zero_line(a)
    draw_gain(b, fig5_control)
    return figure
