import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ksvm_exp.planning.measure import choose_ladder, draw_split, largest_size
from ksvm_exp.tables.table import Table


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


@pytest.mark.parametrize(("rows", "top"), [(20, 16), (1000, 800), (200_000, 100_000)])
def test_the_ladder_runs_from_a_handful_of_rows_to_the_top(rows, top):
    y = np.zeros(rows)
    ladder = choose_ladder(Table(y[:, None], y, np.arange(0), ["x"], np.arange(rows)))
    assert 5 <= ladder[0] < 10
    assert ladder[-1] == top
