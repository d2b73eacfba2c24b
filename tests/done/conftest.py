import pytest
from done.team import Team


@pytest.fixture
def team(bare, tmp_path):
    return Team(bare, tmp_path / "desk")
