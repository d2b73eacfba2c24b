import pytest

from support.goal import GoalTeam


@pytest.fixture
def team(bare, tmp_path):
    return GoalTeam(bare, tmp_path / "desk")
