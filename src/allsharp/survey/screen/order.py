"""The order in which focus passes through the frames.

In that order the detail at each place rises once and falls once. So a round trip from a frame
with no detail, through all the frames and back, is as short as it can be. The given order is
changed by as few moves as will get near that length, since frames on either side of a flat
subject look alike, and only their names tell them apart.
"""

import numpy as np

from allsharp.base.pixels import Doubles, Floats

MOST_FRAMES = 1000
_PLACES = 256
# Shares of the shortest conceivable trip.
_DETOUR, _WORTHWHILE = 0.3, 0.015
_SMOOTHER = 0.6
_SMALL_STEP = 0.2  # of the distance between the frames least alike
_LEFT_OVER = 0.45  # of the detour: if more remains, order was not the cause


def focus_order(detail: Floats) -> list[int]:
    """From (N, places) amplitudes of detail, the order: as given, unless that is wrong."""
    given = list(range(len(detail)))
    if not 3 <= len(detail) <= MOST_FRAMES:
        return given
    rise = detail - detail.min(axis=0)
    places = np.argsort(-rise.max(axis=0), kind="stable")[: max(detail.shape[1] // 2, 1)]
    stops = np.pad(rise[:, places[:: len(places) // _PLACES + 1]], ((1, 0), (0, 0)))
    shortest = 2 * float(stops.max(axis=0).sum())
    detour = np.abs(stops - np.roll(stops, 1, axis=0)).sum() - shortest
    # Frames that differ only by noise have no order.
    if (
        detour <= _DETOUR * shortest
        or rise.max(axis=0)[places].mean() < 0.3 * detail[:, places].mean()
    ):
        return given
    distances = np.array([np.abs(stops - stop).sum(axis=1) for stop in stops], np.float64)
    if distances.diagonal(1)[1:].max() < _SMALL_STEP * distances.max():
        return given  # the detour is noise, added up over many frames
    trip = list(range(len(stops)))
    for _ in range(4 * len(stops)):
        gain, shorter = max(_reversal(trip, distances), _relocation(trip, distances))
        if gain < _WORTHWHILE * shortest / np.sqrt(len(stops)):
            break
        trip = shorter
    if distances[trip, np.roll(trip, 1)].sum() - shortest > _LEFT_OVER * detour:
        return given
    # A phase object has two peaks, but smoothly: frames out of order show as jumps.
    jumps = [(distances[path[1:-1], path[2:]] ** 2).sum() for path in (trip, sorted(trip))]
    if jumps[0] > _SMOOTHER * jumps[1]:
        return given
    order = [stop - 1 for stop in trip[1:]]
    return order if np.dot(order, given) >= np.dot(order[::-1], given) else order[::-1]


def _reversal(trip: list[int], distances: Doubles) -> tuple[float, list[int]]:
    """The best gain from turning a run of frames round, and the trip then."""
    after = np.roll(trip, -1)
    legs = distances[trip, after]
    gains = legs[:, None] + legs - distances[np.ix_(trip, trip)] - distances[np.ix_(after, after)]
    gains = np.triu(gains, 2)
    first, last = divmod(int(gains.argmax()), len(trip))
    return gains[first, last], trip[: first + 1] + trip[last:first:-1] + trip[last + 1 :]


def _relocation(trip: list[int], distances: Doubles) -> tuple[float, list[int]]:
    """The best gain from moving one frame, and the trip then."""
    before, after = np.roll(trip, 1), np.roll(trip, -1)
    legs = distances[trip, after]
    saved = np.roll(legs, 1) + legs - distances[before, after]
    gains = saved[:, None] + legs - distances[np.ix_(trip, trip)] - distances[trip][:, after]
    gains = np.triu(gains, 1) + np.tril(gains, -2)
    gains[0] = 0
    moved, leg = divmod(int(gains.argmax()), len(trip))
    rest = trip[:moved] + trip[moved + 1 :]
    rest.insert(leg + (leg < moved), trip[moved])
    return gains[moved, leg], rest
