"""The documented Python API keeps its released names, signatures and attributes."""

import inspect
import json

import numpy as np
from pydantic_core import to_json

import errant_gui
from errant_gui.installation.programme.cue import Cue
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.media.reader import FilmReader
from errant_gui.motion.estimator import ProjectiveNMF
from errant_gui.motion.grid import split_signs
from errant_gui.project.sub_dictionaries import SubDictionary
from tests.released.golden_files import assert_matches_golden, load_golden

RETURNED_TYPES = {
    "open_film()": FilmReader,
    "running_order()": RunningOrder,
    "running_order().cues[]": Cue,
    "learn_dictionary()[].parts[]": SubDictionary,
}
CONSTRUCTORS = "Matcher", "ProjectiveNMF", "Tracer"


def describe_signature(function):
    """Return each parameter's name, kind and default, without its annotation."""
    descriptions = []
    for parameter in inspect.signature(function).parameters.values():
        description = f"{parameter.name}: {parameter.kind.description}"
        if parameter.default is not parameter.empty:
            default = to_json(parameter.default, fallback=lambda value: "<object>")
            description += f" = {json.loads(default)!r}"
        descriptions.append(description)
    return descriptions


def describe_attribute(class_, name):
    value = getattr(class_, name, None)
    if inspect.isfunction(value) or inspect.ismethod(value):
        return describe_signature(value)
    is_field = any(name in inspect.get_annotations(base) for base in class_.__mro__)
    return "attribute" if is_field or hasattr(class_, name) else "missing"


def test_public_names_and_signatures_match_release():
    actual = {"split_signs": describe_signature(split_signs)}
    for name in errant_gui.__all__:
        value = getattr(errant_gui, name)
        is_called = not inspect.isclass(value) or name in CONSTRUCTORS
        actual[name] = describe_signature(value) if is_called else "class"
    for name, expected in load_golden("api_signatures").items():
        if isinstance(actual.get(name), list):  # A new optional keyword is compatible.
            actual[name] = [
                parameter
                for parameter in actual[name]
                if parameter in expected or "keyword-only = " not in parameter
            ]
    assert_matches_golden("api_signatures", actual)


def test_documented_attributes_match_release():
    actual = {}
    for path in load_golden("api_attributes"):
        owner, _, name = path.rpartition(".")
        actual[path] = describe_attribute(
            RETURNED_TYPES.get(owner) or getattr(errant_gui, owner), name
        )
    assert_matches_golden("api_attributes", actual)


def test_fitted_estimator_has_components():
    samples = np.random.default_rng(0).random((12, 6))
    assert ProjectiveNMF(n_components=2).fit(samples).components_.shape == (2, 6)


def test_open_still_has_picture_and_adapted():
    image = np.zeros((64, 96, 3), np.uint8)
    still = errant_gui.open_still(image)
    assert still.picture.shape == image.shape
    assert not still.adapted
