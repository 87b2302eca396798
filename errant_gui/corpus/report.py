"""A comparison as formatted text, which the window, the figure and the command all show."""

from errant_gui.core.text_format import format_count
from errant_gui.corpus.comparison import Comparison, SampleStatistics
from errant_gui.corpus.effect_size import CONFIDENCE_LEVEL

SHOT_LENGTH_HEADER = ("Shots", "ASL", "MSL", "MSL/ASL", "StDev", "CV", "Min", "Max")
"""The column names that Cinemetrics uses."""
SHOT_LENGTH_TEXT = (
    "ASL and MSL are the average and median shot length, and CV is the standard deviation over ASL."
)
EFFECT_TITLE = f"Cliff's δ [{CONFIDENCE_LEVEL:.0%} interval]"
MEDIAN_TITLE = "Median [quartiles]"
_MISSING_TEXT = "–"


def _format_signed(value: float) -> str:
    return f"{value:+z.2f}".replace("-", "−").replace("+0.00", "0.00")


def format_title(comparison: Comparison) -> str:
    kinds = {statistics.sample.kind for statistics in comparison.samples}
    suffix = f", by {kinds.pop()}" if len(kinds) == 1 else ""
    return f"{comparison.column.title_with_unit} of each shot{suffix}"


def format_size(statistics: SampleStatistics) -> str:
    distribution = statistics.distribution
    if distribution is None:
        return "no shots"
    films_text = f" in {distribution.film_count} films" if distribution.film_count > 1 else ""
    return format_count(distribution.shot_count, "shot") + films_text


def format_median(comparison: Comparison, statistics: SampleStatistics) -> str:
    distribution = statistics.distribution
    if distribution is None:
        return _MISSING_TEXT
    median, low, high = map(
        comparison.column.format_value,
        (distribution.median, distribution.lower_quartile, distribution.upper_quartile),
    )
    return f"{median} [{low}, {high}]" if distribution.shot_count > 1 else median


def format_effect(comparison: Comparison, statistics: SampleStatistics) -> str:
    effect = statistics.effect
    if effect is None:
        is_reference = statistics is comparison.samples[0] and len(comparison.samples) > 1
        return "reference" if is_reference else _MISSING_TEXT
    bounds = ", ".join(map(_format_signed, effect.interval)) if effect.interval else "no interval"
    return f"{_format_signed(effect.delta)} [{bounds}]"


def format_shot_lengths(statistics: SampleStatistics) -> list[str]:
    """Return the cells under `SHOT_LENGTH_HEADER`."""
    lengths = statistics.shot_lengths
    if lengths is None:
        return ["0", *[_MISSING_TEXT] * (len(SHOT_LENGTH_HEADER) - 1)]
    values = (
        *(lengths.mean, lengths.median, lengths.median_to_mean, lengths.standard_deviation),
        *(lengths.coefficient_of_variation, lengths.minimum, lengths.maximum),
    )
    cells = (_MISSING_TEXT if value is None else f"{value:.2f}" for value in values)
    return [f"{lengths.shot_count:,}", *cells]


def list_warnings(comparison: Comparison) -> list[str]:
    """Return the distinct reasons for missing intervals, followed by the comparison's notes."""
    warnings = dict.fromkeys(item.warning for item in comparison.samples if item.warning)
    return [*warnings, *comparison.notes]


def describe_method(comparison: Comparison) -> str:
    sentences = []
    if any(statistics.effect for statistics in comparison.samples):
        sentences.append(
            "Cliff's δ is the chance that a shot has a higher value than a shot of "
            f"{comparison.samples[0].sample.name}, less the chance that it has a lower one. Its "
            "interval comes from a bootstrap over films or, within one film, over runs of shots."
        )
    if any(len(statistics.values) > 1 for statistics in comparison.samples):
        sentences.append("Each film counts equally in its group or set.")
    return " ".join([*sentences, SHOT_LENGTH_TEXT])
