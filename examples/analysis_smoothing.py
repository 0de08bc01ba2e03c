"""The trend and the seasons of atmospheric CO2.

The weekly record from Mauna Loa (Keeling and Whorf, Scripps) ships with statsmodels.
"""

import matplotlib.pyplot as plt
from statsmodels.datasets import co2

from fastreg import LocallyWeightedRegression, Loess, plot

ppm = co2.load_pandas().data["co2"].dropna().rename("CO2 (ppm)")
season = (ppm.index.day_of_year / 366).to_frame(name="time of year")
year = (ppm.index.year + ppm.index.day_of_year / 366).to_frame(name="year")

# A window of several years averages over the seasons.
trend = Loess(span=0.2).fit(year, ppm)
remainder = (ppm - trend.predict(year)).rename("departure from the trend (ppm)")

# The seasonal shape has no natural width, so leave-one-out error chooses it.
cycle = LocallyWeightedRegression().fit(season, remainder)
swing = cycle.predict(season).max() - cycle.predict(season).min()
print(f"The seasons move CO2 by {swing:.1f} ppm; bandwidth {366 * cycle.bandwidth_[0]:.0f} days")

_, axes = plt.subplots(1, 3, figsize=(14, 4), layout="constrained")
plot.fit(trend, year, ppm, level=None, ax=axes[0])
plot.fit(cycle, season, remainder, kind="prediction", ax=axes[1])
plot.cv(cycle, ax=axes[2])
plt.show()
