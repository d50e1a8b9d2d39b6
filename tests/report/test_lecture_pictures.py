import numpy as np
import pytest
from matplotlib.image import imread

from ksvm_exp.commands.lecture import main
from ksvm_exp.errors import InputError
from ksvm_exp.lecture import PICTURES


@pytest.mark.slow
def test_the_command_draws_seven_pictures(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main([]) == 0
    directory = tmp_path / "runs" / "lecture"
    assert len(list(directory.glob("*.png"))) == len(list(directory.glob("*.pdf"))) == 7
    printed = capsys.readouterr().out
    for path in directory.glob("*.png"):
        assert path.name in printed
        image = imread(path)
        assert image.min() == 0
        edges = [image[0], image[-1], image[:, 0], image[:, -1]]
        assert np.concatenate(edges).min() == 1, f"{path.name} is cut off"


def test_the_transformation_separates_the_parabola():
    before, after = (ax.get_title() for ax in PICTURES["parabola"]().axes)
    assert after.startswith("After: 0 of 120")
    assert not before.startswith("Before: 0 of")


def test_bad_words_are_refused_before_any_fit(tmp_path):
    (tmp_path / "file").write_text("mine", encoding="utf-8")
    for word in (f"out={tmp_path / 'file'}", "out=", "ot=x", "somewhere"):
        with pytest.raises(InputError, match="out"):
            main([word])
    assert (tmp_path / "file").read_text(encoding="utf-8") == "mine"
