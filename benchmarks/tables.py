"""Prints Markdown tables, a row at a time."""


def show(*cells: object, heading: bool = False) -> None:
    row = f"| {' | '.join(map(str, cells))} |"
    print(f"\n{row}\n{'|---' * len(cells)}|" if heading else row, flush=True)
