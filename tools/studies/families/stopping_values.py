"""Independent values of contracts with early exercise. The strike, or the face, is 100 unless it is given.

A grid has `density` nodes to the deviation of one step, and takes expectations by the trapezoidal rule.
"""

import math

import numpy as np
import QuantLib as ql
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import ndtr

Array = NDArray[np.float64]
REACH = 6.5  # deviations


def decayed_time(kappa: float, t: float) -> float:
    return -math.expm1(-kappa * t) / kappa if kappa > 0 else t


def nodes(reach: float, spacing: float) -> Array:
    count = math.ceil(reach / spacing)
    return spacing * np.arange(-count, count + 1.0)


def transitions(grid: Array, means: Array, deviation: float) -> csr_array:
    spacing = grid[1] - grid[0]
    offsets = nodes((REACH + deviation) * deviation / spacing, 1)
    places = np.round((means - grid[0]) / spacing)[:, None] + offsets
    weights = np.exp(-0.5 * ((grid[0] + spacing * places - means[:, None]) / deviation) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    columns = np.clip(places, 0, len(grid) - 1).astype(int)
    starts = len(offsets) * np.arange(len(grid) + 1)
    return csr_array((weights.ravel(), columns.ravel(), starts), shape=(len(grid), len(grid)))


def black_put(forwards: Array, deviation: float) -> Array:
    d = np.log(100 / forwards) / deviation + deviation / 2
    return np.asarray(100 * ndtr(d) - forwards * ndtr(d - deviation))


def european_put(spot: float, sigma: float, maturity: float, rate: float, dividend: float) -> float:
    forward = np.array(spot * math.exp((rate - dividend) * maturity))
    return math.exp(-rate * maturity) * float(black_put(forward, sigma * math.sqrt(maturity)))


def american_put(
    spot: float, sigma: float, maturity: float, rate: float, dividend: float
) -> tuple[float, float]:
    """The value and its uncertainty, from two of QuantLib's schemes, in units of the maturity."""
    today, days = ql.Settings.instance().evaluationDate, ql.Actual365Fixed()

    def curve(level: float) -> ql.YieldTermStructureHandle:
        return ql.YieldTermStructureHandle(ql.FlatForward(today, level * maturity, days))

    volatility = ql.BlackConstantVol(today, ql.NullCalendar(), sigma * math.sqrt(maturity), days)
    process = ql.BlackScholesMertonProcess(
        ql.QuoteHandle(ql.SimpleQuote(spot)),
        curve(dividend),
        curve(rate),
        ql.BlackVolTermStructureHandle(volatility),
    )
    put = ql.VanillaOption(ql.PlainVanillaPayoff(ql.Option.Put, 100), ql.AmericanExercise(today, today + 365))

    def value(points: int, iterations: int, boundary_nodes: int) -> float:
        scheme = ql.QdFpLegendreTanhSinhScheme(points, iterations, boundary_nodes, 1e-10)
        put.setPricingEngine(ql.QdFpAmericanEngine(process, scheme, ql.QdFpAmericanEngine.FP_B))
        return float(put.NPV())

    # The quadrature must resolve the time in which the drift outruns the noise.
    points = 32 + 2 * math.ceil(abs(rate - dividend) * math.sqrt(maturity) / sigma)
    rough, close = value(min(points, 400), 8, 12), value(min(2 * points, 800), 16, 20)
    # Both give up to 1e-4 too much for a put that is exercised at once.
    excess = close - (100 - spot)
    return close, 2 * abs(close - rough) + 2e-5 + (abs(excess) if excess < 1e-3 else 0)


def bermudan_put(
    spot: float, dates: int, density: float, sigma: float, maturity: float, rate: float, dividend: float
) -> float:
    h = maturity / dates
    step = sigma * math.sqrt(h)
    spacing = min(step, 1) / density
    noise = nodes(REACH * step * (math.sqrt(dates) + 1), spacing)
    weights = np.exp(-0.5 * (nodes(REACH * step, spacing) / step) ** 2)
    weights *= math.exp(-rate * h) / weights.sum()
    # The last step is a European put, which leaves no kink at the strike.
    spots = spot * np.exp(noise)
    forwards = spots * math.exp((rate - dividend - sigma**2 / 2) * (maturity - h) + (rate - dividend) * h)
    value = math.exp(-rate * h) * black_put(forwards, step)
    for date in range(dates - 1, 0, -1):
        paid = 100 - spots * math.exp((rate - dividend - sigma**2 / 2) * h * date)
        value = np.convolve(np.maximum(value, paid), weights, "same")
    return float(value[len(value) // 2])


def european_max_call(
    spot: float, assets: int, sigma: float, maturity: float, rate: float, dividend: float
) -> float:
    deviation = sigma * math.sqrt(maturity)
    mean = math.log(spot) + (rate - dividend) * maturity - deviation**2 / 2
    low = max((math.log(100) - mean) / deviation, -9)
    half = max(9 + deviation - low, 0) / 2
    places, weights = np.polynomial.legendre.leggauss(80)
    z = low + half * (places + 1)
    density = assets * ndtr(z) ** (assets - 1) * np.exp(-0.5 * z**2) / math.sqrt(2 * math.pi)
    return (
        math.exp(-rate * maturity) * half * float(weights @ (density * (np.exp(mean + deviation * z) - 100)))
    )


def max_call_on_two(
    spot: float, dates: int, density: float, sigma: float, maturity: float, rate: float, dividend: float
) -> float:
    h, spread = maturity / dates, sigma * math.sqrt(maturity)
    step = sigma * math.sqrt(h)
    noise = nodes((REACH + spread) * spread, step / density)
    move = transitions(noise, noise, step).toarray()
    best = spot * np.exp(np.maximum.outer(noise, noise))
    # The maximum has a kink along the diagonal, where the trapezoidal rule misses a twelfth of the spacing.
    best[np.diag_indices_from(best)] *= 1 + (noise[1] - noise[0]) / 12
    value = np.zeros_like(best)
    for date in range(dates, 0, -1):
        paid = best * math.exp((rate - dividend - sigma**2 / 2) * h * date) - 100
        value = math.exp(-rate * h) * (move @ np.maximum(value, paid) @ move.T)
    return float(value[len(noise) // 2, len(noise) // 2])


def swing(
    density: float,
    s0: float,
    strike: float,
    kappa: float,
    sigma: float,
    rate: float,
    maturity: float,
    dates: int,
    rights: int,
) -> float:
    """The log price reverts to 0."""
    h = maturity / dates
    step, spread = (sigma * math.sqrt(decayed_time(2 * kappa, t)) for t in (h, maturity))
    noise = nodes((REACH + spread) * spread, step / density)
    move = transitions(noise, noise * math.exp(-kappa * h), step)
    value = np.zeros((len(noise), rights + 1))
    for date in range(dates, 0, -1):
        prices = np.exp(noise + math.log(s0) * math.exp(-kappa * h * date))
        paid = math.exp(-rate * h * date) * (prices - strike)
        value[:, 1:] = np.maximum(value[:, 1:], value[:, :-1] + paid[:, None])
        value = move @ value
    return float(value[len(noise) // 2, rights])


def puttable_bond(
    density: float,
    kappa: float,
    sigma: float,
    r0: float,
    theta: float,
    coupon: float,
    maturity: float,
    lockout: float,
) -> float:
    """Under Vasicek's short rate, stepping in each date's forward measure."""
    dates = max(math.floor(48 * maturity + 0.5), 1)
    h = maturity / dates
    step, spread = (sigma * math.sqrt(decayed_time(2 * kappa, t)) for t in (h, maturity))
    noise = nodes((REACH + 1) * spread, step / density)
    drag = (sigma * decayed_time(kappa, h)) ** 2 / 2
    move = transitions(noise, noise * math.exp(-kappa * h) - drag, step)

    def discount(wait: float) -> Array:
        """Less the part that the mean's distance from theta adds."""
        variance = (sigma / kappa) ** 2 * (
            wait - 2 * decayed_time(kappa, wait) + decayed_time(2 * kappa, wait)
        )
        return np.exp(variance / 2 - theta * wait - noise * decayed_time(kappa, wait))

    halfway, whole = discount(h / 2), discount(h)
    value = np.full_like(noise, 100)
    for date in range(dates - 1, -1, -1):
        distance = (r0 - theta) * math.exp(-kappa * h * date)
        middle = halfway * math.exp(-distance * decayed_time(kappa, h / 2))
        end = whole * math.exp(-distance * decayed_time(kappa, h))
        value = end * (move @ value) + 100 * coupon * h * (1 + 4 * middle + end) / 6
        if date > 0 and h * date > lockout - 1e-9:
            value = np.maximum(value, 100)
    return float(value[len(noise) // 2])
