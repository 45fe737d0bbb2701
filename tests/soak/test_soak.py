"""The short version of the soak."""

import pytest

from tests.soak.soak import at_boundaries, at_random

pytestmark = pytest.mark.slow


def test_kills_at_random_moments():
    assert sum(at_random(kills=30, seed=1).values()) == 30


def test_kills_between_side_effects():
    assert at_boundaries(first=3, every=9) > 10
