import pytest

import metanet


def test_a_sweep_of_flash_draws_error_against_size_and_stores_each_size_apart(make_data, tmp_path):
    options = {"runs": 2, "budget": 1500, "jobs": 1, "folder": tmp_path}
    runs = metanet.sweep(make_data(), "auto", {"flash": [164, 512]}, **options).runs
    small, large = (runs[runs.value == flash] for flash in (164, 512))
    assert small.flash.max() <= 164 < large.flash.min() <= large.flash.max() <= 512
    assert large.validation_error.mean() < small.validation_error.mean()
    assert "bytes of flash" in "".join(file.read_text(encoding="utf-8") for file in tmp_path.rglob("sweep*.svg"))


@pytest.mark.parametrize(("algorithm", "flash", "cause"), [("de", 512, "algorithm auto"), (None, 64, "at least 164")])
def test_what_cannot_work_is_refused_before_any_run(make_data, algorithm, flash, cause):
    with pytest.raises(metanet.MetanetError, match=cause):
        metanet.compare(make_data(), algorithm, flash=flash)
