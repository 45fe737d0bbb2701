"""`swarm summary`."""

import sys
from pathlib import Path

import click

from swarm.cli.common import note, on_run, result
from swarm.dispatcher.session import Session
from swarm.errors import BadInput


@click.command()
@click.option("--html", "as_html", is_flag=True, help="One self-contained page, with the graph and the timeline.")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write it to this file.")
@click.option("--open", "show", is_flag=True, help="Show the page in your browser.")
@on_run
def summary(session: Session, as_html: bool, output: Path | None, show: bool) -> None:
    """Sum the run up: what landed and how it was proved, what needs you, and what it cost.

    \b
    swarm summary                    Markdown
    swarm summary --open             the page, in your browser
    swarm summary --html -o run.html
    """
    if as_html or show or (output and output.suffix.lower() in (".html", ".htm")):
        from swarm.cli.views.page import html

        text = html(session)
        if not output and (show or sys.stdout.isatty()):
            output = session.folder / "summary.html"
    else:
        from swarm.cli.views.summary import markdown

        text = markdown(session)
    if not output:
        sys.stdout.buffer.write(text.encode())
        return
    try:
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise BadInput(f"Can't write {output}: {error.strerror}.", "Give -o a file in a folder that exists.") from None
    result(str(output))
    if show:
        import webbrowser

        if not webbrowser.open(output.resolve().as_uri()):
            note("No browser was found. Open that file in one, or set BROWSER.")
