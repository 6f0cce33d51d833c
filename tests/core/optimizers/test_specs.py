from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import metanet
from metanet import MetanetError

LEAVES = st.sampled_from(["abc", "uabc(colony=12)", "pso(particles=7, max_speed=0.5)", "backprop(rate=[0.1, 0.01])"])
SPECS = st.recursive(
    LEAVES,
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["chain({}, {}, shares=[1, 2])", "islands({}, {})", "memetic({}, {}, steps=5)"]),
        inner,
        inner,
    ),
    max_leaves=6,
)
PIECES = [
    *"(),=[]-.'\"*{}\\\n\0 ",
    "chain",
    "pso",
    "abc",
    "particles",
    "shares",
    "memetic",
    "None",
    "1e999",
    "9" * 30,
    "2",
]


@given(SPECS)
def test_a_configured_algorithm_prints_as_its_spec(spec):
    assert str(metanet.get(spec)) == repr(metanet.get(metanet.get(spec))) == spec


def test_objects_and_specs_mix():
    hybrid = metanet.chain("cuckoo", metanet.islands(metanet.get("pso", particles=40), "de"), "lbfgs")
    assert str(hybrid) == "chain(cuckoo, islands(pso(particles=40), de), lbfgs)"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("ubac", "Did you mean 'uabc'"),
        ("PSO", "Did you mean 'pso'"),
        ("pso(particle=3)", "Did you mean 'particles'"),
        ("pso(particles=0)", "nearest valid value is 1"),
        ("pso(particles='x')", "whole number"),
        ("pso(particles=3", "Cannot read"),
        ("pso(c1=1, c1=2)", "given twice"),
        ("chain()", "at least one"),
        ("chain(pso, de, shares=[1])", "one number for each"),
        ("pso(particles=2**3)", "only names, calls and plain values"),
        ("chain(" * 30 + "pso" + ")" * 30, "at most 16 levels"),
        ("a" * 20_000, "at most 10,000 characters"),
    ],
    ids=lambda text: text[:25],
)
def test_mistakes_are_named(spec, message):
    with pytest.raises(MetanetError, match=message):
        metanet.get(spec)


@pytest.mark.parametrize(
    "spec", ["open({path!r}, 'w')", "pso(c1=open({path!r}, 'w'))", "__import__('os').mkdir({path!r})"]
)
def test_a_spec_is_never_evaluated(tmp_path, spec):
    with pytest.raises(MetanetError):
        metanet.get(spec.format(path=str(tmp_path / "made")))
    assert not list(tmp_path.iterdir())


@settings(max_examples=500)
@given(SPECS, st.integers(0, 60), st.integers(0, 8), st.lists(st.sampled_from(PIECES), max_size=6))
def test_a_mangled_spec_builds_or_is_refused(spec, start, length, pieces):
    with suppress(MetanetError):
        built = metanet.get(spec[:start] + "".join(pieces) + spec[start + length :])
        assert str(metanet.get(str(built))) == str(built)
