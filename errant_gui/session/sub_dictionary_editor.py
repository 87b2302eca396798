"""Undoable merges of sub-dictionaries, and the resolution of names that match no motion."""

from errant_gui.project.edits import FactorOverrides, SubDictionaryOverride
from errant_gui.project.sub_dictionaries import (
    SubDictionary,
    create_override,
    list_shot_overrides,
    list_unassigned_overrides,
)
from errant_gui.session.editor import ProjectEditor
from errant_gui.session.session import Session
lazy from errant_gui.project.merges import merge_sub_dictionaries, split_merge


class SubDictionaryEditor:
    """Edits the overrides of the current shot, or of the shared dictionary that owns a factor."""

    def __init__(self, session: Session, editor: ProjectEditor) -> None:
        self._session = session
        self._editor = editor

    def merge_pair(self, first: SubDictionary, second: SubDictionary) -> None:
        """Merge two sub-dictionaries of the current shot, and select the result."""
        session = self._session
        film = session.film
        analysis = session.shot_analysis
        # The shot may have changed while the menu was open.
        if not (film and analysis and {first, second} <= set(analysis.sub_dictionaries)):
            return
        edits = merge_sub_dictionaries(film, analysis.shot, analysis.decomposition, first, second)
        self._editor.set_film_edits("Merge Sub-dictionaries", film, edits)
        for motion in session.shot_analysis.sub_dictionaries if session.shot_analysis else ():
            if motion.override == edits.parts[-1]:
                session.select_layer(motion.number - 1)

    def split_merged(self, sub_dictionary: SubDictionary) -> None:
        film = self._session.film
        if film and sub_dictionary.override in film.edits.parts and sub_dictionary.override:
            edits = split_merge(film, sub_dictionary.override)
            self._editor.set_film_edits("Split Sub-dictionary", film, edits)

    def list_unassigned(self, motions: tuple[SubDictionary, ...]) -> list[SubDictionaryOverride]:
        """Return the user's names and merges that match none of the displayed `motions`."""
        session = self._session
        if motions and motions[0].owner:
            return list_unassigned_overrides(self._get_overrides(motions[0].owner), motions)
        if session.film and session.shot_analysis and not session.uses_shared_dictionary:
            overrides = list_shot_overrides(session.film, session.shot_analysis.shot)
            return list_unassigned_overrides(overrides, motions)
        return []

    def assign_override(self, override: SubDictionaryOverride, target: SubDictionary) -> None:
        """Move the name and color of `override` to `target`."""
        new_override = create_override(
            None if target.owner else self._session.film, target
        ).changed(name=override.name, colour=override.colour or target.color)
        self._replace_overrides(
            "Move Name", target.owner, (override, target.override), (new_override,)
        )

    def discard_override(self, override: SubDictionaryOverride, owner: str | None) -> None:
        self._replace_overrides("Discard Name", owner, (override,), ())

    def _get_overrides(self, owner: str | None) -> tuple[SubDictionaryOverride, ...]:
        session = self._session
        if not (session.project and session.film):
            return ()
        if owner:
            return session.project.get_document(FactorOverrides).of.get(owner, ())
        return session.film.edits.parts

    def _replace_overrides(
        self,
        label: str,
        owner: str | None,
        removed: tuple[SubDictionaryOverride | None, ...],
        added: tuple[SubDictionaryOverride, ...],
    ) -> None:
        project, film = self._session.project, self._session.film
        overrides = (*(old for old in self._get_overrides(owner) if old not in removed), *added)
        if project and owner:
            document = project.get_document(FactorOverrides)
            self._editor.set_document(label, document.changed(of=document.of | {owner: overrides}))
        elif film:
            self._editor.set_film_edits(label, film, film.edits.changed(parts=overrides))
