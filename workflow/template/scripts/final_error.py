"""Plot an experiment's final error against the first setting that it sweeps. Edit this to make it your own."""

import matplotlib
import xarray as xr

from weightdecay import style

matplotlib.rcParams.update(style.RC)
data = xr.load_dataset(snakemake.input[0])
swept = data.attrs.get("swept", "").split()

# Not every kind of experiment has `eps_g`, but the first variable is always the main one.
values = data["eps_g"] if "eps_g" in data else next(iter(data.data_vars.values()))
label = style.EPS_G if values.name == "eps_g" else values.name
if "replica" in values.dims:
    values = values.mean("replica", skipna=False)
for dim in [dim for dim in values.dims if dim not in swept]:
    # Take the last time that each point reached. Points can differ in that, and the rest is padded with NaN.
    values = values.isel({dim: values.notnull().cumsum(dim).argmax(dim)})
values = values.where(data.status == 0).transpose(*swept)

figure, (panel,) = style.panels(1, 1)
x = values[swept[0]].values if swept else [snakemake.wildcards.experiment]
for n, curve in enumerate(values.values.reshape(len(x), -1).T):  # one for each case of the other swept settings
    panel.plot(x, curve, **style.line(n, marker="o", clip_on=False))
panel.set(xlabel=swept[0] if swept else "", ylabel=f"final {label}")
figure.savefig(snakemake.output[0])
