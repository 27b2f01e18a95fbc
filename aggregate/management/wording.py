from typing import Any


def describe_label_set(result: dict[str, Any]) -> str:
    counts = ", ".join(f"{count:,} {name}" for name, count in result["counts"].items())
    others = f"; {result['unlabelled']:,} stay unlabelled" if result.get("unlabelled") else ""
    simulated = " (simulated)" if result["simulated"] else ""
    lines = [f"Label set {result['label_set']}{simulated}: {counts}{others}.", result["description"]]
    if empty := [name for name, count in result["counts"].items() if not count]:
        lines.append(f"No image is {' or '.join(empty)}. To train, loosen the cut-offs or label more images.")
    return "\n".join(lines)
