import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ksvm_exp.planning.subsets import default_ladder, draw_split, largest_size


@given(st.lists(st.integers(1, 30), min_size=5, max_size=40), st.integers(0, 99))
def test_no_group_is_on_both_sides_and_five_trials_test_every_row(sizes, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    largest = largest_size(groups)
    for n in (2, largest // 2, largest):
        tested = set()
        for trial in range(5):
            split = draw_split(groups, seed, trial)
            assert len(set(split.train(n))) == n
            assert not set(groups[split.train(n)]) & set(groups[split.test(n)])
            tested.update(split.test(n))
        assert len(tested) == len(groups)


def test_small_subsets_come_from_all_the_groups():
    groups = np.repeat(np.arange(40), 5)
    drawn = {group for t in range(100) for group in groups[draw_split(groups, 0, t).train(20)]}
    assert len(drawn) == 40


@pytest.mark.parametrize(("largest", "top"), [(16, 16), (800, 800), (10**6, 10**5)])
def test_the_ladder_runs_from_a_handful_of_rows_to_the_top(largest, top):
    ladder = default_ladder(largest)
    assert 5 <= ladder[0] < 10
    assert ladder[-1] == top
