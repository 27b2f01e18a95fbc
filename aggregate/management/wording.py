from typing import Any

LEFT_OUT = {
    "unlabelled": "stay unlabelled",
    "dropped": "dropped by --map",
    "skipped": "skipped, as unknown images",
    "blank": "rows without a label",
}


def describe_label_set(result: dict[str, Any]) -> str:
    counts = ", ".join(f"{count:,} {name}" for name, count in result["counts"].items())
    others = "".join(f"; {result[key]:,} {words}" for key, words in LEFT_OUT.items() if result.get(key))
    simulated = " (simulated)" if result["simulated"] else ""
    lines = [f"Label set {result['label_set']}{simulated}: {counts}{others}.", result["description"]]
    if empty := [name for name, count in result["counts"].items() if not count]:
        lines.append(f"No image is {' or '.join(empty)}. To train, loosen the cut-offs or label more images.")
    return "\n".join(lines)
