from annotate.projects import Preset

MUON = Preset(
    title="Muon rings (Muon Hunters 2)",
    cutoffs=(20, 0),
    minimums=(20, 100),
    options={
        "kind": "grid",
        "classes": ["muon", "non-muon"],
        "votes_needed": 10,
        "symmetric": True,
        "question": "Which images hold a muon ring?",
        "story": (
            "Gamma-ray telescopes such as VERITAS photograph the faint flashes that particles make in the air. "
            "A single muon leaves a ring, and because the brightness of a ring can be worked out from its size, "
            "rings tell astronomers how much light their telescope loses.\n\n"
            "Computers find only the most perfect rings. You can find the rest: broken ones, cut-off ones, "
            "and ones half hidden behind other light. Your clicks teach a neural network to find them too."
        ),
    },
)
