"""The public functions say how to call them, and the metrics' examples hold."""

import doctest
import inspect
from pkgutil import iter_modules, resolve_name

import pytest

from voxveil import metrics

METRICS = [
    function
    for module in iter_modules(metrics.__path__, "voxveil.metrics.")
    for name, function in inspect.getmembers(resolve_name(module.name), inspect.isfunction)
    if function.__module__ == module.name and not name.startswith("_")
]
NAMES = {
    "activity": "train sweep encode encode_blocks classify serve read_vectors Model.load",
    "asr": "train encode decode Encoder Encoder.encode Decoder Decoder.decode Encoding.parse "
    "serve application audit",
    "": "anonymize anonymize_array audit score pool demo models ui",
}
OTHERS = [
    f"voxveil:{package}.{name}".replace(":.", ":")
    for package in NAMES
    for name in NAMES[package].split()
]


@pytest.mark.parametrize("function", METRICS, ids=lambda function: function.__name__)
def test_a_metric_gives_what_its_example_says(function):
    (example,) = doctest.DocTestFinder().find(function, globs=dict(function.__globals__))
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize("function", [*METRICS, *OTHERS])
def test_every_parameter_is_described(function):
    function = resolve_name(function) if isinstance(function, str) else function
    text = inspect.getdoc(function)
    assert "Example:" in text
    for name in inspect.signature(function).parameters.keys() - {"self"}:
        assert f"\n    {name}: " in text
