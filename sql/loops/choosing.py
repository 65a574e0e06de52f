"""Chooses which of a sequence's cycles is the step. A model's layers repeat too, but are not
steps."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from .cycles import NEARLY_ALL, Cycle, cycles_in, moved_to_start
from .sequence import Flags, Ints, Sequence

_EVALUATION = re.compile(r"(?<![a-z])(eval(uat\w+)?|val(id(at\w+)?)?|test)(?![a-z])", re.IGNORECASE)
_MOST_PROGRAMS = 8  # with more programs in an iteration, the model runs op by op
_FEWEST_OPS_OF_A_LAYER = 4
_MOST_KERNELS_OF_A_LAYER = 100
_LENGTHS_TRIED = 8
_RARE_SPACING = 10  # iterations apart
_SMALL_SHARE = 0.01  # of all the work
_NEGLIGIBLE_SHARE = 0.005  # of one iteration's
_MOST_UPDATES_PER_ITERATION = 16


@dataclass(frozen=True)
class Loop:
    basis: str
    name: str
    cuts: Ints


def loop_of(
    sequence: Sequence, updates: Mapping[str, Ints], annotations: Mapping[str, Ints]
) -> Loop | None:
    """The mappings have the times at which an optimizer's steps and other annotations began, those
    that last longest first."""
    if trained := _by_updates(sequence, updates):
        return trained
    if _serves_requests(sequence):
        return None
    kept = _without_logging_and_eval(sequence)
    sequence = sequence.only(kept)
    begun = {name: sequence.places_at(times_ps) for name, times_ps in annotations.items()}
    loop = _by_cycle(sequence, cycles_in(sequence, begun)) or _by_main_program(sequence)
    return loop and replace(loop, name=_name_with_siblings(loop, begun), cuts=kept[loop.cuts])


def _name_with_siblings(loop: Loop, begun: Mapping[str, Ints]) -> str:
    """The loop's name. If other annotations recur with its own and one begins earlier, its own
    marks only part of an iteration, so they are all named."""
    own = begun.get(loop.name, ())
    siblings = {name: places[0] for name, places in begun.items() if len(places) == len(own) > 0}
    if not siblings or min(siblings.values()) == siblings[loop.name]:
        return loop.name
    names = sorted(siblings, key=siblings.__getitem__)
    return " + ".join(names) if len(names) <= 3 else f"{names[0]} to {names[-1]}"


def _by_updates(sequence: Sequence, updates: Mapping[str, Ints]) -> Loop | None:
    """The loop that optimizer steps mark. One ends an iteration only if the model has run since the
    last, as several optimizers may follow one pass."""
    if not updates:
        return None
    vocabulary = sequence.vocabulary
    passes = [
        np.append(0, np.cumsum(flags[sequence.symbols]))
        for flags in (vocabulary.is_forward, vocabulary.is_backward)
        if flags[sequence.symbols].any()
    ]
    anchors: list[int] = []
    for place in sequence.places_at(np.concatenate(list(updates.values()))).tolist():
        if not anchors or all(before[place] > before[anchors[-1]] for before in passes):
            anchors.append(place)
    if len(anchors) < 2:
        return None
    cuts = moved_to_start(sequence, _by_models_trained(sequence, np.array(anchors)))
    return Loop("repeat", min(updates, key=lambda name: updates[name].min()), cuts)


def _by_models_trained(sequence: Sequence, cuts: Ints) -> Ints:
    """Joins iterations that alternate between training two models, as a GAN's do."""
    is_backward = sequence.vocabulary.is_backward
    weights = np.random.default_rng(0).integers(1 << 30, size=len(is_backward)) * is_backward
    gradients = np.diff(np.append(0, np.cumsum(weights[sequence.symbols]))[cuts])
    for size in range(1, min(len(gradients) // 2, _MOST_UPDATES_PER_ITERATION) + 1):
        unlike = np.count_nonzero(gradients[size:] != gradients[:-size])
        if unlike <= len(gradients) // _MOST_UPDATES_PER_ITERATION:
            return cuts[::size] if len(set(gradients[-size:])) <= 2 else cuts
    return cuts


def _serves_requests(sequence: Sequence) -> bool:
    """Whether it looks like serving, which has no steps: several programs that each run with
    several shapes, and no gradients."""
    vocabulary = sequence.vocabulary
    is_large = sequence.shares >= _SMALL_SHARE
    return bool(
        vocabulary.is_of_programs
        and is_large.sum() <= _MOST_PROGRAMS
        and (is_large & vocabulary.has_variants).sum() > 1
        and not vocabulary.is_backward.any()
    )


def _without_logging_and_eval(sequence: Sequence) -> Ints:
    """The places of all but logging and evaluation, if that leaves a real part of the work. An
    evaluation says so in its name, or is a forward pass that runs less often than training."""
    vocabulary = sequence.vocabulary
    if vocabulary.is_of_programs:
        counts = np.bincount(sequence.symbols, minlength=len(vocabulary.names))
        trainings = counts[vocabulary.is_forward & vocabulary.is_backward].max(initial=0)
        only_forward = vocabulary.is_forward & ~vocabulary.is_backward
        is_evaluation = np.array([bool(_EVALUATION.search(name)) for name in vocabulary.names])
        is_evaluation |= only_forward & (counts[only_forward].sum() < NEARLY_ALL * trainings)
        main, each = sequence.shares.argmax(), sequence.shares / counts
        is_logging = (counts < counts[main]) & (each < _NEGLIGIBLE_SHARE * each[main])
        is_side_work = is_evaluation | is_logging & (sequence.shares[main] >= NEARLY_ALL)
        if sequence.shares[is_side_work].sum() <= NEARLY_ALL:
            return np.flatnonzero(~is_side_work[sequence.symbols])
    return np.arange(len(sequence))


def _by_main_program(sequence: Sequence) -> Loop | None:
    main = int(sequence.shares.argmax())
    if not sequence.vocabulary.is_of_programs or sequence.shares[main] < NEARLY_ALL:
        return None
    cuts = np.flatnonzero(sequence.symbols == main)
    return Loop("execution", sequence.vocabulary.names[main], cuts)


def _by_cycle(sequence: Sequence, cycles: list[Cycle]) -> Loop | None:
    if not cycles:
        return None
    chosen = cycles[0]
    for outer in cycles[1:]:
        if _encloses(outer, chosen) and not _adds_only_side_work(sequence, chosen, outer, cycles):
            chosen = outer
    cuts = chosen.cuts
    if _is_compiled(sequence, chosen):
        main = int(sequence.shares.argmax())
        if sequence.shares[main] >= NEARLY_ALL and chosen.usual[main] == 1:
            return Loop("execution", sequence.vocabulary.names[main], cuts)
    elif _trains(sequence, chosen.holds):
        cuts = _by_models_trained(sequence, cuts)
    elif not _has_layers(sequence, chosen, cycles):
        if _may_be_a_layer(sequence, chosen):
            return None
        cuts = _by_pauses(sequence, cuts)
    named = (c.annotation for c in cycles if c.annotation and abs(len(c.cuts) - len(cuts)) <= 1)
    joined = round(len(chosen.cuts) / len(cuts))
    return Loop("repeat", next(named, None) or _described(sequence, joined * chosen.usual), cuts)


def _encloses(outer: Cycle, inner: Cycle) -> bool:
    """Whether each outer iteration holds several inner ones. Unless it is annotated, their number
    must be nearly always the same."""
    counts = np.diff(np.searchsorted(inner.cuts, outer.cuts))
    usual = np.median(counts)
    return bool(usual >= 2 and (outer.annotation or np.mean(counts == usual) >= NEARLY_ALL))


def _adds_only_side_work(
    sequence: Sequence, inner: Cycle, outer: Cycle, cycles: list[Cycle]
) -> bool:
    """Whether the outer cycle adds only side work, such as logging or a checkpoint."""
    trains = _trains(sequence, inner.holds)
    added = outer.holds & ~inner.holds
    if not _is_compiled(sequence, inner):
        seen = np.bincount(sequence.symbols, minlength=len(added))[added]
        may_be_chance = seen.max(initial=0) < 3 and not outer.annotation
        return trains or (may_be_chance and _has_layers(sequence, inner, cycles))
    share = sequence.shares[added].sum()
    iterations = outer.usual[inner.holds].sum() / inner.usual.sum()
    if share * iterations < _NEGLIGIBLE_SHARE:
        return True
    are_few = outer.usual[added].sum() < outer.usual[inner.holds].sum()
    is_side_work = (
        are_few and iterations >= _RARE_SPACING and not sequence.vocabulary.is_backward[added].any()
    )
    return bool(is_side_work and (trains or share < _SMALL_SHARE))


def _is_compiled(sequence: Sequence, cycle: Cycle) -> bool:
    is_short = cycle.holds.sum() <= _MOST_PROGRAMS or sequence.shares.max() >= NEARLY_ALL
    return sequence.vocabulary.is_of_programs and bool(is_short)


def _trains(sequence: Sequence, held: Flags) -> bool:
    vocabulary = sequence.vocabulary
    return bool(vocabulary.is_forward[held].any() and vocabulary.is_backward[held].any())


def _has_layers(sequence: Sequence, cycle: Cycle, cycles: list[Cycle]) -> bool:
    """Whether an iteration is a pass over a model: its layers differ only by number, are in one
    large graph, or repeat in it."""
    names = [sequence.vocabulary.names[symbol] for symbol in np.flatnonzero(cycle.holds)]
    numbered = {re.sub(r"\d+", "", name) for name in names}
    first, second = cycle.cuts[-2:]
    return (
        2 * len(numbered) <= len(names)
        or bool(sequence.vocabulary.most_kernels[cycle.holds].max() > _MOST_KERNELS_OF_A_LAYER)
        or _repeats_a_layer(sequence.symbols[first:second])
        or any(
            inner.holds.sum() >= _FEWEST_OPS_OF_A_LAYER and _encloses(cycle, inner)
            for inner in cycles
        )
    )


def _repeats_a_layer(iteration: Ints) -> bool:
    """Whether half of it is one block, twice in a row or more. Its rarest ops tell the length."""
    symbols, counts = np.unique(iteration, return_counts=True)
    rare = symbols[counts > 1][np.argsort(counts[counts > 1], kind="stable")][:_LENGTHS_TRIED]
    for length in {int(np.diff(np.flatnonzero(iteration == symbol))[0]) for symbol in rare}:
        breaks = np.flatnonzero(
            np.concatenate([[True], iteration[length:] != iteration[:-length], [True]])
        )
        longest = np.diff(breaks).argmax()
        block = iteration[breaks[longest] : breaks[longest + 1] - 1 + length]
        if (
            len(block) >= max(2 * length, len(iteration) / 2)
            and len(set(block)) >= _FEWEST_OPS_OF_A_LAYER
        ):
            return True
    return False


def _may_be_a_layer(sequence: Sequence, cycle: Cycle) -> bool:
    """Whether the cycle may be a model's layers, which have other ops before or after them. If it
    is annotated, those ops must not all be on one side."""
    others = np.flatnonzero(~cycle.holds[sequence.symbols])
    if cycle.annotation and len(others):
        return bool(others[0] < cycle.cuts[-1] and others[-1] > cycle.cuts[0])
    return len(others) > 0


def _by_pauses(sequence: Sequence, cuts: Ints) -> Ints:
    """Groups identical layers into passes: the host issues them quickly, and pauses after each
    pass."""
    asking_ps = np.diff(sequence.host_ps[cuts])
    pauses = np.flatnonzero(asking_ps > 2 * np.median(asking_ps))
    spacings = np.unique(np.diff(pauses))
    if len(spacings) == 1 and max(pauses[0], len(asking_ps) - 1 - pauses[-1]) < spacings[0]:
        return cuts[(pauses[0] + 1) % spacings[0] :: spacings[0]]
    return cuts


def _described(sequence: Sequence, usual: Ints) -> str:
    vocabulary = sequence.vocabulary
    held = np.flatnonzero(usual)
    if not vocabulary.is_of_programs or len(held) > 3:
        unit = "program" if vocabulary.is_of_programs else "op"
        return f"{usual.sum()} {unit}{'s' if usual.sum() > 1 else ''}"
    return " + ".join(
        (f"{usual[symbol]} x " if usual[symbol] > 1 else "") + vocabulary.names[symbol]
        for symbol in held
    )
