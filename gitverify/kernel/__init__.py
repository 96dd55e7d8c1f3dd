"""The trusted part: it replays witnesses and discharges proofs. Engines only make suggestions."""
