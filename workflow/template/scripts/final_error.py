import matplotlib
import xarray as xr

from weightdecay import style

matplotlib.rcParams.update(style.RC)
data = xr.load_dataset(snakemake.input[0])

figure, (panel,) = style.panels(1, 1)
panel.plot(data.gamma, data.eps_g.isel(alpha=-1), **style.line(0, marker="o", clip_on=False))
panel.set(xlabel=style.GAMMA, ylabel=f"final {style.EPS_G}")
figure.savefig(snakemake.output[0])
