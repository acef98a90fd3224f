"""Render a page as terminal text, Markdown, LaTeX or HTML. Users' text stays text in each."""

import html
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import replace

from bayesbench.output.page import Block, Heading, Page, Paragraph, Table, Terms

WIDTH = 100

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# An underscore inside a word is not emphasis, and a paragraph may not open like a list.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|$~&#]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?![\d.])")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{DAGGER}": r"\dag{}",
        "\N{EN DASH}": r"\textendash{}",
    }
)

# What a page of LaTeX's article class holds, in footnote size.
_LATEX_CHARACTERS, _LATEX_ROWS = 88, 48


def _one_line(text: str) -> str:
    return _CONTROL.sub(" ", text)


def _escaped(table: Table, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    """The header and the rows. ``bold`` is a template for the cells that stand out."""

    def cell(text: str, column: int) -> str:
        marked = column and table.bold_mark and text.endswith(table.bold_mark)
        return bold % escape(text) if marked else escape(text)

    rows = ([cell(text, k) for k, text in enumerate(row)] for row in table.rows)
    return [list(map(escape, table.header)), *rows]


def _aligned(table: Table, escape: Callable[[str], str], bold: str = "%s") -> list[list[str]]:
    rows = _escaped(table, escape, bold)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = list(zip(widths, table.numeric, strict=True))
    return [
        [
            cell.rjust(w) if right else cell.ljust(w)
            for cell, (w, right) in zip(row, layout, strict=True)
        ]
        for row in rows
    ]


def _wrap(text: str, lead: str = "") -> str:
    return textwrap.fill(
        _one_line(text),
        WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
        break_long_words=False,
    )


def _text(block: Block) -> str:
    match block:
        case Heading(text):
            return _one_line(text)
        case Paragraph(text, note):
            return _wrap(text, "Note: " if note else "")
        case Terms(items):
            width = max(len(name) for name, _ in items) + 2
            return "\n".join(_wrap(text, _one_line(name).ljust(width)) for name, text in items)
        case Table():
            return "\n".join("  ".join(row).rstrip() for row in _aligned(block, _one_line))


def to_text(page: Page) -> str:
    """Separate blocks by blank lines, except after a heading and between paragraphs."""
    parts = []
    for previous, block in zip([None, *page], page, strict=False):
        joined = isinstance(previous, Heading) or (
            isinstance(previous, Paragraph) and isinstance(block, Paragraph)
        )
        parts += ["\n" if joined else "\n\n", _text(block)]
    return "".join(parts[1:])


def _escape_markdown(text: str) -> str:
    return _MARKDOWN.sub(lambda found: "\\" + found.group(), _one_line(text))


def _markdown(block: Block) -> str:
    escape = _escape_markdown
    match block:
        case Heading(text):
            return f"### {escape(text)}"
        case Paragraph(text, note):
            return f"**Note:** {escape(text)}" if note else escape(text)
        case Terms(items):
            return "\n".join(f"- **{escape(name)}**: {escape(text)}" for name, text in items)
        case Table():
            header, *rows = _aligned(block, escape, "**%s**")
            dashes = ["-" * max(len(name) - 1, 2) for name in header]
            rule = [
                x + ":" if right else ":" + x
                for x, right in zip(dashes, block.numeric, strict=True)
            ]
            return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def to_markdown(page: Page) -> str:
    """Render GitHub-flavoured Markdown."""
    return "\n\n".join(map(_markdown, page)) + "\n"


def _escape_latex(text: str) -> str:
    escaped = _one_line(text).translate(_LATEX).replace("--", "-{}-")
    return re.sub(r"(?<![^\s(])-(?=\d)", "$-$", escaped)


def _latex(block: Block) -> str:
    escape = _escape_latex
    match block:
        case Heading(text):
            return rf"\paragraph{{{escape(text)}}}"
        case Paragraph(text, note):
            return rf"\textbf{{Note:}} {escape(text)}" if note else escape(text)
        case Terms(items):
            lines = [rf"\item[{escape(name)}] {escape(text)}" for name, text in items]
            return "\n".join([r"\begin{description}", *lines, r"\end{description}"])
        case Table():
            return "\n".join(
                "\n".join([rf"\begin{{center}}{_size(block)}", _tabular(part), r"\end{center}"])
                for part in _by_page(block)
            )


def _is_wide(table: Table) -> bool:
    columns = zip(table.header, *table.rows, strict=True)
    return sum(max(map(len, column)) + 2 for column in columns) > _LATEX_CHARACTERS


def _size(table: Table) -> str:
    """The commands that fit a table to an article's line, as far as legible type can."""
    return r"\scriptsize\setlength{\tabcolsep}{3pt}" if _is_wide(table) else r"\footnotesize"


def _by_page(table: Table) -> list[Table]:
    """A tabular cannot break across pages, and longtable would be one more package."""
    starts = range(0, max(len(table.rows) - table.summary_rows, 1), _LATEX_ROWS)
    full = [
        replace(table, rows=table.rows[k : k + _LATEX_ROWS], summary_rows=0) for k in starts[:-1]
    ]
    return [*full, replace(table, rows=table.rows[starts[-1] :])]


def _tabular(table: Table) -> str:
    header, *rows = [
        " & ".join(row) + r" \\" for row in _aligned(table, _escape_latex, r"\textbf{%s}")
    ]
    if table.summary_rows:
        rows.insert(-table.summary_rows, r"\midrule")
    columns = "".join("r" if right else "l" for right in table.numeric)
    opening = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule"]
    tabular = "\n".join([*opening, *rows, r"\bottomrule", r"\end{tabular}"])
    # What is still too wide then takes from both margins.
    return f"\\makebox[\\linewidth]{{%\n{tabular}}}" if _is_wide(table) else tabular


def to_latex(page: Page) -> str:
    """Render a fragment that needs the booktabs package."""
    return "\n\n".join(map(_latex, page)) + "\n"


def to_latex_float(
    table: Table, notes: Sequence[str], caption: str | None, label: str | None
) -> str:
    """Render one table as a float, with any notes in small print under it."""
    if label is not None and not re.fullmatch(r"[\w:./-]+", label, re.ASCII):
        raise ValueError(f"label may have only letters, digits and _ : . / -, not '{label}'.")
    lines, parts = [], _by_page(table)
    for part in parts:
        lines += [r"\begin{table}", rf"\centering{_size(table)}"]
        if part is not parts[0]:
            lines.append(r"\emph{Continued}\par\smallskip")
        elif caption is not None or label is not None:
            lines.append(rf"\caption{{{_escape_latex(caption or '')}}}")
            lines += [rf"\label{{{label}}}"] if label else []
        lines.append(_tabular(part))
        if part is parts[-1]:
            lines += [rf"\par\smallskip {_escape_latex(note)}" for note in notes]
        lines.append(r"\end{table}")
    return "\n".join(lines) + "\n"


def _cells(tag: str, row: Sequence[str], numeric: Sequence[bool]) -> str:
    cells = (
        f'<{tag} style="text-align:{"right" if right else "left"}">{cell}</{tag}>'
        for cell, right in zip(row, numeric, strict=True)
    )
    return f"<tr>{''.join(cells)}</tr>"


def _html(block: Block) -> str:
    escape = html.escape
    match block:
        case Heading(text):
            return f"<h3>{escape(text)}</h3>"
        case Paragraph(text, True):
            return f'<p class="note"><strong>Note:</strong> {escape(text)}</p>'
        case Paragraph(text):
            return f"<p>{escape(text)}</p>"
        case Terms(items):
            entries = (
                f"<li><strong>{escape(name)}</strong>: {escape(x)}</li>" for name, x in items
            )
            return f'<ul class="terms">{"".join(entries)}</ul>'
        case Table(numeric=numeric):
            header, *rows = _escaped(block, escape, "<strong>%s</strong>")
            body = "".join(_cells("td", row, numeric) for row in rows)
            head = _cells("th", header, numeric)
            table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
            return f'<div class="table" style="overflow-x:auto">{table}</div>'


def to_html(page: Page) -> str:
    """Render a fragment that takes its look from the notebook or report around it."""
    # These classes stop notebooks from reading dollar signs in labels as mathematics.
    body = "\n".join(map(_html, page))
    return f'<div class="bayesbench tex2jax_ignore mathjax_ignore">\n{body}\n</div>'
