import pytest

from tests.benchmarks.placement import score

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("sample", ["tuning", "held-out"])
def test_servers_of_real_configs_are_placed_and_placed_right(sample):
    result = score(sample)
    assert result.right / result.placements >= 0.95
    assert result.placed / result.placeable >= 0.85
