"""Output of XML documents that contain user-entered text."""

import re
from pathlib import Path
from xml.etree import ElementTree

lazy from errant_gui.core.staged_output import staged_file

_INVALID_XML_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def sanitize_xml_text(text: str) -> str:
    """Replace each character that XML forbids, such as Word's manual line break, with a space."""
    return _INVALID_XML_CHARACTERS.sub(" ", text)


def write_xml(path: Path, root: ElementTree.Element) -> None:
    """Write the tree under `root` to `path` atomically, as sanitized UTF-8."""
    text = sanitize_xml_text(ElementTree.tostring(root, encoding="unicode"))
    with staged_file(path) as temporary_path:
        temporary_path.write_bytes(f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode())
