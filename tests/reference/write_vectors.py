"""`python -m tests.reference.write_vectors` fills in what each vector expects, and lays it out."""

import json

from mdem_ref.reference.cases import VECTORS, answer, vectors


def laid_out(value, indent=""):
    """JSON with a line for each field, and for each row of a table too long for one line."""
    flat, inner = json.dumps(value), indent + "  "
    if isinstance(value, dict) and len(flat) > 85:
        lines, (start, end) = [f'"{k}": {laid_out(v, inner)}' for k, v in value.items()], "{}"
    elif isinstance(value, list) and len(flat) > 85 and isinstance(value[0], list | dict):
        lines, (start, end) = map(json.dumps, value), "[]"
    else:
        return flat
    return f"{start}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{end}"


def write(vector):
    text = laid_out(vector | {"expected": answer(vector)})
    (VECTORS / f"{vector['name']}.json").write_text(text + "\n", "utf-8", newline="\n")


if __name__ == "__main__":
    for each in vectors():
        write(each)
