"""The part of the schema that holds the figures that a result gave: tables, pages and numbers."""

from typing import Any

from bayesbench.estimation.record import Figure, Figures
from bayesbench.output.page import Block, Heading, Paragraph, Table, Terms
from bayesbench.output.storage.scores import Document


def write_figures(figures: Figures) -> list[Document]:
    """Each question, its answer, and the release that computed it."""
    return [
        {"question": question, "release": release}
        | ({"page": list(map(_write_block, value))} if _is_page(value) else {"value": value})
        for question, (value, release) in sorted((figures.given | figures.saved).items())
    ]


def read_figures(saved: list[Document]) -> dict[str, Figure]:
    """The reverse of `write_figures`."""
    return {
        x["question"]: Figure(
            list(map(_read_block, x["page"])) if "page" in x else x["value"], x["release"]
        )
        for x in saved
    }


def _is_page(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, Block) for item in value)


def _write_block(block: Block) -> Document:
    match block:
        case Heading(text):
            return {"heading": text}
        case Paragraph(text, note):
            return {"paragraph": text, "note": note}
        case Terms(items):
            return {"terms": [list(item) for item in items]}
        case Table(header, rows, numeric, bold_mark, summary_rows):
            cells = {"header": list(header), "rows": list(map(list, rows)), "right": list(numeric)}
            return cells | {"bold_mark": bold_mark, "summary_rows": summary_rows}


def _read_block(saved: Document) -> Block:
    match saved:
        case {"heading": str(text)}:
            return Heading(text)
        case {"paragraph": str(text), "note": bool(note)}:
            return Paragraph(text, note)
        case {"terms": items}:
            return Terms([(name, text) for name, text in items])
    layout = saved["right"], saved.get("bold_mark"), saved.get("summary_rows", 0)
    return Table(saved["header"], saved["rows"], *layout)
